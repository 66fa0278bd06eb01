"""Datasets: an upload is read once, and kept as a table that later jobs open by column."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.errors import ConflictError, NotFoundError
from paritywatch.readers import holds_sequences, read_sequences, read_table, write_csv
from paritywatch.store import Store, blob_keys, resources
from paritywatch.store.jobs.messages import Stream, UploadRequest, UploadResult
from paritywatch.store.tables import Job
from paritywatch.table import Table, Wanted


def ingest(
    store: Store,
    dataset: Job,
    upload: Path,
    on_progress: Callable[[float], object] = lambda share: None,
) -> UploadResult:
    """Store what the upload holds, and return what becomes the dataset's result."""
    request, limits = UploadRequest.of(dataset), store.settings.limits
    encoding, streams = request.encoding, None
    if holds_sequences(upload, limits):
        with TemporaryDirectory(prefix="paritywatch-") as folder:
            table, sequences = read_sequences(
                upload, Path(folder), encoding=encoding, limits=limits, on_progress=on_progress
            )
            store.blobs.put(blob_keys.sequences(dataset.id), sequences.path)
        streams = [Stream(name=stream.name, width=stream.width) for stream in sequences.streams]
    else:
        table = read_table(upload, encoding=encoding, sheet=request.sheet, limits=limits)
    on_progress(1)
    put_table(store, blob_keys.table(dataset.id), table)
    kind = "sequences" if streams else "table"
    return UploadResult(kind=kind, rows=table.rows, columns=table.columns, streams=streams)


def header(dataset: Job) -> list[str]:
    """Return the column names of a dataset that has been read."""
    return UploadResult.of(dataset).columns


def stream_widths(dataset: Job) -> dict[str, int] | None:
    """Return the number of features in each stream, or None unless the dataset has sequences."""
    streams = UploadResult.of(dataset).streams
    return {stream.name: stream.width for stream in streams} if streams else None


def find_ready(store: Store, project_id: str, dataset_id: str) -> Job:
    """Return a project's dataset, or raise `ConflictError` if it has not been read successfully."""
    dataset = resources.get(store, Job, project_id, dataset_id, "dataset")
    if dataset.state != "succeeded":
        raise ConflictError(
            f"Dataset {dataset_id} has no rows to use: it is {dataset.state}. "
            f"GET /v1/datasets/{dataset_id}?wait=60 waits for it, or says why it failed."
        )
    return dataset


def load(store: Store, dataset: Job, columns: Wanted = None) -> Table:
    """Load the wanted columns of a dataset, or by default all of them."""
    with _stored_table(store, blob_keys.table(dataset.id)) as path:
        return Table.load(path, columns)


def put_table(store: Store, key: str, table: Table) -> None:
    """Store a table as a Parquet blob."""
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        path = Path(folder, "table.parquet")
        table.save(path)
        store.blobs.put(key, path)


def table_as_csv(store: Store, key: str) -> Iterator[bytes]:
    """Stream a stored table as CSV. A missing table is refused here, before a reply has begun."""

    def pieces() -> Iterator[bytes]:
        with _stored_table(store, key) as path:
            for index, piece in enumerate(Table.load_batches(path)):
                yield from write_csv(piece, with_header=index == 0)

    csv = pieces()
    return chain([next(csv)], csv)


@contextmanager
def _stored_table(store: Store, key: str) -> Iterator[Path]:
    try:
        with store.blobs.local(key) as path:
            yield path
    except FileNotFoundError:
        raise NotFoundError(
            "These rows are no longer stored. Deleting a dataset removes its rows, and all "
            "predictions for them."
        ) from None
