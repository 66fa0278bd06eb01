"""Reading resources. Every query names a project, so another's id is simply not found."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

from sqlalchemy import ColumnElement, Text, cast, func, select
from sqlalchemy.orm import Session

from paritywatch.errors import NotFoundError
from paritywatch.store.tables import Job, Owned

R = TypeVar("R", bound=Owned)

# One report can be megabytes, so a page of jobs ends early at about this size.
_PAGE_BYTES = 8 * 2**20


def find(session: Session, table: type[R], project_id: str, resource_id: str, noun: str) -> R:
    """Ids start with their noun, which keeps apart the kinds that share a table."""
    if resource_id.rpartition("_")[0] == noun and resource_id.isprintable():
        row = session.get(table, resource_id)
        if row is not None and row.project_id == project_id:
            return row
    raise NotFoundError(f"There is no {noun} {resource_id!r}.")


def page(
    session: Session,
    table: type[R],
    project_id: str,
    *conditions: ColumnElement[bool],
    cursor: str | None,
    limit: int,
) -> tuple[Sequence[R], str | None]:
    """Newest first, with the cursor to the next page if there is one."""
    query = select(table).where(table.project_id == project_id, *conditions)
    if cursor:
        query = query.where(table.id < cursor)
    query = query.order_by(table.id.desc())
    if issubclass(table, Job):
        size = func.coalesce(func.length(cast(Job.result, Text)), 0)
        totals = accumulate(session.scalars(query.with_only_columns(size).limit(limit)))
        limit = max(1, sum(total <= _PAGE_BYTES for total in totals))
    rows = session.scalars(query.limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None
