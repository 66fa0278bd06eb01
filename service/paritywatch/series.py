"""This module converts one column in memory to polars, without changing any cell's meaning."""

from collections.abc import Callable, Iterable, Mapping, Set, Sized
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError

Locate = Callable[[int], str]

_SCALARS = (str, int, float, Decimal, date, time, timedelta, UUID)
_EXACT_IN_A_FLOAT = 2**53
_PANDAS_RANGE_TYPES = ("interval", "period")
"""These pandas types, as in (30, 50] and 2024Q1, are read as the text that they print."""
_FLAT = "Give each row one word, number or date for each column, and nothing nested."
_POSITIVE_CLASS = (
    "If they are each class's probability, as `predict_proba` gives them, pass only the positive "
    "class's, as in `probabilities[:, 1]`."
)


class Conflict:
    """This is the cell of a key that one record gives twice, with different values."""


def row_number(index: int) -> str:
    """Say where a user finds the row at this index, in a table that has no lines."""
    return f"row {index + 1}"


def series_of(name: str, cells: Any, locate: Locate = row_number) -> pl.Series:
    """Convert a list, an array, a tensor, or a pandas, polars or Arrow column. NaN becomes null."""
    shape = tuple(cells.shape) if hasattr(cells, "shape") else None
    if (
        isinstance(cells, str | bytes | Mapping | Set)
        or not isinstance(cells, Sized)
        or shape == ()
    ):
        raise InputError(f"Column {name!r} must be a list with one cell for each row.")
    if shape is not None and len(shape) > 1:
        return series_of(name, _only_column(name, cells, shape), locate)
    if isinstance(cells, pl.Series):
        return _normalize(cells.alias(name), locate)
    if hasattr(cells, "isna"):
        return _from_pandas(name, cells, locate)
    if hasattr(cells, "to_pylist"):
        return _from_arrow(name, cells, locate)
    if isinstance(cells, np.ma.MaskedArray):
        masked = np.flatnonzero(np.ma.getmaskarray(cells))
        return series_of(name, cells.data, locate).clone().scatter(masked, None)
    values: Any = _as_array(cells) if hasattr(cells, "__array__") else cells
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return _normalize(pl.Series(name, values), locate)
    return _from_objects(name, list(values), locate)


def is_coded(column: pl.Series) -> bool:
    """Tell whether a column is dictionary-encoded. `==` would miss private categories."""
    return isinstance(column.dtype, pl.Categorical | pl.Enum)


def private_categorical() -> pl.Categorical:
    """Return a type with categories of its own. The default ones are shared across the process."""
    return pl.Categorical(pl.Categories.random())


def refuse_nul(column: pl.Series, locate: Locate) -> None:
    """Refuse a NUL character, since Postgres cannot hold one and any cell may reach a report."""
    if column.dtype == pl.String or is_coded(column):
        found = column.cast(pl.String).str.contains("\0", literal=True)
        if found.any():
            raise InputError(
                f"Column {column.name!r} holds a NUL character at {locate(found.arg_true()[0])}. "
                "Remove it."
            )


def is_nested(arrow_type: Any) -> bool:
    """Tell whether each value of an Arrow type has several parts."""
    import pyarrow as pa

    stored = getattr(arrow_type, "storage_type", arrow_type)
    return bool(pa.types.is_nested(stored) or pa.types.is_interval(stored))


def nested_error(name: str) -> InputError:
    """Return the error for a column whose type is a list or a record."""
    return InputError(f"Column {name!r} holds lists or objects. {_FLAT} {_POSITIVE_CLASS}")


def cell_text(cell: object) -> str | None:
    """Return a typed cell as a text file would spell it."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0")


def _only_column(name: str, matrix: Any, shape: tuple[int, ...]) -> Any:
    if shape[1:] != (1,):
        hint = _POSITIVE_CLASS if len(shape) == 2 else "Give it one cell for each row."
        raise InputError(
            f"Column {name!r} has the shape {shape}, with several values for each row. {hint}"
        )
    if hasattr(matrix, "iloc"):
        return matrix.iloc[:, 0]
    if hasattr(matrix, "column_names"):
        return matrix.column(0)
    return (np.asarray(matrix) if isinstance(matrix, np.matrix) else matrix)[:, 0]


def _as_array(cells: Any) -> NDArray[Any]:
    """Return an array's values. A torch tensor may be on a GPU, or part of a gradient's graph."""
    if not hasattr(cells, "detach"):
        return np.asarray(cells)
    tensor = cells.detach().cpu()
    if str(tensor.dtype) != "torch.bfloat16":
        return np.asarray(tensor.numpy())
    return _as_written(tensor.double().numpy(), lambda v: tensor.new_tensor(v).double().numpy())


def _as_written(numbers: NDArray[Any], narrow: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
    """Widen 16-bit floats to their shortest decimals. Bit for bit, 0.9 would fall short of 0.9."""
    values, positions = np.unique(numbers, return_inverse=True)
    shortest = values.astype(np.float64)
    for digits in range(5, 0, -1):
        rounded = np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
        with np.errstate(over="ignore"):
            shortest = np.where(narrow(rounded) == values, rounded, shortest)
    return np.asarray(shortest[positions])


def _normalize(column: pl.Series, locate: Locate) -> pl.Series:
    name = column.name
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype == pl.Object:
        return _from_objects(name, column.to_list(), locate)
    if isinstance(column.dtype, pl.Array) and column.dtype.shape == (1,):
        return _normalize(column.arr.first(), locate)
    if column.dtype.is_nested():
        raise nested_error(name)
    if column.dtype == pl.Float16:
        column = pl.Series(name, _as_written(column.to_numpy(), lambda v: v.astype(np.float16)))
    if column.dtype in (pl.Null, pl.Binary):
        try:
            return column.cast(pl.String)  # Older Parquet writers store text as bytes.
        except pl.exceptions.PolarsError:
            raise InputError(
                f"Column {name!r} holds bytes that are not text. Store text."
            ) from None
    return column.fill_nan(None) if column.dtype.is_float() else column


def _from_pandas(name: str, column: Any, locate: Locate) -> pl.Series:
    if hasattr(column, "levels"):  # Each cell of a MultiIndex is a tuple.
        raise nested_error(name)
    if column.dtype.name.startswith(_PANDAS_RANGE_TYPES):
        column = column.astype("category")
    if column.dtype.name == "category":
        coded = getattr(column, "array", column)
        ranges = coded.categories.dtype.name.startswith(_PANDAS_RANGE_TYPES)
        values = series_of(name, coded.categories.map(str) if ranges else coded.categories)
        codes = pl.Series(coded.codes)
        return values.gather(codes.set(codes < 0, None))
    if hasattr(column.dtype, "pyarrow_dtype") or getattr(column.dtype, "tz", None):
        import pyarrow as pa

        return _from_arrow(name, pa.array(column), locate)
    if column.dtype.name != "object":
        # polars knows most of pandas' types, but not such as sparse or complex numbers.
        with suppress(TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            return _normalize(pl.Series(name, column), locate)
    return _from_objects(name, column.to_numpy(dtype=object, na_value=None).tolist(), locate)


def _from_arrow(name: str, column: Any, locate: Locate) -> pl.Series:
    """Convert an Arrow column. polars panics on the types that are handled before it is asked."""
    import pyarrow as pa

    try:
        column.validate(full=True)  # Arrow's readers do not check that text is UTF-8.
    except pa.ArrowInvalid:
        raise InputError(
            f"Column {name!r} holds values that its type does not allow, such as text that is not "
            "UTF-8. Write it again."
        ) from None
    kind, extension = column.type, getattr(column.type, "extension_name", "")
    if pa.types.is_dictionary(kind) and not pa.types.is_string(kind.value_type):
        coded = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return _from_arrow(name, coded.dictionary, locate).gather(pl.Series(coded.indices))
    if extension.startswith("pandas."):
        return _from_pandas(name, column.to_pandas(), locate)
    if pa.types.is_timestamp(kind) and kind.tz:
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    elif (
        extension == "arrow.uuid"
        or pa.types.is_decimal256(kind)
        or pa.types.is_run_end_encoded(kind)
    ):
        return _from_objects(name, column.to_pylist(), locate)
    elif is_nested(kind):
        raise nested_error(name)
    return _normalize(pl.Series(name, column), locate)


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
        raise _not_a_value(name, cells[row], locate(row))
    if types and (dtype := _shared_type(types, cells)):
        return _normalize(pl.Series(name, cells, dtype), locate)
    texts = cells if types <= {str} else [cell_text(_python_scalar(cell)) for cell in cells]
    try:
        column = pl.Series(name, texts, pl.String)
    except (UnicodeError, TypeError):
        raise InputError(f"Column {name!r} holds half of a surrogate pair. Remove it.") from None
    refuse_nul(column, locate)
    return column


def _not_a_value(name: str, cell: Any, place: str) -> InputError:
    if isinstance(cell, Conflict):
        return InputError(
            f"The record at {place} has the key {name!r} twice, with different values. Letter case "
            "and spaces do not tell keys apart. Keep one, or rename the other."
        )
    values = cell.tolist() if isinstance(cell, np.ndarray) else cell
    is_pair = isinstance(values, list | tuple) and len(values) == 2
    hint = _POSITIVE_CLASS if is_pair and all(isinstance(v, Real) for v in values) else _FLAT
    return InputError(f"Column {name!r} holds a list or an object at {place}. {hint}")


def _types(cells: Iterable[object]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _python_scalar(cell: Any) -> Any:
    """Return Python's scalar for NumPy's or torch's, and None for any missing value."""
    if not isinstance(cell, np.generic) and getattr(cell, "shape", None) in ((), (1,)):
        cell = _as_array(cell).ravel()[0]
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    if isinstance(cell, np.float32 | np.float16):
        cell = float(str(cell))  # Widened bit for bit, 0.7 would fall short of 0.7.
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell):
        return None
    return str(cell) if type(cell).__name__ in ("Interval", "Period") else cell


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
