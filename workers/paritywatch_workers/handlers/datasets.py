"""Reading an upload that is too large to read inside its request."""

from paritywatch.store import blob_keys, datasets
from paritywatch_workers.attempts import Attempt


def read_dataset(attempt: Attempt) -> None:
    """Read the job's uploaded file, and store it as a dataset."""
    store, job = attempt.store, attempt.job
    with store.blobs.local(blob_keys.scratch(job.id, "upload")) as upload:
        result = datasets.ingest(store, job, upload, attempt.report_progress)
    attempt.succeed(result)
