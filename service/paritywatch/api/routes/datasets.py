"""The routes under `/v1/datasets`."""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller
from paritywatch.api.admission import admission_of
from paritywatch.api.downloads import CSV, csv_download
from paritywatch.api.envelope import Envelope
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.submission import Submission, job_responses
from paritywatch.errors import InputError
from paritywatch.store import blob_keys, datasets, jobs
from paritywatch.store.jobs.messages import Stream, UploadRequest, UploadResult
from paritywatch.store.tables import Job

# Up to this size a file is read inside its request, so that a fault in it is a 422 at once.
READ_AT_ONCE_BYTES = 64 * 2**20
_WRITE_BYTES = 2**20
_NO_CONTROLS = r"^[^\x00-\x1f]*$"

# Generated clients can only send bytes under this media type. Any is accepted.
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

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


@router.post(
    "",
    **job_responses(Dataset),
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def create_dataset(
    request: Request,
    caller: Caller,
    submission: Submission,
    name: Annotated[
        str | None,
        Query(max_length=200, pattern=_NO_CONTROLS, description="A name for your own use."),
    ] = None,
    encoding: Annotated[
        str, Query(pattern=r"^[ -~]{1,40}$", description="The encoding of a text file.")
    ] = "utf-8",
    sheet: Annotated[
        str | None,
        Query(max_length=200, pattern=_NO_CONTROLS, description="The sheet of a workbook to read."),
    ] = None,
) -> Dataset:
    """Upload a file, with its bytes as the body.

    It can be CSV, TSV, xlsx, Parquet, JSON records, JSON Lines, one of those packed with gzip or
    zip, the Depresjon or Psykose archive, or an archive of sequences in D-Vlog's layout.
    """
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("Send the file itself, not a form: curl --data-binary @FILE")
    store, admission = caller.store, admission_of(request)
    await caller.held.aclose()  # Receiving can take hours, and needs no thread of its own.
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        upload = Path(folder, "upload")
        # It is closed before it is read, since Windows cannot open an open temporary file again.
        with upload.open("wb") as file:
            sha256, size = await _receive(request, file), file.tell()
        read_now = size <= READ_AT_ONCE_BYTES and await admission.admit_reading(caller)
        await admission.admit_work(caller)
        asked = {"name": name, "encoding": encoding, "sheet": sheet, "sha256": sha256}

        def start(job: Job) -> None:
            job.request = UploadRequest(**asked, size=size).stored()
            if read_now:
                result = datasets.ingest(store, job, upload)
                with store.db.begin() as session:
                    jobs.record(session, job, result.stored())
            else:
                store.blobs.put(blob_keys.scratch(job.id, "upload"), upload)
                jobs.submit(store, job)

        return Dataset.of(await submission.run("dataset", start, json.dumps(asked).encode()))


async def _receive(request: Request, file: IO[bytes]) -> str:
    """Copy the body to a file and hash it, off the event loop."""
    digest, pending = hashlib.sha256(), bytearray()

    def flush() -> None:
        digest.update(pending)
        file.write(pending)
        file.flush()
        pending.clear()

    async for chunk in request.stream():
        pending += chunk
        if len(pending) >= _WRITE_BYTES:
            await run_in_threadpool(flush)
    await run_in_threadpool(flush)
    return digest.hexdigest()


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
