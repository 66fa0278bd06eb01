"""Statements on many thousands of a deployment's rows at once, on both databases."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Double,
    Executable,
    FromClause,
    Select,
    Text,
    bindparam,
    cast,
    column,
    func,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from paritywatch.store import long_writes
from paritywatch.store.tables import Base

SLICE_ROWS = 5_000
KEY, BATCH = bindparam("key", type_=BigInteger), bindparam("batch_number", type_=BigInteger)
"""These parameters are the deployment's key, and the number of the batch that is being stored."""
_ROWS = bindparam("rows", type_=Text)
_INTEGERS = ("predicted_us", "waiting_us", "label", "batch", "label_batch")
_TYPES: dict[str, Any] = dict.fromkeys(_INTEGERS, BigInteger()) | {
    "quantity": Double(),
    "declared": Boolean(),
}


def incoming(on_sqlite: bool, fields: tuple[str, ...]) -> FromClause:
    """Return rows sent as one JSON parameter, which is much faster than one for each cell."""
    if on_sqlite:
        value = func.json_each(_ROWS).table_valued("value").c.value
        return select(*(func.json_extract(value, f"$.{f}").label(f) for f in fields)).subquery()
    typed = [column(name, _TYPES.get(name, Text)) for name in fields]
    rows = func.json_to_recordset(cast(_ROWS, JSON)).table_valued(*typed)
    return rows.render_derived(with_types=True)


def inserting(
    on_sqlite: bool, table: type[Base], source: Select[*tuple[Any, ...]]
) -> postgresql.Insert | sqlite.Insert:
    """Return an insert of these rows into the deployment. Their columns have the table's names."""
    insert = sqlite.insert(table) if on_sqlite else postgresql.insert(table)
    names = [*source.selected_columns.keys(), "deployment_key"]
    # Without a WHERE, SQLite takes ON CONFLICT for the start of a join's condition.
    return insert.from_select(names, source.add_columns(KEY).where(true()))


def run(
    session: Session,
    statement: Executable,
    key: int,
    rows: pl.DataFrame,
    schema: Mapping[str, Any],
    batch: int | None = None,
) -> pl.DataFrame:
    """Run a statement on each slice of the rows, and return all that it gives back."""
    parts = [pl.DataFrame(schema=schema)]
    for part in rows.iter_slices(SLICE_ROWS):
        values = {"key": key, "batch_number": batch, "rows": part.write_json()}
        parts += _frames(session, statement, values, schema)
        long_writes.take_turns(session)
    long_writes.take_turns(session, now=True)  # while the caller works on the result
    return pl.concat(parts)


def copy(session: Session, table: type[Base], key: int, rows: pl.DataFrame) -> None:
    """Add rows to the deployment with Postgres's COPY, which fails if one is stored already."""
    rows = rows.with_columns(deployment_key=pl.lit(key, pl.Int64))
    statement = f"COPY {table.__tablename__} ({', '.join(rows.columns)}) FROM STDIN (FORMAT csv)"
    driver: Any = session.connection().connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(statement) as stream:
        for part in rows.iter_slices(SLICE_ROWS):
            stream.write(part.write_csv(include_header=False))


def fetch(session: Session, query: Executable, schema: Mapping[str, Any]) -> pl.DataFrame:
    """Return a query's rows, whose columns are in the order of the schema."""
    return pl.concat(
        [pl.DataFrame(schema=schema), *_frames(session, query, {}, schema)], rechunk=True
    )


def _frames(
    session: Session, statement: Executable, values: Mapping[str, Any], schema: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    """Yield frames from the driver's cursor, since SQLAlchemy's rows cost more than the query."""
    with session.connection().execute(statement, values) as result:
        while rows := result.cursor.fetchmany(SLICE_ROWS):
            yield pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
