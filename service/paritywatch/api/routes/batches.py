"""The routes under `/v1/batches`."""

from functools import partial
from typing import Annotated

from paritywatch.api.access import Caller, by_id
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.monitoring.overview import Batch
from paritywatch.store import resources, tables
from paritywatch.store.deployments import undo

router = resource_router("batches")

Found = Annotated[tables.Batch, by_id(tables.Batch)]


@router.get("")
def list_batches(listing: Listing, deployment_id: IdFilter = None) -> Page[Batch]:
    """List the batches that the project's deployments have stored, newest first."""
    return listing.page(tables.Batch, partial(resources.show, Batch), deployment_id=deployment_id)


@router.get("/{id}")
def get_batch(batch: Found) -> Batch:
    """Get what a batch held, and when it was stored."""
    return resources.show(Batch, batch)


@router.delete("/{id}", status_code=204)
def delete_batch(batch: Found, caller: Caller) -> None:
    """Undo it, with the groups, references, history and alerts that followed from it."""
    undo.undo(caller.store, batch)
