"""A deployment's records in SQL, many thousands to a statement."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import polars as pl
from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    Executable,
    FromClause,
    Subquery,
    Text,
    bindparam,
    case,
    cast,
    column,
    func,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from paritywatch.limits import Limits
from paritywatch.monitoring.periods import Window, microseconds
from paritywatch.monitoring.record_codec import outcome_field
from paritywatch.store.database import is_sqlite
from paritywatch.store.tables import Deployment, Record

_SLICE_ROWS = 20_000
_KEY, _ROWS = bindparam("key", type_=BigInteger), bindparam("rows", type_=Text)
_NUMBERS: dict[str, Any] = dict.fromkeys(("predicted_us", "waiting_us", "label"), BigInteger()) | {
    "quantity": Double()
}
_OUTCOMES = ("label", "quantity")
"""Records come with one of these columns, as `record_codec.outcome_field` chooses."""
_PREDICTED = ("predicted_us", "subject", "model_version", "cells")
_WINDOW = ("cells", "subject", "model_version")
_READ: dict[str, type[pl.DataType]] = dict.fromkeys((*_WINDOW, "id"), pl.String)
_READ["predicted_us"] = pl.Int64


def add_predictions(session: Session, key: int, predictions: pl.DataFrame) -> pl.Series:
    """Store those whose id has no prediction yet, and return their ids."""
    fields = ("id", _outcome_in(predictions.columns), *_PREDICTED)
    statement = _adding(is_sqlite(session), fields)
    return _run(session, statement, key, predictions[fields], {"id": pl.String})["id"]


def compare(session: Session, key: int, sent: pl.DataFrame) -> pl.Series:
    """Return how each prediction or outcome relates to the stored record with its id.

    The status is `other_subject`, `conflicting`, `relabeled`, `labeled` or `repeated`, or null if
    no prediction with that id is stored.
    """
    fields = tuple(name for name in ("id", *_OUTCOMES, *_PREDICTED) if name in sent)
    statement = _comparing(is_sqlite(session), fields)
    found = _run(session, statement, key, sent[fields], {"id": pl.String, "status": pl.String})
    return sent.select("id").join(found, "id", "left", maintain_order="left")["status"]


def set_labels(session: Session, key: int, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Store labels, and return the time and version of each record whose label has changed."""
    fields = tuple(name for name in ("id", *_OUTCOMES, "subject", "waiting_us") if name in outcomes)
    changed = {"predicted_us": pl.Int64, "model_version": pl.String}
    return _run(session, _labeling(is_sqlite(session), fields), key, outcomes[fields], changed)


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
    schema = {name: _READ[name] for name in (*_WINDOW, *also)}
    schema["label"] = outcome_field(deployment.spec.get("task"))[1]
    rows_in = in_window(deployment, window, model_version)
    query = select(*(rows_in.c[name] for name in schema))
    parts = _fetch(session, query.limit(limits.window_rows + 1), {}, schema)
    rows = pl.concat([pl.DataFrame(schema=schema), *parts], rechunk=True)
    limits.enforce("window_rows", len(rows), "The window has {} rows", "Choose a shorter one.")
    return rows


def in_window(deployment: Deployment, window: Window, model_version: str | None) -> Subquery:
    """Select a window's records. Their outcome is in `label`, even in a regression."""
    outcome = getattr(Record, outcome_field(deployment.spec.get("task"))[0])
    query = select(*(getattr(Record, name) for name in _READ), outcome.label("label")).where(
        Record.deployment_key == deployment.key,
        Record.predicted_us >= microseconds(window.start),
        Record.predicted_us < microseconds(window.end),
    )
    if model_version is not None:
        query = query.where(Record.model_version == model_version)
    return query.subquery()


def _outcome_in(fields: Collection[str]) -> str:
    return next(name for name in _OUTCOMES if name in fields)


def _incoming(on_sqlite: bool, fields: tuple[str, ...]) -> FromClause:
    """Return rows sent as one JSON parameter, which is much faster than one for each cell."""
    if on_sqlite:
        value = func.json_each(_ROWS).table_valued("value").c.value
        return select(*(func.json_extract(value, f"$.{f}").label(f) for f in fields)).subquery()
    typed = [column(name, _NUMBERS.get(name, Text)) for name in fields]
    rows = func.json_to_recordset(cast(_ROWS, JSON)).table_valued(*typed)
    return rows.render_derived(with_types=True)


def _inserting(on_sqlite: bool, fields: tuple[str, ...]) -> postgresql.Insert | sqlite.Insert:
    # Without a WHERE, SQLite takes ON CONFLICT for the start of a join's condition.
    source = select(_KEY, *_incoming(on_sqlite, fields).c).where(true())
    insert = sqlite.insert(Record) if on_sqlite else postgresql.insert(Record)
    return insert.from_select(["deployment_key", *fields], source)


@cache
def _adding(on_sqlite: bool, fields: tuple[str, ...]) -> Executable:
    """Return an upsert that keeps a waiting outcome. An outcome of another subject blocks it."""
    insert, outcome = _inserting(on_sqlite, fields), _outcome_in(fields)
    changes = {name: insert.excluded[name] for name in (*_PREDICTED, "waiting_us")}
    return insert.on_conflict_do_update(
        index_elements=["deployment_key", "id"],
        set_={
            **changes,
            outcome: func.coalesce(getattr(Record, outcome), insert.excluded[outcome]),
        },
        where=Record.predicted_us.is_(None)
        & (Record.subject.is_(None) | (Record.subject == insert.excluded.subject)),
    ).returning(Record.id)


@cache
def _labeling(on_sqlite: bool, fields: tuple[str, ...]) -> Executable:
    insert, outcome = _inserting(on_sqlite, fields), _outcome_in(fields)
    stored, label = getattr(Record, outcome), insert.excluded[outcome]
    subject = func.coalesce(Record.subject, insert.excluded.subject)
    return insert.on_conflict_do_update(
        index_elements=["deployment_key", "id"],
        set_={outcome: label, "subject": subject},
        where=stored.is_distinct_from(label) | Record.subject.is_distinct_from(subject),
    ).returning(Record.predicted_us, Record.model_version)


@cache
def _comparing(on_sqlite: bool, fields: tuple[str, ...]) -> Executable:
    sent, outcome = _incoming(on_sqlite, fields), _outcome_in(fields)
    label = getattr(Record, outcome)
    compared = _PREDICTED if "cells" in fields else ()
    status = case(
        (Record.subject != sent.c.subject, "other_subject"),
        (Record.predicted_us.is_(None), None),
        *(
            (getattr(Record, name).is_distinct_from(sent.c[name]), "conflicting")
            for name in compared
        ),
        (label.is_(None) & sent.c[outcome].is_not(None), "labeled"),
        (label != sent.c[outcome], "relabeled"),
        else_="repeated",
    )
    # Not a join, which a planner that thinks the deployment small would do by scanning it.
    stored = select(status).where(Record.deployment_key == _KEY, Record.id == sent.c.id)
    return select(sent.c.id, stored.correlate(sent).scalar_subquery())


def _run(
    session: Session, statement: Executable, key: int, rows: pl.DataFrame, schema: Mapping[str, Any]
) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=schema)]
    for part in rows.iter_slices(_SLICE_ROWS):
        parts += _fetch(session, statement, {"key": key, "rows": part.write_json()}, schema)
    return pl.concat(parts)


def _fetch(
    session: Session, statement: Executable, values: Mapping[str, Any], schema: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    """Yield frames from the driver's cursor, since SQLAlchemy's rows cost more than the query."""
    with session.connection().execute(statement, values) as result:
        while rows := result.cursor.fetchmany(_SLICE_ROWS):
            yield pl.DataFrame(
                [[row[i] for row in rows] for i in range(len(schema))], schema, orient="col"
            )
