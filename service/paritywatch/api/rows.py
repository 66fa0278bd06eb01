"""The source of a request's rows, which is inline records or a dataset."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import WithJsonSchema, model_validator

from paritywatch.api.access import Principal
from paritywatch.schema import Input
from paritywatch.store import datasets, jobs
from paritywatch.store.jobs.messages import UploadResult
from paritywatch.store.tables import Job
from paritywatch.table import Table, Wanted, resolve_column

# Up to this many of a dataset's cells are checked inside the request that submits a job.
CHECKED_AT_SUBMIT_CELLS = 3_000_000

# The table checks each record and names a bad one's row, so pydantic need not copy them all.
_Record = Annotated[Any, WithJsonSchema({"type": "object", "additionalProperties": True})]


class Rows(Input):
    """A request that carries its rows inline or names a dataset."""

    records: list[_Record] | None = None
    """The rows themselves, each an object of column names and plain values."""
    dataset_id: str | None = None
    """An uploaded dataset, in place of `records`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.records is None) == (self.dataset_id is None):
            raise ValueError("send either `records` or `dataset_id`")
        return self

    def table(self, caller: Principal, columns: Wanted) -> Table:
        """Return the inline records, or the wanted columns of the dataset, as a table."""
        if self.dataset_id is None:
            return Table.from_records(self.records or [], caller.limits)
        dataset = datasets.find_ready(caller.store, caller.project_id, self.dataset_id)
        rows = UploadResult.of(dataset).rows
        caller.limits.enforce("batch_rows", rows, "The dataset has {} rows", "Send them in parts.")
        return datasets.load(caller.store, dataset, columns)


def check_and_submit(
    caller: Principal, job: Job, columns: Wanted, check: Callable[[Table], object]
) -> None:
    """Queue a job, unless `check` refuses its dataset. Of a very large one, check the header."""
    dataset = datasets.find_ready(caller.store, caller.project_id, job.dataset_id or "")
    shape = UploadResult.of(dataset)
    wanted = (columns(shape.columns) if callable(columns) else columns) or shape.columns
    found = [resolve_column(column, shape.columns) for column in wanted]
    if len(found) * shape.rows <= CHECKED_AT_SUBMIT_CELLS:
        check(datasets.load(caller.store, dataset, columns))
    jobs.submit(caller.store, job)
