"""Where a request's rows come from: inline records, or a dataset."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import WithJsonSchema, model_validator

from paritywatch.api.access import Admitted
from paritywatch.schema import Input
from paritywatch.store import datasets
from paritywatch.table import Table, Wanted, resolve_column

# Up to this many of a dataset's cells are checked inside the request that submits a job.
CHECKED_AT_SUBMIT_CELLS = 3_000_000

# The table checks each record and names a bad one's row, so pydantic need not copy them all.
_Record = Annotated[Any, WithJsonSchema({"type": "object", "additionalProperties": True})]


class Rows(Input):
    records: list[_Record] | None = None
    """The rows themselves, each an object of column names and plain values."""
    dataset_id: str | None = None
    """An uploaded dataset, in place of `records`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.records is None) == (self.dataset_id is None):
            raise ValueError("send either `records` or `dataset_id`")
        return self

    def table(self, caller: Admitted, columns: Wanted) -> Table:
        if self.dataset_id is None:
            return Table.from_records(self.records or [], caller.store.settings.limits)
        dataset = datasets.find_ready(caller.store, caller.project_id, self.dataset_id)
        rows, limits = (dataset.result or {})["rows"], caller.store.settings.limits
        limits.enforce("batch_rows", rows, "The dataset has {} rows", "Send them in parts.")
        return datasets.load(caller.store, dataset, columns)


def check_dataset(
    caller: Admitted,
    dataset_id: str,
    columns: Wanted,
    check: Callable[[Table], object],
) -> None:
    """Refuse now what would fail as a job. Of a very large dataset, only the header is checked."""
    dataset = datasets.find_ready(caller.store, caller.project_id, dataset_id)
    header = datasets.header(dataset)
    wanted = (columns(header) if callable(columns) else columns) or header
    found = [resolve_column(column, header) for column in wanted]
    if len(found) * (dataset.result or {})["rows"] <= CHECKED_AT_SUBMIT_CELLS:
        check(datasets.load(caller.store, dataset, columns))
