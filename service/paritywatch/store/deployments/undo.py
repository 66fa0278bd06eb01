"""Undoing a batch: each of its records becomes what the other batches alone would have made it.

A large batch goes a slice at a time, each with what followed from it, so that other writes get
their turn. The batch itself goes last, so a request that was cut off can be repeated.
"""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, delete, select, union, update
from sqlalchemy.orm import Session

from paritywatch.monitoring.periods import microseconds
from paritywatch.monitoring.record_codec import outcome_field
from paritywatch.store import Store, long_writes, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import aftermath, bulk, first_seen, records, shadows
from paritywatch.store.tables import Batch, Deployment, Record, ShadowRecord

_UNDONE_AT_ONCE = 5_000
_Row = dict[str, Any]


def undo(store: Store, batch: Batch) -> None:
    """Undo a batch, with all that followed from it."""
    deployment = resources.get(store, Deployment, batch.project_id, batch.deployment_id)
    live = select(Record.id).where(Record.deployment_key == deployment.key, _written_by(batch))
    beside = select(ShadowRecord.id).filter_by(deployment_key=deployment.key)
    beside = beside.where(_predicted_by(ShadowRecord, batch))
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
            first_seen.forget(session, deployment, current)
            session.delete(current)


def _predicted_by(table: type[Record] | type[ShadowRecord], batch: Batch) -> ColumnElement[bool]:
    return (table.batch == batch.number) | (table.repeated_by + ";").contains(f";{batch.number};")


def _written_by(batch: Batch) -> ColumnElement[bool]:
    in_line = Record.earlier_labels.contains(f";{batch.number}=")
    return _predicted_by(Record, batch) | (Record.label_batch == batch.number) | in_line


def _undo_records(
    session: Session, deployment: Deployment, batch: Batch, ids: pl.DataFrame
) -> None:
    key, outcome = deployment.key, outcome_field(deployment.spec.get("task"))[0]
    chosen = (Record.deployment_key == key) & Record.id.in_(ids["id"].to_list())
    stored = session.execute(select(Record.__table__).where(chosen, _written_by(batch))).mappings()
    before, moment = list(map(dict, stored)), microseconds(now(session))
    after = [_without(row, batch.number, outcome, moment) for row in before]
    gone = [row["id"] for row in after if row["cells"] is None and row[outcome] is None]
    session.execute(delete(Record).where(Record.deployment_key == key, Record.id.in_(gone)))
    if kept := [row for row in after if row["cells"] is not None or row[outcome] is not None]:
        session.execute(update(Record), kept)
        _hand_over(session, batch, kept)
    relabeled, freed = (
        _placed([old for old, new in zip(before, after, strict=True) if old[name] != new[name]])
        for name in (outcome, "cells")
    )
    beside = [_undo_shadows(session, key, batch, ids), shadows.of_records(session, key, relabeled)]
    promoted = _promote_shadows(session, deployment, outcome, freed["id"].to_list())
    live = pl.concat([relabeled, freed, promoted])
    aftermath.withdraw(session, deployment, batch, live, pl.concat(beside))


def _undo_shadows(session: Session, key: int, batch: Batch, ids: pl.DataFrame) -> pl.DataFrame:
    """Remove the batch from these ids' shadows, and return those that no other batch has."""
    chosen = (ShadowRecord.deployment_key == key) & ShadowRecord.id.in_(ids["id"].to_list())
    stored = select(ShadowRecord.__table__).where(chosen, _predicted_by(ShadowRecord, batch))
    before = map(dict, session.execute(stored).mappings())
    after = [row | _other_batches(row, batch.number) for row in before]
    if kept := [row for row in after if row["batch"]]:
        session.execute(update(ShadowRecord), kept)
        _hand_over(session, batch, kept)
    session.execute(delete(ShadowRecord).where(chosen, ShadowRecord.batch == batch.number))
    return _placed([row for row in after if not row["batch"]])


def _placed(rows: Sequence[_Row]) -> pl.DataFrame:
    columns = {name: [row[name] for row in rows] for name in records.PLACED}
    return pl.DataFrame(columns, records.PLACED)


def _hand_over(session: Session, batch: Batch, kept: Sequence[_Row]) -> None:
    """Make the later batches that have these records answer for them since this one came."""
    fields = ("batch", "repeated_by", "label_batch", "earlier_labels")
    texts = {f";{row[name]}" for row in kept for name in fields if row.get(name)}
    numbers = {int(number) for text in texts for number in re.findall(r";(\d+)", text)}
    heirs = update(Batch).where(
        Batch.deployment_id == batch.deployment_id,
        Batch.number.in_(numbers),
        Batch.in_effect_since > batch.in_effect_since,
    )
    session.execute(heirs.values(in_effect_since=batch.in_effect_since))


def _other_batches(prediction: _Row, batch: int) -> _Row:
    """Return a prediction's `batch` and `repeated_by` without this batch."""
    every = [prediction["batch"], *map(int, (prediction["repeated_by"] or "").split(";")[1:])]
    first, *later = [number for number in every if number != batch] or [None]
    return {"batch": first, "repeated_by": "".join(f";{number}" for number in later) or None}


def _without(record: _Row, batch: int, outcome: str, moment: int) -> _Row:
    """Return a record as it would be had the batch never come."""
    changes = _other_batches(record, batch)
    if record["batch"] == batch and changes["batch"] is None:
        changes |= dict.fromkeys(records.PREDICTED) | {"waiting_us": moment}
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


def _promote_shadows(
    session: Session, deployment: Deployment, outcome: str, ids: list[str]
) -> pl.DataFrame:
    """Make live the predictions that were shadows only because the undone ones came first."""
    key = deployment.key
    second = (
        (ShadowRecord.deployment_key == key) & ShadowRecord.id.in_(ids) & ~ShadowRecord.declared
    )
    schema = records.PLACED | dict.fromkeys(("subject", "cells"), pl.String) | {"batch": pl.Int64}
    schema["repeated_by"] = pl.String
    query = select(*(getattr(ShadowRecord, name) for name in schema)).where(second)
    found = bulk.fetch(session, query.order_by(ShadowRecord.predicted_us), schema)
    promoted = found.unique("id", keep="first").with_columns(pl.lit(None).alias(outcome))
    for (number, version), rows in promoted.group_by("batch", "model_version"):
        added = records.add_predictions(session, key, rows, number).to_list()
        moved = (ShadowRecord.model_version == version) & ShadowRecord.id.in_(added)
        session.execute(delete(ShadowRecord).where(ShadowRecord.deployment_key == key, moved))
        its_batch = select(Batch).filter_by(deployment_id=deployment.id, number=number)
        if batch := session.scalar(its_batch):
            first_seen.note(deployment, batch, rows, live=True)
    return promoted.select(*records.PLACED)
