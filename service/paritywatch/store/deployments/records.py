"""A deployment's records in SQL. Each remembers the batches that wrote it, for undoing them."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import polars as pl
from sqlalchemy import (
    ColumnElement,
    Executable,
    Subquery,
    Text,
    case,
    cast,
    func,
    select,
    union_all,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from paritywatch.errors import NotFoundError
from paritywatch.limits import Limits
from paritywatch.monitoring.periods import Window, microseconds
from paritywatch.monitoring.record_codec import outcome_field
from paritywatch.store import long_writes, resources
from paritywatch.store.database import is_sqlite
from paritywatch.store.deployments import bulk
from paritywatch.store.deployments.bulk import BATCH, KEY
from paritywatch.store.tables import Deployment, Record, ShadowRecord

_OUTCOMES = ("label", "quantity")
"""Records come with one of these columns, as `record_codec.outcome_field` chooses."""
PREDICTED = ("predicted_us", "subject", "model_version", "cells")
PLACED = {"id": pl.String, "predicted_us": pl.Int64, "model_version": pl.String}
"""These columns say which record has changed, and which audits hold it."""
_LABELED = PLACED | {"stored_subject": pl.String, "earlier_labels": pl.String}
_KEY = ("deployment_key", "id")
_WINDOW = ("cells", "subject", "model_version")
_READ = dict.fromkeys(_WINDOW, pl.String) | PLACED


def add_predictions(session: Session, key: int, predictions: pl.DataFrame, batch: int) -> pl.Series:
    """Store those whose id has no prediction yet, and return their ids."""
    wanted = ("id", *_OUTCOMES, *PREDICTED, "repeated_by")
    fields = tuple(name for name in wanted if name in predictions)
    rest = predictions[fields]
    copied = rest.clear()
    if not is_sqlite(session) and (is_new := _surely_new(session, key, rest["id"])).any():
        # COPY takes Postgres less than half the time of an upsert.
        copied, rest = rest.filter(is_new), rest.filter(~is_new)
        number, has_label = pl.lit(batch, pl.Int64), pl.col(_outcome_in(fields)).is_not_null()
        numbered = copied.with_columns(batch=number, label_batch=pl.when(has_label).then(number))
        bulk.copy(session, Record, key, numbered)
    statement = _adding(is_sqlite(session), fields)
    upserted = bulk.run(session, statement, key, rest, {"id": pl.String}, batch)
    return pl.concat([copied["id"], upserted["id"]])


def _surely_new(session: Session, key: int, ids: pl.Series) -> pl.Series:
    """Mark the ids that have no record in a locked deployment, or none if that is slow to tell.

    Few stored ids lie between the ends of a batch of rising ids, so one short range scan tells.
    """
    most = len(ids) // 4
    between = Record.deployment_key == key, Record.id >= ids.min(), Record.id <= ids.max()
    stored = select(Record.id).where(*between).order_by(Record.id).limit(most + 1)
    found = bulk.fetch(session, stored, {"id": pl.String})["id"]
    return ~ids.is_in(found.implode()) & (len(found) <= most)


def note_repeats(session: Session, key: int, predictions: pl.DataFrame, batch: int) -> None:
    """Note that a batch has these stored predictions too, so that they outlast the first one."""
    statement = _repeating(is_sqlite(session))
    bulk.run(session, statement, key, predictions.select("id"), {"id": pl.String}, batch)


def with_repeat(table: type[Record] | type[ShadowRecord]) -> dict[str, ColumnElement[str]]:
    """Return the change that adds the batch which is being stored to a row's `repeated_by`."""
    return {"repeated_by": func.coalesce(table.repeated_by, "") + ";" + cast(BATCH, Text)}


def compare(session: Session, key: int, sent: pl.DataFrame) -> pl.Series:
    """Return how each prediction or outcome relates to the stored record with its id.

    The status is `other_subject`, `other_version`, `conflicting`, `relabeled`, `labeled` or
    `repeated`, or null if no prediction with that id is stored.
    """
    fields = tuple(name for name in ("id", *_OUTCOMES, *PREDICTED) if name in sent)
    statement = _comparing(is_sqlite(session), fields)
    found = bulk.run(session, statement, key, sent[fields], {"id": pl.String, "status": pl.String})
    return sent.select("id").join(found, "id", "left", maintain_order="left")["status"]


def set_labels(
    session: Session, key: int, outcomes: pl.DataFrame, batch: int, *, correct: bool
) -> pl.DataFrame:
    """Store labels. Only to `correct` replaces one.

    A label that changes nothing is kept too, since it counts once other batches are undone.

    Returns:
        Each outcome's record, with whether it `changed`, and its status in the terms of `compare`.
        After a status of `other_subject`, the transaction must be rolled back.
    """
    fields = tuple(name for name in ("id", *_OUTCOMES, "subject", "waiting_us") if name in outcomes)
    changing, keeping = _labeling(is_sqlite(session), fields, correct)
    changed = bulk.run(session, changing, key, outcomes[fields], _LABELED, batch)
    others = outcomes[fields].join(changed, "id", "anti")
    kept = bulk.run(session, keeping, key, others, _LABELED, batch)
    stored = pl.concat([changed.with_columns(changed=True), kept.with_columns(changed=False)])
    status = (
        pl.when(pl.col("subject") != pl.col("stored_subject"))
        .then(pl.lit("other_subject"))
        .when(pl.col("predicted_us").is_null())
        .then(None)
        .when(~pl.col("changed"))
        .then(pl.lit("repeated"))
        # A label that was replaced has joined these, and a record without a label has none.
        .when(pl.col("earlier_labels").is_not_null())
        .then(pl.lit("relabeled"))
        .otherwise(pl.lit("labeled"))
    )
    joined = outcomes.select("id", "subject").join(stored, "id", "left", maintain_order="left")
    return joined.select(*PLACED, "changed", status=status)


def read_window(
    session: Session,
    deployment: Deployment,
    window: Window,
    model_version: str | None,
    limits: Limits,
    also: Sequence[str] = (),
) -> pl.DataFrame:
    """Return a window's records, read in one statement so that no batch is seen in part.

    `also` can name `id` and `predicted_us`, which an audit of one window does not need.
    """
    schema: dict[str, Any] = {name: _READ[name] for name in (*_WINDOW, *also)}
    schema["label"] = outcome_field(deployment.spec.get("task"))[1]
    rows_in = in_window(deployment, window, model_version)
    query = select(*(rows_in.c[name] for name in schema))
    with long_writes.whole_batches(session, deployment.id):
        rows = bulk.fetch(session, query.limit(limits.window_rows + 1), schema)
    # A deployment goes before its records do, so while it exists none of them is missing.
    if not resources.count(session, Deployment.id == deployment.id):
        raise NotFoundError(f"Deployment {deployment.id} has been deleted.")
    limits.enforce("window_rows", len(rows), "The window has {} rows", "Choose a shorter one.")
    return rows


def in_window(deployment: Deployment, window: Window, model_version: str | None) -> Subquery:
    """Select a window's live predictions, or all of one version's: one row for each id.

    Their outcome is in `label`, even in a regression.
    """
    outcome = getattr(Record, outcome_field(deployment.spec.get("task"))[0]).label("label")
    outcomes = outcome, Record.label_batch
    live, shadows = (
        select(*(getattr(table, name) for name in (*_READ, "batch")), *outcomes).where(
            table.deployment_key == deployment.key,
            table.predicted_us >= microseconds(window.start),
            table.predicted_us < microseconds(window.end),
            *([] if model_version is None else [table.model_version == model_version]),
        )
        for table in (Record, ShadowRecord)
    )
    if model_version is None:
        return live.subquery()
    same_id = (Record.deployment_key == deployment.key) & (Record.id == ShadowRecord.id)
    shadows = shadows.select_from(ShadowRecord).outerjoin(Record, same_id)
    return union_all(
        live, shadows.where(Record.model_version.is_distinct_from(model_version))
    ).subquery()


def _outcome_in(fields: Collection[str]) -> str:
    return next(name for name in _OUTCOMES if name in fields)


def _inserting(on_sqlite: bool, fields: tuple[str, ...]) -> postgresql.Insert | sqlite.Insert:
    sent = bulk.incoming(on_sqlite, fields)
    batches = [case((sent.c[_outcome_in(fields)].is_not(None), BATCH)).label("label_batch")]
    if "cells" in fields:
        batches.append(BATCH.label("batch"))
    return bulk.inserting(on_sqlite, Record, select(*sent.c, *batches))


@cache
def _adding(on_sqlite: bool, fields: tuple[str, ...]) -> Executable:
    """Return an upsert that keeps a waiting outcome. An outcome of another subject blocks it."""
    insert = _inserting(on_sqlite, fields)
    # A record without a prediction is there for its outcome, so it has one.
    replaced = (*PREDICTED, "waiting_us", "batch", "repeated_by")
    changes: dict[str, Any] = {name: insert.excluded[name] for name in replaced}
    changes |= _last_in_line(on_sqlite, insert.excluded[_outcome_in(fields)])
    return insert.on_conflict_do_update(
        index_elements=_KEY,
        set_=changes,
        where=Record.predicted_us.is_(None)
        & (Record.subject.is_(None) | (Record.subject == insert.excluded.subject)),
    ).returning(Record.id)


@cache
def _repeating(on_sqlite: bool) -> Executable:
    # An upsert, since it looks up each id whatever the planner thinks of the deployment's size.
    insert = bulk.inserting(on_sqlite, Record, select(*bulk.incoming(on_sqlite, ("id",)).c))
    return insert.on_conflict_do_update(index_elements=_KEY, set_=with_repeat(Record)).returning(
        Record.id
    )


@cache
def _labeling(
    on_sqlite: bool, fields: tuple[str, ...], correct: bool
) -> tuple[Executable, Executable]:
    """Return an upsert of the labels that change a record, and one that keeps the others."""
    insert, outcome = _inserting(on_sqlite, fields), _outcome_in(fields)
    stored, label = getattr(Record, outcome), insert.excluded[outcome]
    subject = func.coalesce(Record.subject, insert.excluded.subject)
    changes = stored.is_distinct_from(label) | Record.subject.is_distinct_from(subject)
    entry = _entry(on_sqlite, func.coalesce(Record.label_batch, 0), stored)
    earlier = func.coalesce(Record.earlier_labels, "") + entry
    replacing = {
        outcome: label,
        "subject": subject,
        "label_batch": BATCH,
        "earlier_labels": case((stored.is_not(None), earlier), else_=Record.earlier_labels),
    }
    changing = insert.on_conflict_do_update(
        index_elements=_KEY, set_=replacing, where=changes if correct else stored.is_(None)
    )
    keeping = insert.on_conflict_do_update(
        index_elements=_KEY, set_=replacing if correct else _last_in_line(on_sqlite, label)
    )
    returned = *(getattr(Record, name) for name in PLACED), Record.subject, Record.earlier_labels
    return changing.returning(*returned), keeping.returning(*returned)


def _last_in_line(on_sqlite: bool, label: ColumnElement[Any]) -> dict[str, ColumnElement[Any]]:
    """Return the change that keeps a prediction's label for when all the others are undone."""
    every = _entry(on_sqlite, BATCH, label) + func.coalesce(Record.earlier_labels, "")
    return {"earlier_labels": case((label.is_not(None), every), else_=Record.earlier_labels)}


def _entry(
    on_sqlite: bool, batch: ColumnElement[int], label: ColumnElement[Any]
) -> ColumnElement[str]:
    # SQLite's cast would round a regression's outcome to 15 digits.
    as_text = func.quote(label, type_=Text) if on_sqlite else cast(label, Text)
    return ";" + cast(batch, Text) + "=" + as_text


@cache
def _comparing(on_sqlite: bool, fields: tuple[str, ...]) -> Executable:
    sent, outcome = bulk.incoming(on_sqlite, fields), _outcome_in(fields)
    label, of_prediction = getattr(Record, outcome), []
    if "cells" in fields:
        differs = {name: getattr(Record, name).is_distinct_from(sent.c[name]) for name in PREDICTED}
        another = differs["model_version"] & sent.c.model_version.is_not(None)
        of_prediction = [
            (another, "other_version"),
            *((d, "conflicting") for d in differs.values()),
        ]
    status = case(
        (Record.subject != sent.c.subject, "other_subject"),
        (Record.predicted_us.is_(None), None),
        *of_prediction,
        (label.is_(None) & sent.c[outcome].is_not(None), "labeled"),
        (label != sent.c[outcome], "relabeled"),
        else_="repeated",
    )
    # Not a join, which a planner that thinks the deployment small would do by scanning it.
    stored = select(status).where(Record.deployment_key == KEY, Record.id == sent.c.id)
    return select(sent.c.id, stored.correlate(sent).scalar_subquery())
