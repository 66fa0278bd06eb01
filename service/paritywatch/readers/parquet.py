"""This module reads a Parquet file, or a folder of them. Columns keep their types."""

from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.arrow_columns import Named, checked_batches
from paritywatch.readers.folders import folder_parts, partition_of
from paritywatch.readers.subprocess_reader import BATCH_CELLS, DecodeRequest, read_in_subprocess
from paritywatch.series import is_nested, nested_error
from paritywatch.table import Table, unreadable_in


def read_parquet(path: Path, limits: Limits) -> Table:
    """Read a Parquet file or a folder of them, decoding it in a child process."""
    request = DecodeRequest(kind="Parquet file", limits=limits)
    return read_in_subprocess(parquet_batches, path, request)


def parquet_batches(path: Path, request: DecodeRequest) -> Iterator[Table]:
    """Yield the rows in checked batches. This runs in the child process."""
    return checked_batches(_with_partitions(path, request.limits), request.limits)


def _with_partitions(path: Path, limits: Limits) -> Iterator[tuple[int, Named]]:
    files = folder_parts(path, limits) if path.is_dir() else [path]
    types = _shared_types(files, limits)
    for file in files:
        partition = partition_of(file.relative_to(path))
        for rows, cells in _stored_batches(file, types):
            yield rows, [*cells, *((name, [value] * rows) for name, value in partition.items())]


def _open(file: Path) -> Any:
    import pyarrow.parquet as pq

    # In nanoseconds, the INT96 times of Spark and Hive would wrap around in the year 2262.
    return pq.ParquetFile(file, coerce_int96_timestamp_unit="us", pre_buffer=False)


def _shared_types(files: list[Path], limits: Limits) -> dict[str, Any]:
    """Check the footers against the limits, and find a type for each column whose files differ."""
    rows = 0
    types: dict[str, dict[Any, None]] = {}
    for file in files:
        with _open(file) as stored:
            rows += stored.metadata.num_rows
            for field in {field.name: field for field in stored.schema_arrow}.values():
                types.setdefault(field.name, {})[field.type] = None
            limits.enforce_shape(rows, max(len(types), len(stored.schema_arrow)))
    return {name: _widest(name, list(kinds)) for name, kinds in types.items() if len(kinds) > 1}


def _widest(name: str, kinds: list[Any]) -> Any:
    """Return the type that holds all of these, as floats hold whole numbers, or else an error."""
    import pyarrow as pa

    schemas = [pa.schema({name: kind}) for kind in kinds]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return InputError(
            f"Column {name!r} has different types in the folder's files. Write them again with one."
        )


def _stored_batches(file: Path, types: dict[str, Any]) -> Iterator[tuple[int, Named]]:
    """Yield each batch's height and its Arrow columns. Those that are refused are never decoded."""
    with _open(file) as stored:
        schema, noted = stored.schema_arrow, unreadable_in(stored.metadata.metadata)
        refused = {
            field.name: nested_error(field.name) for field in schema if is_nested(field.type)
        }
        refused |= {name: kind for name, kind in types.items() if isinstance(kind, InputError)}
        refused |= {name: InputError(why) for name, why in noted.items()}
        types = _int96_instants(stored) | types
        names = list(dict.fromkeys(schema.names))
        wanted = [name for name in names if name not in refused]
        for batch in stored.iter_batches(BATCH_CELLS // max(len(schema), 1) + 1, columns=wanted):
            cells: Named = []
            for name in names:
                if name in refused:
                    cells.append((name, refused[name]))
                    continue
                copies = map(batch.column, batch.schema.get_all_field_indices(name))
                cells += [(name, _cast(column, types.get(name))) for column in copies]
            yield batch.num_rows, cells


def _int96_instants(stored: Any) -> dict[str, Any]:
    """Return a type in UTC for each INT96 column that its writer meant as instants.

    INT96 itself has no time zone. Spark always stores UTC in it, and pyarrow notes the zone of a
    column that had one. Without either sign, the times stay local.
    """
    import pyarrow as pa

    names = {column.path for column in stored.schema if column.physical_type == "INT96"}
    notes = stored.metadata.metadata or {}
    if names and not any(key.startswith(b"org.apache.spark.") for key in notes):
        written = notes.get(b"ARROW:schema")
        fields = pa.ipc.read_schema(pa.py_buffer(b64decode(written))) if written else []
        names &= {field.name for field in fields if getattr(field.type, "tz", None)}
    return dict.fromkeys(names, pa.timestamp("us", "UTC"))


def _cast(column: Any, kind: Any) -> Any:
    return column if kind is None else column.cast(kind)
