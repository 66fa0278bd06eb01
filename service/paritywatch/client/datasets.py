"""This module uploads files and tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

from paritywatch.client.jobs import Jobs
from paritywatch.client.replies import Dataset, read_reply
from paritywatch.client.resources import Ref, Resources, is_id, path_of
from paritywatch.errors import InputError
from paritywatch.library.files import existing_file

if TYPE_CHECKING:
    from paritywatch.table import Table, Wanted

_NAME_LENGTH = 200


def uploaded_id(table: object) -> str | None:
    """Return the id of the dataset that is passed as a table, or None for rows or a file."""
    if isinstance(table, Dataset):
        return table.id
    named = isinstance(table, str | Path) and is_id(str(table), ["dataset"])
    return str(table) if named and not Path(str(table)).exists() else None


def rows_to_send(table: object, columns: "Wanted") -> "Table":
    """Take the wanted columns of a table in memory."""
    from paritywatch.table import Table

    rows = Table.of(table, columns)
    if rows.decimal_mark != ".":
        raise InputError(
            "This table's numbers may have decimal commas, which only its file shows. Pass the "
            "file's path in its place."
        )
    return rows


def without_unnamed_ids(rows: "Table", named: Iterable[str]) -> "Table":
    """Replace with numbers the ids in columns that a job reads only to warn that they repeat."""
    import polars as pl

    from paritywatch.frames import column_key
    from paritywatch.inputs.roles import suggests_subject

    kept = set(map(column_key, named))
    ids = [name for name in rows.columns if suggests_subject(name) and column_key(name) not in kept]
    readable = pl.selectors.by_name(ids) - pl.selectors.object()
    return replace(rows, frame=rows.frame.with_columns(readable.rank("dense")))


class Datasets(Resources[Dataset]):
    """The uploaded tables. Deleting one keeps the reports on it."""

    _kind, _model = "dataset", Dataset

    def upload(
        self,
        table: object,
        *,
        columns: "Wanted" = None,
        name: str | None = None,
        encoding: str = "utf-8",
        sheet: str | None = None,
        progress: bool = False,
    ) -> Dataset:
        """Upload a table or a file, and return its dataset once the service has read it.

        Args:
            table: A pandas, polars or Arrow table, a dict of columns, a list of records, or the
                path of a file or of a folder of Parquet files.
            columns: The columns to send of a table in memory. A file is always sent whole.
            name: A name for your own use. By default, a file's own.
            encoding: The encoding of a text file.
            sheet: The sheet to read from a workbook.
            progress: Whether to show a progress bar while a large file is read.
        """
        if name is None and isinstance(table, str | PathLike):
            name = Path(table).name[:_NAME_LENGTH]
        with as_file(table, columns) as file:
            query = {"name": name, "encoding": encoding, "sheet": sheet}
            reply = self._transport.call("POST", "/v1/datasets", file, query=query)
        job = Jobs(self._transport).wait(read_reply(Dataset, reply), progress=progress)
        return read_reply(Dataset, job.reply)

    @contextmanager
    def temporary(
        self, table: object, *, encoding: str = "utf-8", sheet: str | None = None
    ) -> Iterator[str]:
        """Give the id of an upload that is deleted after the block. A dataset's own id is kept."""
        if existing := uploaded_id(table):
            yield existing
            return
        dataset = self.upload(table, encoding=encoding, sheet=sheet)
        try:
            yield dataset.id
        finally:
            self.delete(dataset)

    def list(self) -> Iterator[Dataset]:
        """Yield the datasets, newest first."""
        return self._list()

    def write_csv(self, id: Ref, file: IO[bytes]) -> None:
        """Write a dataset's rows, as the service read them, to a binary file."""
        with self._transport.download(f"{path_of(id, 'dataset')}/table") as chunks:
            file.writelines(chunks)


@contextmanager
def as_file(table: object, columns: "Wanted") -> Iterator[Path]:
    """Give a file's own path, or that of a Parquet copy of a table, which keeps its types."""
    if isinstance(table, str | PathLike):
        if (path := existing_file(table, or_folder=True)).is_file():
            yield path
            return
        from paritywatch.limit_settings import LimitSettings
        from paritywatch.readers import read_table

        table = read_table(path, limits=LimitSettings.read().limits)
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        path = Path(folder, "table.parquet")
        replace(rows_to_send(table, columns), lines=None).save(path)
        yield path
