"""Shadow predictions: what other versions of the model said for a record's id."""

from functools import cache

import polars as pl
from sqlalchemy import Executable, case, exists, or_, select
from sqlalchemy.orm import Session

from paritywatch.monitoring.record_codec import groups_in
from paritywatch.store.database import is_sqlite
from paritywatch.store.deployments import bulk
from paritywatch.store.deployments.bulk import BATCH, KEY
from paritywatch.store.deployments.records import PLACED, PREDICTED, with_repeat
from paritywatch.store.tables import Record, ShadowRecord

_FIELDS = ("id", *PREDICTED, "declared")
_PERSON = dict.fromkeys(("id", "its_subject", "its_cells"), pl.String)


def add(session: Session, key: int, sent: pl.DataFrame, batch: int, *, declared: bool) -> pl.Series:
    """Store shadow predictions, and return the status of each.

    It is `new`, `repeated`, `conflicting`, or `other_groups` than those of its live prediction.
    """
    on_sqlite, rows = is_sqlite(session), sent.with_columns(declared=declared)[_FIELDS]
    texts = dict.fromkeys(("id", "status", "live_cells"), pl.String)
    found = bulk.run(session, _comparing(on_sqlite), key, rows, texts)
    joined = rows.join(found, "id", "left", maintain_order="left")
    elsewhere = groups_in(pl.col("cells")) != groups_in(pl.col("live_cells"))
    verdict = pl.when(elsewhere).then(pl.lit("other_groups")).otherwise(pl.col("status"))
    status = joined.select(status=verdict.fill_null("new"))["status"]
    accepted = rows.filter(status.is_in(["new", "repeated"]))
    bulk.run(session, _adding(on_sqlite), key, accepted, {"id": pl.String}, batch)
    return status


def compare_people(session: Session, key: int, sent: pl.DataFrame) -> pl.Series:
    """Return how each prediction or outcome differs from the shadows that its id has already.

    The status is `other_subject`, `other_groups` or null.
    """
    if not _has_any(session, key):
        return pl.repeat(None, len(sent), dtype=pl.String, eager=True)
    found = bulk.run(session, _people(is_sqlite(session)), key, sent.select("id"), _PERSON)
    cells = pl.col("cells") if "cells" in sent else pl.lit(None, pl.String)
    status = (
        pl.when(pl.col("subject") != pl.col("its_subject"))
        .then(pl.lit("other_subject"))
        .when(groups_in(cells) != groups_in(pl.col("its_cells")))
        .then(pl.lit("other_groups"))
    )
    return sent.join(found, "id", "left", maintain_order="left").select(status).to_series()


def of_records(session: Session, key: int, records: pl.DataFrame) -> pl.DataFrame:
    """Return the id, time and version of each shadow prediction of these records."""
    if not _has_any(session, key):
        return pl.DataFrame(schema=PLACED)
    ids = select(bulk.incoming(is_sqlite(session), ("id",)).c.id)
    query = select(*(getattr(ShadowRecord, name) for name in PLACED))
    query = query.where(ShadowRecord.deployment_key == KEY, ShadowRecord.id.in_(ids))
    return bulk.run(session, query, key, records.select("id"), PLACED)


def _has_any(session: Session, key: int) -> bool:
    return bool(session.scalar(select(exists().where(ShadowRecord.deployment_key == key))))


@cache
def _people(on_sqlite: bool) -> Executable:
    """An id's shadows are all of one person, so any of them will do."""
    sent = bulk.incoming(on_sqlite, ("id",))
    own = ShadowRecord.deployment_key == KEY, ShadowRecord.id == sent.c.id
    found = (select(c).where(*own).limit(1) for c in (ShadowRecord.subject, ShadowRecord.cells))
    return select(sent.c.id, *(each.correlate(sent).scalar_subquery() for each in found))


@cache
def _adding(on_sqlite: bool) -> Executable:
    source = select(*bulk.incoming(on_sqlite, _FIELDS).c, BATCH.label("batch"))
    upsert = bulk.inserting(on_sqlite, ShadowRecord, source).on_conflict_do_update(
        index_elements=["deployment_key", "id", "model_version"], set_=with_repeat(ShadowRecord)
    )
    return upsert.returning(ShadowRecord.id)


@cache
def _comparing(on_sqlite: bool) -> Executable:
    sent = bulk.incoming(on_sqlite, _FIELDS)
    differs = or_(
        *(getattr(ShadowRecord, name).is_distinct_from(sent.c[name]) for name in PREDICTED)
    )
    status = select(case((differs, "conflicting"), else_="repeated")).where(
        ShadowRecord.deployment_key == KEY,
        ShadowRecord.id == sent.c.id,
        ShadowRecord.model_version == sent.c.model_version,
    )
    live = select(Record.cells).where(Record.deployment_key == KEY, Record.id == sent.c.id)
    return select(sent.c.id, *(each.correlate(sent).scalar_subquery() for each in (status, live)))
