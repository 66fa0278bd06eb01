"""Cursor pagination of lists, newest first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Generic

from fastapi import Depends, Query
from pydantic import ConfigDict, Field
from sqlalchemy import ColumnElement

from paritywatch.api.access import Caller
from paritywatch.api.envelope import E, View
from paritywatch.schema import Output
from paritywatch.store import resources
from paritywatch.store.resources import R, T
from paritywatch.store.tables import Job, Kind

ID_PATTERN = r"^[a-z0-9_]{1,64}$"
IdFilter = Annotated[
    str | None, Query(pattern=ID_PATTERN, description="List only the items that belong to this id.")
]


class Page(Output, Generic[T]):
    """One page of a list."""

    # Pydantic would look for the docstrings of `Page[T]` in the source line that names it.
    model_config = ConfigDict(use_attribute_docstrings=False)

    data: list[T] = Field(description="The items, newest first.")
    next_cursor: str | None = Field(description="The next page's `cursor`. Null on the last.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        """Return the page's schema name in OpenAPI, such as `AuditPage`."""
        return f"{params[0].__name__}Page"


@dataclass
class _Listing:
    caller: Caller
    cursor: Annotated[
        str | None, Query(pattern=ID_PATTERN, description="`next_cursor` of the page before.")
    ] = None
    limit: Annotated[int, Query(ge=1, le=200, description="The maximum number of items.")] = 50

    def page(
        self,
        table: type[R],
        show: Callable[[R], T],
        *conditions: ColumnElement[bool],
        **equal: object,
    ) -> Page[T]:
        """Return a page of the rows that meet the conditions and match the filters in `equal`."""
        return self._page(table, show, [*conditions, *resources.equal_to(table, **equal)])

    def jobs(
        self,
        kind: Kind,
        envelope: type[E],
        view: View,
        *conditions: ColumnElement[bool],
        dataset_id: str | None = None,
    ) -> Page[E]:
        """Return a page of one kind of job. Results that the view leaves out are not even read."""
        where = [*conditions, *resources.equal_to(Job, kind=kind, dataset_id=dataset_id)]
        return self._page(Job, partial(envelope.of, view=view), where, view != "status")

    def _page(
        self,
        table: type[R],
        show: Callable[[R], T],
        where: list[ColumnElement[bool]],
        with_results: bool = True,
    ) -> Page[T]:
        with self.caller.store.db() as session:
            rows, cursor = resources.page(
                session,
                table,
                self.caller.project_id,
                *where,
                cursor=self.cursor,
                limit=self.limit,
                with_results=with_results,
            )
        return Page(data=[show(row) for row in rows], next_cursor=cursor)


Listing = Annotated[_Listing, Depends()]
