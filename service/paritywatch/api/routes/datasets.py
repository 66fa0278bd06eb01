"""The routes under `/v1/datasets`."""

import json
from typing import Annotated, Literal

from fastapi import Query, Request, Response

from paritywatch.api.access import Caller
from paritywatch.api.admission import admission_of
from paritywatch.api.downloads import CSV, csv_download
from paritywatch.api.envelope import Envelope
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.submission import Submission, job_responses
from paritywatch.api.uploads import (
    FILE_BODY,
    NO_CONTROLS,
    Encoding,
    Sheet,
    received,
)
from paritywatch.limits import READ_AT_ONCE_BYTES
from paritywatch.store import blob_keys, datasets, jobs
from paritywatch.store.jobs.messages import Stream, UploadRequest, UploadResult
from paritywatch.store.tables import Job

router = resource_router("datasets")


class Dataset(Envelope):
    """An uploaded file, read into rows."""

    name: str | None
    """The name that was given with the upload."""
    sha256: str
    """The SHA-256 hash of the uploaded bytes."""
    size: int
    """The file's size in bytes."""
    kind: Literal["table", "sequences"] | None
    """What the file holds. Like `rows` and `columns`, it is null until the file has been read."""
    rows: int | None
    """The number of rows or, for sequences, of samples."""
    columns: list[str] | None
    """The names of the columns. For sequences, they are those of the labels table."""
    streams: list[Stream] | None
    """The streams of a dataset of sequences. It is null for a table."""

    request_type = UploadRequest
    result_type = UploadResult


@router.post("", **job_responses(Dataset), openapi_extra=FILE_BODY)
async def create_dataset(
    request: Request,
    caller: Caller,
    submission: Submission,
    name: Annotated[
        str | None,
        Query(max_length=200, pattern=NO_CONTROLS, description="A name for your own use."),
    ] = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> Dataset:
    """Upload a file, with its bytes as the body.

    It can be CSV, TSV, xlsx, Parquet, Arrow, JSON records, JSON Lines, one of those packed with
    gzip or zip, the Depresjon or Psykose archive, or an archive of sequences in D-Vlog's layout.
    """
    store, admission = caller.store, admission_of(request)
    async with received(request, caller) as upload:
        read_now = upload.size <= READ_AT_ONCE_BYTES and await admission.may_read_now(caller)
        await admission.admit_work(caller)
        asked = {"name": name, "encoding": encoding, "sheet": sheet, "sha256": upload.sha256}

        def start(job: Job) -> None:
            job.request = UploadRequest(**asked, size=upload.size).stored()
            if read_now:
                result = datasets.ingest(store, job, upload.path)
                with store.db.begin() as session:
                    jobs.record(session, job, result.stored())
            else:
                store.blobs.put(blob_keys.scratch(job.id, "upload"), upload.path)
                jobs.submit(store, job)

        return await submission.run("dataset", Dataset, start, json.dumps(asked).encode())


@router.get("/{id}/table", **CSV)
def get_dataset_table(id: str, caller: Caller) -> Response:
    """Download the rows as they were read, in CSV."""
    dataset = datasets.find_ready(caller.store, caller.project_id, id)
    csv = datasets.table_as_csv(caller.store, blob_keys.table(dataset.id))
    return csv_download(csv, f"{dataset.id}.csv")


add_job_routes(
    router,
    "dataset",
    Dataset,
    "Remove its rows, and studies' predictions for them. Reports stay, with the file's hash.",
)
