"""Queries that all resources share. Lookups name a project, so another's id is not found."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

import zstandard
from sqlalchemy import ColumnElement, LargeBinary, func, select, update
from sqlalchemy.orm import Session, defer

from paritywatch.errors import NotFoundError
from paritywatch.schema import Output
from paritywatch.store import Store, long_writes
from paritywatch.store.tables import Base, Deployment, Job, Kind, Owned

R = TypeVar("R", bound=Owned)
T = TypeVar("T", bound=Output)

# One report can be megabytes, so a page of jobs ends early at about this size.
_PAGE_BYTES = 8 * 2**20
# The header of a Zstandard frame is no longer than this.
_HEADER_BYTES = 18


def find(
    session: Session, table: type[R], project_id: str, resource_id: str, kind: Kind | None = None
) -> R:
    """Return a project's resource, or raise `NotFoundError`. A job must be of the given `kind`."""
    noun = kind or table.noun()
    if resource_id.rpartition("_")[0] == noun and resource_id.isprintable():
        row = session.get(table, resource_id)
        if row is not None and row.project_id == project_id:
            return row
    raise NotFoundError(f"There is no {noun} {resource_id!r}.")


def get(
    store: Store, table: type[R], project_id: str, resource_id: str, kind: Kind | None = None
) -> R:
    """Return what `find` returns, read outside any transaction."""
    with store.autocommit_session() as session:
        return find(session, table, project_id, resource_id, kind)


def lock(session: Session, table: type[R], resource_id: str | None) -> R | None:
    """Return the row as it is now, if there is one, and lock it until the transaction ends.

    A write that changes nothing locks on SQLite too, which has no FOR UPDATE. To avoid deadlocks,
    lock a job before its parts, a deployment before its schedules, and a webhook before changing
    its deliveries.
    """
    if resource_id is None:
        return None
    touch = update(table).where(table.id == resource_id).values(created_at=table.created_at)
    row = session.scalar(touch.returning(table), execution_options={"populate_existing": True})
    if isinstance(row, Deployment):
        long_writes.refuse_if_busy(session, row.long_write)
    return row


def lock_existing(session: Session, table: type[R], resource_id: str) -> R:
    """Lock a row that was found earlier, or raise `NotFoundError` if it has been deleted since."""
    if (row := lock(session, table, resource_id)) is None:
        raise NotFoundError(f"{table.noun().capitalize()} {resource_id} has been deleted.")
    return row


def show(reply: type[T], row: Base, **fields: object) -> T:
    """Build a reply from `fields`, and take each of its other fields from the row's column."""
    columns = {name: getattr(row, name) for name in reply.model_fields if name not in fields}
    return reply.model_validate(columns | fields)


def count(session: Session, *conditions: ColumnElement[bool]) -> int:
    """Return the number of rows that meet all the conditions."""
    return session.execute(select(func.count()).where(*conditions)).scalar_one()


def equal_to(table: type[Base], **filters: object) -> list[ColumnElement[bool]]:
    """Return a condition that each column equals its filter, leaving out the empty filters."""
    return [getattr(table, name) == value for name, value in filters.items() if value]


def page(
    session: Session,
    table: type[R],
    project_id: str,
    *conditions: ColumnElement[bool],
    cursor: str | None,
    limit: int,
    with_results: bool = True,
) -> tuple[Sequence[R], str | None]:
    """Return one page of rows, newest first, and the cursor to the next page if there is one."""
    query = select(table).where(table.project_id == project_id, *conditions)
    if cursor:
        query = query.where(table.id < cursor)
    query = query.order_by(table.id.desc())
    if issubclass(table, Job) and with_results:
        header = func.substr(Job.result, 1, _HEADER_BYTES, type_=LargeBinary)
        headers = session.scalars(query.with_only_columns(header).limit(limit))
        sizes = (zstandard.frame_content_size(each) if each else 0 for each in headers)
        limit = max(1, sum(total <= _PAGE_BYTES for total in accumulate(sizes)))
    elif issubclass(table, Job):
        query = query.options(defer(Job.result, raiseload=True))
    rows = session.scalars(query.limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None
