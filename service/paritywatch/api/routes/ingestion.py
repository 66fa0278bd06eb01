"""The routes that send a deployment its predictions and outcomes, as JSON or as a file."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller, Principal
from paritywatch.api.admission import admission_of
from paritywatch.api.request_limits import GuardedRoute, resource_router
from paritywatch.api.routes.deployments import Found
from paritywatch.api.rows import Rows
from paritywatch.api.uploads import FILE_BODY, Encoding, Sheet, received
from paritywatch.monitoring.batches import outcome_columns, prediction_columns
from paritywatch.monitoring.overview import Receipt
from paritywatch.monitoring.spec import Name
from paritywatch.readers import read_table
from paritywatch.schema import example
from paritywatch.store import deployments
from paritywatch.store.deployments import ingestion
from paritywatch.table import Table, Wanted


class _BatchRoute(GuardedRoute):
    not_json = f"{GuardedRoute.not_json} Send a file to this path with `/file` added."


router = resource_router("deployments", route_class=_BatchRoute)

_Version = Annotated[
    Name | None, Query(description="The model version of every row that has none of its own.")
]
_Shadow = Annotated[
    bool, Query(description="Whether these are a challenger's predictions, which nobody acted on.")
]


class PredictionBatch(Rows):
    """Predictions, each with the columns that the deployment's spec names. The label can wait."""

    model_config = example(
        records=[
            {"visit": 1, "time": "2030-01-31T09:30:00Z", "patient": 7, "sex": "male", "risk": 0.8}
        ],
        model_version="1.4.0",
    )

    model_version: Name | None = None
    """The model version of every record that has none of its own."""
    shadow: bool = False
    """Whether these are a challenger's predictions, which nobody acted on. Only an audit of their
    `model_version` includes them."""


class OutcomeBatch(Rows):
    """True outcomes, each with the deployment's `id` and `label` columns."""

    model_config = example(records=[{"visit": 1, "ill": 1}])


@router.post("/{id}/predictions")
def add_predictions(deployment: Found, body: PredictionBatch, caller: Caller) -> Receipt:
    """Store a batch, whole or not at all. It is safe to send again: each id counts once."""
    spec = deployments.spec_of(deployment)
    table = body.table(caller, lambda header: prediction_columns(spec, header))
    return ingestion.add_predictions(
        caller.store, deployment, table, body.model_version, shadow=body.shadow
    )


@router.post("/{id}/outcomes")
def add_outcomes(deployment: Found, body: OutcomeBatch, caller: Caller) -> Receipt:
    """Store or correct true outcomes. Each joins the prediction with its id, whichever is first."""
    spec = deployments.spec_of(deployment)
    table = body.table(caller, lambda header: outcome_columns(spec, header))
    return ingestion.add_outcomes(caller.store, deployment, table)


@router.post("/{id}/predictions/file", openapi_extra=FILE_BODY)
async def add_predictions_file(
    request: Request,
    deployment: Found,
    caller: Caller,
    model_version: _Version = None,
    shadow: _Shadow = False,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> Receipt:
    """Store a batch of predictions from a file of up to 64 MiB, with its bytes as the body.

    It can be CSV, Parquet, Arrow or any other table that a dataset can be. The file is not kept.
    """

    def add(table: Table) -> Receipt:
        return ingestion.add_predictions(
            caller.store, deployment, table, model_version, shadow=shadow
        )

    columns = partial(prediction_columns, deployments.spec_of(deployment))
    return await _add_file(request, caller, columns, add, encoding, sheet)


@router.post("/{id}/outcomes/file", openapi_extra=FILE_BODY)
async def add_outcomes_file(
    request: Request,
    deployment: Found,
    caller: Caller,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> Receipt:
    """Store or correct true outcomes from a file of up to 64 MiB, with its bytes as the body."""
    add = partial(ingestion.add_outcomes, caller.store, deployment)
    columns = partial(outcome_columns, deployments.spec_of(deployment))
    return await _add_file(request, caller, columns, add, encoding, sheet)


async def _add_file(
    request: Request,
    caller: Principal,
    columns: Wanted,
    add: Callable[[Table], Receipt],
    encoding: str,
    sheet: str | None,
) -> Receipt:
    admission = admission_of(request)
    read = partial(read_table, encoding=encoding, sheet=sheet, limits=caller.limits)
    async with received(request, caller, read_at_once=True) as upload:
        await admission.admit_reading(caller)
        table = Table.of(await run_in_threadpool(read, upload.path), columns)
    await admission.admit_write(caller, request.path_params["id"])
    await admission.admit_cells(caller, table.rows * len(table.columns))
    await admission.admit_work(caller)
    return await run_in_threadpool(add, table)
