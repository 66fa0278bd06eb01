"""The key of each blob. A blob is kept only while every job named in its key exists."""

import re

from paritywatch.store.tables import Job, TrainedModel

SCRATCH = "scratch"


def scratch(job_id: str, name: str = "") -> str:
    """Return the key of a temporary blob, such as an upload, that is deleted when its job ends."""
    return f"{job_id}/{SCRATCH}/{name}".rstrip("/")


def table(dataset_id: str) -> str:
    """Return the key of a dataset's table."""
    return f"{dataset_id}/table.parquet"


def sequences(dataset_id: str) -> str:
    """Return the key of a dataset's sequences."""
    return f"{dataset_id}/sequences.bin"


def derived_rows(job: Job) -> str:
    """Return the prefix of rows that a job derived from a dataset. Deleting either removes them."""
    return f"{job.dataset_id}/{job.id}"


def predictions(study: Job) -> str:
    """Return the key of a study's held-out predictions."""
    # An attempt that lost its lease may still write, but never over the one that was kept.
    return f"{derived_rows(study)}/predictions-{study.attempt}.parquet"


def weights(model: TrainedModel) -> str:
    """Return the key of a trained model's file."""
    return f"{model.job_id}/{model.id}.safetensors"


def owners(key: str) -> list[str]:
    """Return the ids of the jobs that a key names."""
    return [folder for folder in key.split("/")[:-1] if folder != SCRATCH]


def is_ours(key: str) -> bool:
    """Return whether paritywatch wrote a key, since the folder or bucket may hold other files."""
    return re.match(r"[a-z]+_[0-9a-f]{26}/", key) is not None
