"""Datasets: an upload is read once, and kept as a table that later jobs open by column."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from paritywatch.errors import ConflictError, NotFoundError
from paritywatch.readers import read_table
from paritywatch.store import Store, blob_keys, resources
from paritywatch.store.tables import Job
from paritywatch.table import Table


def ingest(store: Store, dataset: Job, upload: Path) -> dict[str, Any]:
    """Store the upload's table, and return what becomes the dataset's result."""
    table = read_table(
        upload,
        encoding=dataset.request["encoding"],
        sheet=dataset.request["sheet"],
        limits=store.settings.limits,
    )
    put_table(store, blob_keys.table(dataset.id), table)
    return {"kind": "table", "rows": table.rows, "columns": table.columns}


def find_ready(store: Store, project_id: str, dataset_id: str) -> Job:
    with store.db() as session:
        dataset = resources.find(session, Job, project_id, dataset_id, "dataset")
    if dataset.state != "succeeded":
        raise ConflictError(
            f"Dataset {dataset_id} has no rows to use: it is {dataset.state}. "
            f"GET /v1/datasets/{dataset_id}?wait=60 waits for it, or says why it failed."
        )
    return dataset


def load(store: Store, dataset: Job, columns: Collection[str] | None = None) -> Table:
    return get_table(store, blob_keys.table(dataset.id), columns)


def put_table(store: Store, key: str, table: Table) -> None:
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        path = Path(folder, "table.parquet")
        table.save(path)
        store.blobs.put(key, path)


def get_table(store: Store, key: str, columns: Collection[str] | None = None) -> Table:
    try:
        with store.blobs.local(key) as path:
            return Table.load(path, columns)
    except FileNotFoundError:
        raise NotFoundError(
            "These rows are no longer stored. Deleting a dataset removes its rows, and all "
            "predictions for them."
        ) from None
