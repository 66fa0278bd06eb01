"""This module converts in-memory data to polars columns, without changing any cell's meaning."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, cast

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.limits import Limits

Locate = Callable[[int], str]

_SCALARS = (str, int, float, Decimal, date, time, timedelta)
_EXACT_IN_A_FLOAT = 2**53
_PANDAS_RANGE_TYPES = ("interval", "period")
"""These pandas types, as in (30, 50] and 2024Q1, are read as the text that they print."""


def column_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def columns_of(data: Any) -> dict[str, Any]:
    """Return a table's columns by their trimmed names, each still in its own library's type."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        pairs = list(data.to_dict().items())
    elif hasattr(data, "column_names"):
        pairs = list(zip(data.column_names, data.columns, strict=True))
    elif hasattr(data, "items"):
        pairs = list(data.items())
    else:
        raise InputError(
            f"A {type(data).__name__} is not a table. Give a pandas, polars or Arrow table, or a "
            "dict of columns."
        )
    columns = {}
    for label, cells in pairs:
        name = _name(label)
        if name in columns:
            raise InputError(f"Two columns are named {name!r}. Rename one.")
        columns[name] = cells
    return columns


def series_of(name: str, cells: Any) -> pl.Series:
    """Convert a list, or a NumPy, pandas, polars or Arrow column, with null for NaN."""
    if isinstance(cells, str | bytes | Mapping) or not isinstance(cells, Sized):
        raise InputError(f"Column {name!r} must be a list with one cell for each row.")
    if hasattr(cells, "isna"):
        return _from_pandas(name, cells)
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf":
        return _normalize(pl.Series(name, cells))
    if isinstance(cells, pl.Series):
        return _normalize(cells.alias(name))
    if hasattr(cells, "to_pylist"):
        return _normalize(pl.Series(name, cast("Any", cells)))
    return _from_objects(name, list(cells), _row)  # type: ignore[call-overload]


def frame_of_records(
    records: Sequence[Mapping[str, object]], limits: Limits, locate: Locate | None = None
) -> pl.DataFrame:
    """Convert records to a frame, merging keys that differ only in letter case or spaces."""
    locate = locate or _row
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        row = next(row for row, record in enumerate(records) if not isinstance(record, Mapping))
        raise InputError(f'The record at {locate(row)} must be an object, like {{"label": 1}}.')
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.enforce_shape(len(records), len(keys))
    cells = len(records) * len(keys)
    limits.enforce("record_cells", cells, "The records have {} cells", "Upload them as CSV.")
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for key in keys:
        spellings[column_key(str(key))].append(key)
    columns = [
        _from_objects(_name(alike[0]), _cells(records, alike, locate), locate)
        for alike in spellings.values()
    ]
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=len(records))


def is_coded(column: pl.Series) -> bool:
    """Tell whether a column is dictionary-encoded. `==` would miss private categories."""
    return isinstance(column.dtype, pl.Categorical | pl.Enum)


def refuse_nul(column: pl.Series, locate: Locate) -> None:
    """Refuse a NUL character, since Postgres cannot hold one and any cell may reach a report."""
    if column.dtype == pl.String or is_coded(column):
        found = column.cast(pl.String).str.contains("\0", literal=True)
        if found.any():
            raise InputError(
                f"Column {column.name!r} holds a NUL character at {locate(found.arg_true()[0])}. "
                "Remove it."
            )


def cell_text(cell: object) -> str | None:
    """Return a typed cell as a text file would spell it."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0")


def _row(index: int) -> str:
    return f"row {index + 1}"


def _name(label: object) -> str:
    name = str(label).strip()
    if "\0" in name or name.encode(errors="replace").decode() != name:
        raise InputError(f"The column name {name[:60]!r} holds a character that is not text.")
    if name.startswith("^") and name.endswith("$"):
        raise InputError(f"The column name {name[:60]!r} would be read as a pattern. Rename it.")
    return name


def _cells(records: Sequence[Mapping[str, object]], keys: list[str], locate: Locate) -> list[Any]:
    """Return the cells under any of one column's spellings."""
    if len(keys) == 1:
        return [record.get(keys[0]) for record in records]
    cells = []
    for row, record in enumerate(records):
        present = [key for key in keys if key in record]
        if len(present) > 1:
            raise InputError(
                f"The record at {locate(row)} has both {present[0]!r} and {present[1]!r}. Letter "
                "case and spaces do not tell keys apart, so rename one."
            )
        cells.append(record[present[0]] if present else None)
    return cells


def _normalize(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object:
        return _from_objects(column.name, column.to_list(), _row)
    if column.dtype == pl.Null:
        return column.cast(pl.String)
    return column.fill_nan(None) if column.dtype.is_float() else column


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype.name.startswith(_PANDAS_RANGE_TYPES):
        column = column.astype("category")
    if column.dtype.name == "category":
        coded = getattr(column, "array", column)
        ranges = coded.categories.dtype.name.startswith(_PANDAS_RANGE_TYPES)
        values = series_of(name, coded.categories.map(str) if ranges else coded.categories)
        codes = pl.Series(coded.codes)
        return values.gather(codes.set(codes < 0, None))
    if column.dtype.name != "object":
        # Some types convert only through pyarrow, which pandas does not require.
        with suppress(ImportError, TypeError, ValueError, pl.exceptions.PolarsError):
            return _normalize(pl.Series(name, column))
    return _from_objects(name, column.to_numpy(dtype=object, na_value=None).tolist(), _row)


def _from_objects(name: str, cells: list[Any], locate: Locate) -> pl.Series:
    types = _types(cells)
    if np.float32 in types and all(
        type(c) is np.float32 or _python_scalar(c) is None for c in cells
    ):
        return pl.Series(name, list(map(_python_scalar, cells)), pl.Float32)
    if not (types <= {str} or types <= {int, float} or types == {bool}):
        cells = [_python_scalar(cell) for cell in cells]
        types = _types(cells)
    if not all(issubclass(kind, _SCALARS) for kind in types):
        row = next(
            i for i, cell in enumerate(cells) if not isinstance(cell, (*_SCALARS, type(None)))
        )
        raise InputError(
            f"Column {name!r} holds a list or an object at {locate(row)}. Give each record one "
            "word, number or date for each column, and nothing nested."
        )
    if types and (dtype := _shared_type(types, cells)):
        return _normalize(pl.Series(name, cells, dtype))
    texts = cells if types <= {str} else [cell_text(_python_scalar(cell)) for cell in cells]
    try:
        column = pl.Series(name, texts, pl.String)
    except (UnicodeError, TypeError):
        raise InputError(f"Column {name!r} holds half of a surrogate pair. Remove it.") from None
    refuse_nul(column, locate)
    return column


def _types(cells: Iterable[object]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _python_scalar(cell: Any) -> Any:
    """Return Python's scalar for NumPy's, and None for NaN and for pandas' missing values."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    if isinstance(cell, np.float32):
        cell = float(str(cell))  # Widened bit for bit, 0.7 would fall short of 0.7.
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell):
        return None
    return cell


def _shared_type(types: set[type], cells: list[Any]) -> type[pl.DataType] | None:
    """Return the type that holds every cell exactly. There is none for a long id beside a float."""
    if types <= {int, float}:
        bound = 2**63 if types == {int} else _EXACT_IN_A_FLOAT
        whole = [cell for cell in cells if type(cell) is int] if int in types else []
        if -bound < min(whole, default=0) and max(whole, default=0) < bound:
            return pl.Int64 if types == {int} else pl.Float64
    if types == {datetime} and not any(cell and cell.tzinfo for cell in cells):
        return pl.Datetime
    return pl.Boolean if types == {bool} else pl.Date if types == {date} else None
