"""Ingestion of predictions and outcomes. A batch is atomic, and each record is stored once."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Literal

import polars as pl
from sqlalchemy import inspect
from sqlalchemy.orm import Session

from paritywatch.errors import ConflictError, InputError
from paritywatch.inputs.ids import without_decimals
from paritywatch.monitoring.batches import (
    Batch,
    batch_findings,
    on_decimals,
    on_future_times,
    on_shadows,
    on_unapplied_missing,
    read_outcomes,
    read_predictions,
)
from paritywatch.monitoring.category_codes import CategoryCodes
from paritywatch.monitoring.overview import Receipt
from paritywatch.monitoring.periods import microseconds
from paritywatch.monitoring.record_codec import outcome_field
from paritywatch.monitoring.spec import DeploymentSpec
from paritywatch.reporting.findings import Finding
from paritywatch.store import Store, deployments, long_writes, resources, tables
from paritywatch.store.database import now
from paritywatch.store.deployments import first_seen, records, revisions, shadows
from paritywatch.store.tables import Deployment, new_id
from paritywatch.table import Table

_FAR_AHEAD = timedelta(days=1)
"""No wrong clock or time zone explains a time that is further ahead than this."""
_CONFLICTS = {
    "other_subject": "for another subject",
    "other_groups": "in other groups",
    "conflicting": "with other values",
}
_DISJOINT_COUNTS = ("new", "corrected", "unmatched", "expired", "unlabeled")
_Reader = Callable[[Table, DeploymentSpec, CategoryCodes], Batch]


@dataclass
class _Writing:
    """A batch that is being stored under its deployment's lock."""

    session: Session
    deployment: Deployment
    table: Table
    batch: Batch
    row: tables.Batch
    counts: Counter[str] = field(default_factory=Counter)
    has_records: bool = False

    def add_predictions(self, sent: pl.DataFrame, *, shadow: bool) -> None:
        """Store predictions of distinct ids. An id's first is live, unless it is a `shadow`."""
        session, key, number = self.session, self.deployment.key, self.row.number
        _refuse_conflicts(self.table, sent, shadows.compare_people(session, key, sent))
        self.has_records = True
        if not shadow:
            is_new = sent["id"].is_in(records.add_predictions(session, key, sent, number).implode())
            added, sent = sent.filter(is_new), sent.filter(~is_new)
            revisions.mark_stale(session, self.deployment.id, added, added.clear())
            first_seen.note(self.deployment, self.row, added, live=True)
            self.row.changed += len(added)
            self.counts.update(new=len(added))
        if not sent.is_empty():
            self._add_repeats_and_shadows(sent, shadow=shadow)

    def _add_repeats_and_shadows(self, sent: pl.DataFrame, *, shadow: bool) -> None:
        session, key, number = self.session, self.deployment.key, self.row.number
        status = records.compare(session, key, sent)
        _refuse_conflicts(self.table, sent, status)
        is_shadow = status.is_null() | (status == "other_version")
        # A declared shadow that repeats the live prediction must not keep that one live.
        beside, repeats = sent.filter(is_shadow | shadow), sent.filter(~is_shadow & (not shadow))
        records.note_repeats(session, key, repeats, number)
        shadow_status = shadows.add(session, key, beside, number, declared=shadow)
        _refuse_conflicts(self.table, beside, shadow_status)
        new_shadows = beside.filter(shadow_status == "new").join(
            sent.filter(is_shadow), "id", "semi"
        )
        revisions.mark_stale(session, self.deployment.id, new_shadows.clear(), new_shadows)
        first_seen.note(self.deployment, self.row, repeats, live=True)
        first_seen.note(self.deployment, self.row, beside, live=False)
        # A repeat's label never replaces a stored one, or a retry would undo a correction.
        outcome = pl.col(outcome_field(self.deployment.spec.get("task"))[0])
        labeled = sent.filter(outcome.is_not_null())
        self.row.changed += len(new_shadows)
        if not labeled.is_empty():
            changed = self.set_labels(labeled, correct=False).filter("changed")
            self.row.changed -= len(changed.join(new_shadows, "id", "semi"))
        self.counts.update(new=len(new_shadows), shadowed=len(new_shadows))
        self.counts.update(labels_ignored=int((status == "relabeled").sum()))

    def set_labels(self, outcomes: pl.DataFrame, *, correct: bool) -> pl.DataFrame:
        """Store outcomes, and return what `records.set_labels` says of each."""
        session, key = self.session, self.deployment.key
        outcomes = outcomes.with_columns(waiting_us=microseconds(now(session)))
        labeled = records.set_labels(session, key, outcomes, self.row.number, correct=correct)
        _refuse_conflicts(self.table, outcomes, labeled["status"])
        changed = labeled.filter("changed")
        revisions.mark_stale(
            session, self.deployment.id, changed, shadows.of_records(session, key, changed)
        )
        self.row.changed += len(changed)
        self.has_records |= not outcomes.is_empty()
        return labeled


def add_predictions(
    store: Store,
    deployment: Deployment,
    table: Table,
    model_version: str | None,
    *,
    shadow: bool = False,
) -> Receipt:
    """Store a batch of predictions, and mark the audits of the windows that it changes as stale."""
    spec, limits = deployments.spec_of(deployment), store.settings.limits
    if not table.rows:
        return _receipt(table)

    zone = deployment.timezone
    read = partial(read_predictions, zone=zone, model_version=model_version, limits=limits)
    with _storing(store, deployment, table, read, "predictions") as writing:
        kept, moment = writing.batch.records, now(writing.session)
        if shadow and kept["model_version"].has_nulls():
            raise InputError("A shadow prediction needs a `model_version`, to be audited by.")
        if retention_cutoff := deployments.retention_cutoff(writing.deployment, moment):
            kept = kept.filter(pl.col("predicted_us") >= microseconds(retention_cutoff))
        writing.row.model_version = model_version
        for part in _with_distinct_ids(kept):
            writing.add_predictions(part, shadow=shadow)
    future = kept.filter(pl.col("predicted_us") > microseconds(moment + _FAR_AHEAD))
    second = 0 if shadow else writing.counts["shadowed"]
    return _receipt(
        table,
        writing.row,
        [*batch_findings(table, spec), *on_future_times(table, future), *on_shadows(second)],
        {
            **writing.counts,
            "expired": len(writing.batch.records) - len(kept),
            "future": len(future),
        },
    )


def _with_distinct_ids(predictions: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield the first prediction for each id, then the second for each, and so on."""
    while not predictions.is_empty():
        first = predictions["id"].is_first_distinct()
        yield predictions.filter(first)
        predictions = predictions.filter(~first)


def add_outcomes(store: Store, deployment: Deployment, table: Table) -> Receipt:
    """Store a batch of outcomes, and mark the audits of the windows that it changes as stale."""
    if not table.rows:
        return _receipt(table)

    with _storing(store, deployment, table, read_outcomes, "outcomes") as writing:
        session, outcomes = writing.session, writing.batch.records
        if outcomes["subject"].count():
            of_shadows = shadows.compare_people(session, deployment.key, outcomes)
            _refuse_conflicts(table, outcomes, of_shadows)
        status = writing.set_labels(outcomes, correct=True)["status"]
        misspelled = _count_misspelled(session, deployment, outcomes.filter(status.is_null()))
    spec, found = deployments.spec_of(deployment), Counter(dict(status.value_counts().rows()))
    return _receipt(
        table,
        writing.row,
        [*on_decimals(spec, misspelled), *on_unapplied_missing(table, spec, [spec.label])],
        {
            "new": found["labeled"],
            "corrected": found["relabeled"],
            "unmatched": found[None],
            "unlabeled": writing.batch.unlabeled,
        },
    )


def _count_misspelled(session: Session, deployment: Deployment, unmatched: pl.DataFrame) -> int:
    """Count the unmatched outcomes whose id is like 7.0, or like 7 where 7.0 is stored."""
    if (ids := unmatched["id"]).is_empty():
        return 0
    whole = unmatched.filter(ids.str.contains(r"^-?\d+$")).with_columns(pl.col("id") + ".0")
    stored = records.compare(session, deployment.key, whole).count()
    return stored + int((without_decimals(ids) != ids).sum())


@contextmanager
def _storing(
    store: Store,
    deployment: Deployment,
    table: Table,
    read: _Reader,
    kind: Literal["predictions", "outcomes"],
) -> Iterator[_Writing]:
    """Yield a batch under the deployment's lock.

    Reading is slow, so it is done without the lock, and again if the category codes have changed.
    """
    hint, spec = "Send it in several parts.", deployments.spec_of(deployment)
    store.settings.limits.enforce("batch_rows", table.rows, "The batch has {} rows", hint)
    while True:
        known = _codes(deployment)
        batch = read(table, spec, known)
        with long_writes.transaction(store, deployment.id, table.rows) as session:
            deployment = resources.lock_existing(session, Deployment, deployment.id)
            if _codes(deployment) == known:
                deployment.spec = deployment.spec | {"negative": batch.codes.negative}
                deployment.groups = batch.codes.groups
                row, moment = _row_for(deployment, batch, known), now(session)
                row.update(
                    kind=kind, received=table.rows, created_at=moment, in_effect_since=moment
                )
                writing = _Writing(session, deployment, table, batch, row)
                yield writing
                if writing.has_records or batch.codes != known:
                    session.add(row)
                return


def _row_for(deployment: Deployment, batch: Batch, known: CategoryCodes) -> tables.Batch:
    """Describe what a batch adds to the codes that were `known` before it."""
    introduced = {
        column: list(range(len(known.groups.get(column, [])), len(names)))
        for column, names in batch.codes.groups.items()
    }
    shows_negative = known.negative is None and batch.codes.negative is not None
    return tables.Batch(
        id=new_id("batch"),
        project_id=deployment.project_id,
        deployment_id=deployment.id,
        number=secrets.randbits(62) + 1,
        changed=0,
        first_seen={},
        groups_used=batch.groups_used,
        groups_introduced={column: codes for column, codes in introduced.items() if codes},
        negative=str(batch.codes.negative) if shows_negative else None,
        uses_negative=batch.uses_negative,
    )


def _codes(deployment: Deployment) -> CategoryCodes:
    return CategoryCodes(deployment.spec["negative"], deployment.groups)


def _refuse_conflicts(table: Table, sent: pl.DataFrame, status: pl.Series) -> None:
    for conflict, how in _CONFLICTS.items():
        if (conflicting := status == conflict).any():
            refused = sent.filter(conflicting)
            raise ConflictError(
                f"The id {refused['id'][0]!r} at {table.locate(refused['row'][0])} is stored "
                f"already, {how}, so nothing of this batch was stored. Check the id, which must be "
                "one prediction's alone, or erase the stored record first."
            )


def _receipt(
    table: Table,
    row: tables.Batch | None = None,
    findings: Sequence[Finding] = (),
    counts: Mapping[str, int] | None = None,
) -> Receipt:
    """Return a receipt in which every record that `counts` leaves out is a repeat."""
    every = dict.fromkeys((*_DISJOINT_COUNTS, "labels_ignored", "future", "shadowed"), 0)
    every |= counts or {}
    return Receipt(
        **every,
        batch_id=row.id if row and inspect(row).has_identity else None,
        received=table.rows,
        repeated=table.rows - sum(every[name] for name in _DISJOINT_COUNTS),
        findings=list(findings),
    )
