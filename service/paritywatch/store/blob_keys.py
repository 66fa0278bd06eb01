"""Where each blob lives. A blob is kept only while every job named in its key exists."""

import re

from paritywatch.store.tables import Job, TrainedModel

SCRATCH = "scratch"


def scratch(job_id: str, name: str = "") -> str:
    """What a job needs only until it ends: an upload, a part's result."""
    return f"{job_id}/{SCRATCH}/{name}".rstrip("/")


def table(dataset_id: str) -> str:
    return f"{dataset_id}/table.parquet"


def sequences(dataset_id: str) -> str:
    return f"{dataset_id}/sequences.bin"


def derived_rows(job: Job) -> str:
    """Rows that a job derived from a dataset lie under both, so deleting either removes them."""
    return f"{job.dataset_id}/{job.id}"


def predictions(study: Job) -> str:
    # An attempt that lost its lease may still write, but never over the one that was kept.
    return f"{derived_rows(study)}/predictions-{study.attempt}.parquet"


def weights(model: TrainedModel) -> str:
    return f"{model.job_id}/{model.id}.safetensors"


def owners(key: str) -> list[str]:
    return [folder for folder in key.split("/")[:-1] if folder != SCRATCH]


def is_ours(key: str) -> bool:
    """The folder or bucket may hold other people's files too."""
    return re.match(r"[a-z]+_[0-9a-f]{26}/", key) is not None
