"""The routes that are the same for every kind of job."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller
from paritywatch.api.downloads import PAGE, page
from paritywatch.api.envelope import Envelope, ViewQuery, Wait, find_succeeded, wait_for
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.monitoring.periods import Period
from paritywatch.rendering import render
from paritywatch.schema import Input, example
from paritywatch.store import jobs, resources
from paritywatch.store.tables import Job, Kind

_Form = Annotated[
    Literal["full", "committee", "ll144"],
    Query(
        description="`full` shows everything. An audit or a mitigation also has `committee`, two "
        "pages to sign, and an audit `ll144`, the tables of New York City's Local Law 144."
    ),
]


class JobChange(Input):
    """A change to a dataset or another job."""

    model_config = example(retention="P30D")

    retention: Period | None
    """How long after it ended it is kept. With null, the project's period holds."""


def add_job_routes(
    router: APIRouter,
    kind: Kind,
    envelope: type[Envelope],
    deletion: str,
    *,
    with_list: bool = True,
) -> None:
    """Add the routes that list, get, change, cancel, delete and show one kind of job.

    `deletion` tells users what is deleted with a job, and what stays.
    """
    if with_list:
        _add_list(router, kind, envelope)
    if "report" in envelope.model_fields:
        _add_page(router, kind, envelope)

    @router.get("/{id}", name=f"get_{kind}", response_model=envelope)
    async def get(id: str, caller: Caller, wait: Wait = 0, view: ViewQuery = "full") -> Envelope:
        """Get the job's status and progress, and its result once there is one."""
        job = await run_in_threadpool(caller.find, Job, id, kind)
        return await run_in_threadpool(envelope.of, await wait_for(caller, job, wait), view)

    @router.patch("/{id}", name=f"update_{kind}", response_model=envelope)
    def update(id: str, body: JobChange, caller: Caller) -> Envelope:
        """Change its retention period. When that ends, it is deleted as by `DELETE`."""
        found = caller.find(Job, id, kind)
        with caller.store.db.begin() as session:
            job = resources.lock_existing(session, Job, found.id)
            job.retention = body.retention
        return envelope.of(job)

    @router.post("/{id}/cancel", name=f"cancel_{kind}", response_model=envelope)
    def cancel(id: str, caller: Caller) -> Envelope:
        """Cancel the job. One that has already ended stays as it is."""
        jobs.stop(caller.store, caller.find(Job, id, kind).id)
        return envelope.of(caller.find(Job, id, kind))

    @router.delete("/{id}", name=f"delete_{kind}", status_code=204, description=deletion)
    def delete(id: str, caller: Caller) -> None:
        jobs.remove(caller.store, caller.find(Job, id, kind))


def _add_list(router: APIRouter, kind: Kind, envelope: type[Envelope]) -> None:
    plural = router.prefix.removeprefix("/v1/")

    def list_all(listing: Listing, view: ViewQuery = "full") -> Page[Envelope]:
        return listing.jobs(kind, envelope, view)

    def list_by_dataset(
        listing: Listing, dataset_id: IdFilter = None, view: ViewQuery = "full"
    ) -> Page[Envelope]:
        return listing.jobs(kind, envelope, view, dataset_id=dataset_id)

    router.get(
        "",
        name=f"list_{plural}",
        response_model=Page[envelope],  # type: ignore[valid-type]
        description=f"The project's {plural}, newest first.",
    )(list_by_dataset if "dataset_id" in envelope.model_fields else list_all)


def _add_page(router: APIRouter, kind: Kind, envelope: type[Envelope]) -> None:
    @router.get("/{id}/report.html", name=f"get_{kind}_page", **PAGE)
    def get_page(id: str, caller: Caller, form: _Form = "full") -> Response:
        """Get the report as one self-contained, printable page."""
        fields = dict(envelope.of(find_succeeded(caller, id, kind)))
        return page(render(fields["report"], form))
