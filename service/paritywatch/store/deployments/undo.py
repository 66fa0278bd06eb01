"""Undoing a batch: its predictions go, and each outcome that it set becomes what it was before.

A large batch goes a slice at a time, each with what followed from it, so that other writes get
their turn. The batch itself goes last, so a request that was cut off can be repeated.
"""

from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, delete, select, union, update
from sqlalchemy.orm import Session

from paritywatch.monitoring.periods import microseconds
from paritywatch.monitoring.record_codec import outcome_field
from paritywatch.store import Store, long_writes, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import aftermath, bulk, records, shadows
from paritywatch.store.tables import Batch, Deployment, Record, ShadowRecord

_UNDONE_AT_ONCE = 5_000
_Row = dict[str, Any]


def undo(store: Store, batch: Batch) -> None:
    """Undo a batch, with all that followed from it."""
    deployment = resources.get(store, Deployment, batch.project_id, batch.deployment_id)
    live = select(Record.id).where(Record.deployment_key == deployment.key, _written_by(batch))
    beside = select(ShadowRecord.id).filter_by(deployment_key=deployment.key, batch=batch.number)
    # This scans the deployment, and so takes no lock.
    with store.autocommit_session() as session:
        ids = bulk.fetch(session, union(live, beside), {"id": pl.String})
    for part in ids.iter_slices(_UNDONE_AT_ONCE):
        with store.db.begin() as session:
            deployment = resources.lock_existing(session, Deployment, deployment.id)
            _undo_records(session, deployment, batch, part)
        if len(part) == _UNDONE_AT_ONCE:
            long_writes.pause(store)
    with store.db.begin() as session:
        deployment = resources.lock_existing(session, Deployment, deployment.id)
        if current := session.get(Batch, batch.id):
            aftermath.forget_codes(session, deployment, current)
            session.delete(current)


def _written_by(batch: Batch) -> ColumnElement[bool]:
    corrected_since = Record.earlier_labels.contains(f";{batch.number}=")
    return (Record.batch == batch.number) | (Record.label_batch == batch.number) | corrected_since


def _undo_records(
    session: Session, deployment: Deployment, batch: Batch, ids: pl.DataFrame
) -> None:
    key, outcome = deployment.key, outcome_field(deployment.spec.get("task"))[0]
    chosen = (Record.deployment_key == key) & Record.id.in_(ids["id"].to_list())
    stored = session.execute(select(Record.__table__).where(chosen, _written_by(batch))).mappings()
    before, moment = list(map(dict, stored)), microseconds(now(session))
    after = [_without(row, batch.number, outcome, moment) for row in before]
    affected = shadows.of_records(session, key, ids)
    own = (ShadowRecord.deployment_key == key) & ShadowRecord.id.in_(ids["id"].to_list())
    session.execute(delete(ShadowRecord).where(own, ShadowRecord.batch == batch.number))
    gone = [row["id"] for row in after if row["cells"] is None and row[outcome] is None]
    session.execute(delete(Record).where(Record.deployment_key == key, Record.id.in_(gone)))
    if kept := [row for row in after if row["cells"] is not None or row[outcome] is not None]:
        session.execute(update(Record), kept)
    freed = [row["id"] for row in before if row["batch"] == batch.number]
    live = pl.DataFrame(
        [{name: row[name] for name in records.PLACED} for row in before], records.PLACED
    )
    promoted = _promote_shadows(session, key, outcome, freed)
    aftermath.withdraw(session, deployment, batch, pl.concat([live, promoted]), affected)


def _without(record: _Row, batch: int, outcome: str, moment: int) -> _Row:
    """Return a record as it would be had the batch never come."""
    changes: _Row = {}
    if record["batch"] == batch:
        changes = dict.fromkeys((*records.PREDICTED, "batch")) | {"waiting_us": moment}
    entries = [entry.split("=") for entry in (record["earlier_labels"] or "").split(";")[1:]]
    earlier = [(int(number), value) for number, value in entries if int(number) != batch]
    if record["label_batch"] == batch:
        number, value = earlier.pop() if earlier else (0, None)
        read = int if outcome == "label" else float
        changes |= {outcome: None if value is None else read(value), "label_batch": number or None}
    if changes.get("waiting_us") and changes.get(outcome, record[outcome]) is not None:
        # Erasure must still find the outcome that stays behind.
        changes["subject"] = record["subject"]
    changes["earlier_labels"] = "".join(f";{number}={value}" for number, value in earlier) or None
    return record | changes


def _promote_shadows(session: Session, key: int, outcome: str, ids: list[str]) -> pl.DataFrame:
    """Make live the predictions that were shadows only because the undone ones came first."""
    second = (
        (ShadowRecord.deployment_key == key) & ShadowRecord.id.in_(ids) & ~ShadowRecord.declared
    )
    schema = records.PLACED | dict.fromkeys(("subject", "cells"), pl.String) | {"batch": pl.Int64}
    query = select(*(getattr(ShadowRecord, name) for name in schema)).where(second)
    found = bulk.fetch(session, query.order_by(ShadowRecord.predicted_us), schema)
    promoted = found.unique("id", keep="first").with_columns(pl.lit(None).alias(outcome))
    for (number, version), rows in promoted.group_by("batch", "model_version"):
        added = records.add_predictions(session, key, rows, number).to_list()
        moved = (ShadowRecord.model_version == version) & ShadowRecord.id.in_(added)
        session.execute(delete(ShadowRecord).where(ShadowRecord.deployment_key == key, moved))
    return promoted.select(*records.PLACED)
