"""Ingestion of predictions and outcomes. A batch is atomic, and each record is stored once."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import polars as pl
from sqlalchemy.orm import Session

from paritywatch.errors import ConflictError
from paritywatch.inputs.ids import without_decimals
from paritywatch.monitoring.batches import (
    Batch,
    batch_findings,
    on_decimals,
    on_future_times,
    on_unapplied_missing,
    read_outcomes,
    read_predictions,
)
from paritywatch.monitoring.category_codes import CategoryCodes
from paritywatch.monitoring.overview import Receipt
from paritywatch.monitoring.periods import microseconds
from paritywatch.monitoring.spec import DeploymentSpec
from paritywatch.reporting.findings import Finding
from paritywatch.store import Store, deployments, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import records, revisions
from paritywatch.store.tables import Deployment
from paritywatch.table import Table

_FAR_AHEAD = timedelta(days=1)
"""No wrong clock or time zone explains a time that is further ahead than this."""
_CONFLICTS = {"other_subject": "for another subject", "conflicting": "with other values"}
_Reader = Callable[[Table, DeploymentSpec, CategoryCodes], Batch]


def add_predictions(
    store: Store, deployment: Deployment, table: Table, model_version: str | None
) -> Receipt:
    """Store a batch of predictions, and mark the audits of the windows that it changes as stale."""
    spec, limits = deployments.spec_of(deployment), store.settings.limits
    if not table.rows:
        return _receipt(table)

    zone = deployment.timezone
    read = partial(read_predictions, zone=zone, model_version=model_version, limits=limits)
    with _storing(store, deployment, table, read) as (session, deployment, batch):
        key, kept = deployment.key, batch.records
        if retention_cutoff := deployments.retention_cutoff(deployment, now(session)):
            kept = kept.filter(pl.col("predicted_us") >= microseconds(retention_cutoff))
        added = kept["id"].is_in(records.add_predictions(session, key, kept).implode())
        repeats = kept.filter(~added)
        status = records.compare(session, key, repeats)
        _refuse_conflicts(table, repeats, status)
        # A repeat's label never replaces a stored one, or a retry would undo a correction.
        labeled = records.set_labels(session, key, repeats.filter(status == "labeled"))
        changed = pl.concat([labeled, kept.filter(added)[labeled.columns]])
        revisions.mark_stale(session, deployment.id, changed)
        future = kept.filter(pl.col("predicted_us") > microseconds(now(session) + _FAR_AHEAD))
    return _receipt(
        table,
        new=len(kept) - len(repeats),
        expired=len(batch.records) - len(kept),
        labels_ignored=Counter(status)["relabeled"],
        future=len(future),
        findings=[*batch_findings(table, spec), *on_future_times(table, future)],
    )


def add_outcomes(store: Store, deployment: Deployment, table: Table) -> Receipt:
    """Store a batch of outcomes, and mark the audits of the windows that it changes as stale."""
    if not table.rows:
        return _receipt(table)

    with _storing(store, deployment, table, read_outcomes) as (session, deployment, batch):
        outcomes = batch.records.with_columns(waiting_us=microseconds(now(session)))
        status = records.compare(session, deployment.key, outcomes)
        _refuse_conflicts(table, outcomes, status)
        counts = Counter(status)
        misspelled = _count_misspelled(session, deployment, outcomes.filter(status.is_null()))
        changed = records.set_labels(session, deployment.key, outcomes)
        revisions.mark_stale(session, deployment.id, changed)
    spec = deployments.spec_of(deployment)
    return _receipt(
        table,
        new=counts["labeled"],
        corrected=counts["relabeled"],
        unmatched=counts[None],
        unlabeled=batch.unlabeled,
        findings=[*on_decimals(spec, misspelled), *on_unapplied_missing(table, spec, [spec.label])],
    )


def _count_misspelled(session: Session, deployment: Deployment, unmatched: pl.DataFrame) -> int:
    """Count the unmatched outcomes whose id is like 7.0, or like 7 where 7.0 is stored."""
    ids = unmatched["id"]
    whole = unmatched.filter(ids.str.contains(r"^-?\d+$")).with_columns(pl.col("id") + ".0")
    stored = records.compare(session, deployment.key, whole).count()
    return stored + int((without_decimals(ids) != ids).sum())


@contextmanager
def _storing(
    store: Store, deployment: Deployment, table: Table, read: _Reader
) -> Iterator[tuple[Session, Deployment, Batch]]:
    """Yield a batch under the deployment's lock.

    Reading is slow, so it is done without the lock, and again if the category codes have changed.
    """
    hint, spec = "Send it in several parts.", deployments.spec_of(deployment)
    store.settings.limits.enforce("batch_rows", table.rows, "The batch has {} rows", hint)
    while True:
        known = _codes(deployment)
        batch = read(table, spec, known)
        with store.db.begin() as session:
            deployment = resources.lock_existing(session, Deployment, deployment.id)
            if _codes(deployment) == known:
                deployment.spec = deployment.spec | {"negative": batch.codes.negative}
                deployment.groups = batch.codes.groups
                yield session, deployment, batch
                return


def _codes(deployment: Deployment) -> CategoryCodes:
    return CategoryCodes(deployment.spec["negative"], deployment.groups)


def _refuse_conflicts(table: Table, sent: pl.DataFrame, status: pl.Series) -> None:
    for conflict, how in _CONFLICTS.items():
        if not (refused := sent.filter(status == conflict)).is_empty():
            raise ConflictError(
                f"The id {refused['id'][0]!r} at {table.locate(refused['row'][0])} is stored "
                f"already, {how}, so nothing of this batch was stored. Check the id, which must be "
                "one prediction's alone, or erase the stored record first."
            )


def _receipt(
    table: Table,
    *,
    labels_ignored: int = 0,
    future: int = 0,
    findings: Iterable[Finding] = (),
    **counts: int,
) -> Receipt:
    """Return a receipt in which every record that `counts` leaves out is a repeat."""
    return Receipt(
        **dict.fromkeys(("new", "corrected", "unmatched", "expired", "unlabeled"), 0) | counts,
        received=table.rows,
        repeated=table.rows - sum(counts.values()),
        labels_ignored=labels_ignored,
        future=future,
        findings=list(findings),
    )
