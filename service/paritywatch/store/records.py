"""A deployment's records in SQL, many thousands to a statement."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    FromClause,
    Text,
    case,
    cast,
    column,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.orm import Session

from paritywatch.limits import Limits
from paritywatch.monitoring.periods import Window, microseconds
from paritywatch.store.database import insert
from paritywatch.store.tables import Deployment, Record

_SLICE_ROWS = 20_000
_PREDICTED = ("predicted_us", "subject", "model_version", "cells")
_CHANGED = {"predicted_us": pl.Int64, "model_version": pl.String}
_READ = {"cells": pl.String, "label": pl.Int8, "subject": pl.String, "model_version": pl.String}


def slices(session: Session, records: pl.DataFrame) -> Iterator[FromClause]:
    """The records as tables that SQL can select from. Each travels as one JSON parameter, which is
    many times faster than a parameter for each cell."""
    for part in records.iter_slices(_SLICE_ROWS):
        document = literal(part.write_json(), Text)
        if session.get_bind().dialect.name == "sqlite":
            value = func.json_each(document).table_valued("value").c.value
            fields = [func.json_extract(value, f"$.{name}").label(name) for name in part.columns]
            yield select(*fields).subquery()
        else:
            typed = [column(s.name, BigInteger if s.dtype.is_integer() else Text) for s in part]
            rows = func.json_to_recordset(cast(document, JSON)).table_valued(*typed)
            yield rows.render_derived(with_types=True)


def classify_predictions(session: Session, key: int, incoming: FromClause) -> list[tuple[int, str]]:
    """The `row` of each that is stored already, and how the two compare."""
    same = (getattr(Record, name).is_not_distinct_from(incoming.c[name]) for name in _PREDICTED)
    status = case(
        (Record.predicted_us.is_(None), None),
        *((~alike, "clashes") for alike in same),
        (Record.label != incoming.c.label, "relabeled"),
        else_="repeated",
    )
    return _classify(session, key, incoming, status)


def classify_outcomes(session: Session, key: int, incoming: FromClause) -> list[tuple[int, str]]:
    """The `row` of each that has a prediction, and what it does to that."""
    status = case(
        (Record.predicted_us.is_(None), None),
        (Record.label.is_(None), "new"),
        (Record.label == incoming.c.label, "repeated"),
        else_="corrected",
    )
    return _classify(session, key, incoming, status)


def _classify(
    session: Session, key: int, incoming: FromClause, status: ColumnElement[Any]
) -> list[tuple[int, str]]:
    # Not a join, which a planner that thinks the deployment small would do by scanning it.
    stored = select(status).where(Record.deployment_key == key, Record.id == incoming.c.id)
    query = select(incoming.c.row, stored.correlate(incoming).scalar_subquery())
    return [(row, found) for row, found in session.connection().execute(query).all() if found]


def write_predictions(session: Session, key: int, incoming: FromClause) -> pl.DataFrame:
    """A label never replaces one that is stored, or a retry would undo a correction."""
    excluded = insert(session, Record).excluded
    label = func.coalesce(Record.label, excluded.label)
    news = {name: excluded[name] for name in _PREDICTED} | {"label": label, "waiting_us": None}
    changes = Record.predicted_us.is_(None) | Record.label.is_distinct_from(label)
    return _upsert(session, key, incoming, news, changes)


def write_outcomes(session: Session, key: int, incoming: FromClause) -> pl.DataFrame:
    label = insert(session, Record).excluded.label
    return _upsert(session, key, incoming, {"label": label}, Record.label.is_distinct_from(label))


def _upsert(
    session: Session,
    key: int,
    incoming: FromClause,
    news: dict[str, Any],
    changes: ColumnElement[bool],
) -> pl.DataFrame:
    """Returns the time and version of each record that was written."""
    fields = [field for field in incoming.c if field.name != "row"]
    # Without a WHERE, SQLite takes ON CONFLICT for the start of a join's condition.
    source = select(literal(key, BigInteger), *fields).where(true())
    statement = (
        insert(session, Record)
        .from_select(["deployment_key", *(field.name for field in fields)], source)
        .on_conflict_do_update(index_elements=["deployment_key", "id"], set_=news, where=changes)
        .returning(Record.predicted_us, Record.model_version)
    )
    return _frame(session.connection().execute(statement).all(), _CHANGED)


def read_window(
    session: Session,
    deployment: Deployment,
    window: Window,
    model_version: str | None,
    limits: Limits,
) -> pl.DataFrame:
    """In one statement, so that a batch that is being stored is either all in it or all absent."""
    query = select(*(getattr(Record, name) for name in _READ)).where(
        Record.deployment_key == deployment.key,
        Record.predicted_us >= microseconds(window.start),
        Record.predicted_us < microseconds(window.end),
    )
    if model_version is not None:
        query = query.where(Record.model_version == model_version)
    parts, rows = [pl.DataFrame(schema=_READ)], 0
    result = session.connection().execute(query, execution_options={"yield_per": _SLICE_ROWS})
    for part in result.partitions():
        rows += len(part)
        limits.enforce("window_rows", rows, "The window has {} rows", "Choose a shorter one.")
        parts.append(_frame(part, _READ))
    return pl.concat(parts, rechunk=True)


def _frame(rows: Any, schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=False)) or None, schema)
