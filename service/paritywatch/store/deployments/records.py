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
_WINDOW = ("cells", "subject", "model_version")
_READ = dict.fromkeys(_WINDOW, pl.String) | PLACED


def add_predictions(session: Session, key: int, predictions: pl.DataFrame, batch: int) -> pl.Series:
    """Store those whose id has no prediction yet, and return their ids."""
    fields = ("id", _outcome_in(predictions.columns), *PREDICTED)
    statement = _adding(is_sqlite(session), fields)
    return bulk.run(session, statement, key, predictions[fields], {"id": pl.String}, batch)["id"]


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
    """Store labels, and return the records that changed. Only to `correct` replaces a label."""
    fields = tuple(name for name in ("id", *_OUTCOMES, "subject", "waiting_us") if name in outcomes)
    statement = _labeling(is_sqlite(session), fields, correct)
    return bulk.run(session, statement, key, outcomes[fields], PLACED, batch)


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
    live, shadows = (
        select(*(getattr(table, name) for name in _READ), outcome).where(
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
    changes = {name: insert.excluded[name] for name in (*PREDICTED, "waiting_us", "batch")}
    return insert.on_conflict_do_update(
        index_elements=["deployment_key", "id"],
        set_=changes,
        where=Record.predicted_us.is_(None)
        & (Record.subject.is_(None) | (Record.subject == insert.excluded.subject)),
    ).returning(Record.id)


@cache
def _labeling(on_sqlite: bool, fields: tuple[str, ...], correct: bool) -> Executable:
    insert, outcome = _inserting(on_sqlite, fields), _outcome_in(fields)
    stored, label = getattr(Record, outcome), insert.excluded[outcome]
    subject = func.coalesce(Record.subject, insert.excluded.subject)
    changes = stored.is_distinct_from(label) | Record.subject.is_distinct_from(subject)
    # SQLite's cast would round a regression's outcome to 15 digits.
    as_text = func.quote(stored, type_=Text) if on_sqlite else cast(stored, Text)
    entry = ";" + cast(func.coalesce(Record.label_batch, 0), Text) + "=" + as_text
    earlier: ColumnElement[str] = func.coalesce(Record.earlier_labels, "") + entry
    return insert.on_conflict_do_update(
        index_elements=["deployment_key", "id"],
        set_={
            outcome: label,
            "subject": subject,
            "label_batch": case((stored == label, Record.label_batch), else_=BATCH),
            "earlier_labels": case((stored != label, earlier), else_=Record.earlier_labels),
        },
        where=changes if correct else stored.is_(None),
    ).returning(*(getattr(Record, name) for name in PLACED))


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
