"""This module joins named columns into a frame, and sets aside those that cannot be read.

Such a column stays in the frame with empty cells. Its reason is raised only if a spec uses it.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.series import Conflict, Locate, row_number, series_of

Unreadable = Mapping[str, str]
"""Each column that cannot be read has a message here, which says why."""
Column = pl.Series | InputError
"""A column is its cells, or the reason why they cannot be read."""

_WIDE_CARET = "\N{FULLWIDTH CIRCUMFLEX ACCENT}"


def column_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def column_name(label: object) -> str:
    """Return a label as trimmed text that Postgres can hold and polars takes for no pattern."""
    name = str(label).strip().encode(errors="replace").decode().replace("\0", "?")
    return _WIDE_CARET + name[1:] if name.startswith("^") and name.endswith("$") else name


def columns_of(data: Any) -> list[tuple[str, Any]]:
    """Return a table's names and columns, each column still in its own library's type."""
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
    return [(column_name(label), cells) for label, cells in pairs]


def index_of(data: Any) -> list[tuple[str, Any]]:
    """Return the levels of a pandas index that have a name."""
    names = enumerate(getattr(getattr(data, "index", None), "names", ()))
    return [(column_name(n), data.index.get_level_values(i)) for i, n in names if n is not None]


def refuse_unaligned(columns: Sequence[tuple[str, Any]]) -> None:
    """Refuse pandas columns whose indexes differ, since rows are paired by position."""
    indexes = [(name, cells.index) for name, cells in columns if hasattr(cells, "iloc")]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"The indexes of columns {indexes[0][0]!r} and {name!r} differ, so their rows may "
                "not be the same people's. To pair rows by index, pass `pd.DataFrame(columns)`. To "
                "pair them by position, pass each column's `.to_numpy()`."
            )


def attempt(convert: Callable[..., pl.Series], *arguments: Any) -> Column:
    """Convert a column, or return the error that refuses it."""
    try:
        return convert(*arguments)
    except InputError as error:
        return error


def assemble(
    named: Iterable[tuple[str, Column]], locate: Locate = row_number, rows: int = 0
) -> tuple[pl.DataFrame, Unreadable]:
    """Join columns into a frame. Copies of a column count once.

    `rows` is the frame's height if no column can be read.
    """
    columns: dict[str, Column] = {}
    first = None
    for name, cells in named:
        if isinstance(cells, pl.Series):
            cells = cells.alias(name)
            first = cells if first is None else first
            _refuse_other_length(cells, first)
        columns[name] = _one_of_two(columns[name], cells, locate) if name in columns else cells
        if name.startswith(_WIDE_CARET) and name.endswith("$"):
            shown = f"^{name[1:60]}"
            columns[name] = InputError(f"The name {shown!r} would be read as a pattern. Rename it.")
    rows = rows if first is None else len(first)
    unreadable = {name: str(c) for name, c in columns.items() if isinstance(c, InputError)}
    kept = [c if isinstance(c, pl.Series) else no_cells(name, rows) for name, c in columns.items()]
    return pl.DataFrame(kept) if kept else pl.DataFrame(height=rows), unreadable


def no_cells(name: str, rows: int) -> pl.Series:
    """Return an empty column, in the type that takes least memory."""
    return pl.Series(name, dtype=pl.Boolean).clear(rows)


def frame_of_records(
    records: Sequence[Mapping[str, object]], limits: Limits, locate: Locate = row_number
) -> tuple[pl.DataFrame, Unreadable]:
    """Convert records to a frame, merging keys that differ only in letter case or spaces."""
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
    named = ((column_name(alike[0]), _cells(records, alike)) for alike in spellings.values())
    columns = ((name, attempt(series_of, name, each, locate)) for name, each in named)
    return assemble(columns, locate, len(records))


def record_of(pairs: Sequence[tuple[str, object]]) -> dict[str, object]:
    """Make a record of keys and values. A key with different values holds a `Conflict`."""
    record = dict(pairs)
    if len(record) < len(pairs):
        record |= {key: Conflict() for key, value in pairs if value != record[key]}
    return record


def _cells(records: Sequence[Mapping[str, object]], keys: list[str]) -> list[Any]:
    """Return the cells under any of one column's spellings."""
    if len(keys) == 1:
        return [record.get(keys[0]) for record in records]
    given = ([record[key] for key in keys if key in record] for record in records)
    return [Conflict() if len(set(map(repr, v))) > 1 else next(iter(v), None) for v in given]


def _refuse_other_length(cells: pl.Series, first: pl.Series) -> None:
    if len(cells) != len(first):
        raise InputError(
            f"Column {cells.name!r} has {len(cells):,} cells, and {first.name!r} has "
            f"{len(first):,}. Give every column a cell for each row."
        )


def _one_of_two(first: Column, second: Column, locate: Locate) -> Column:
    """Return the cells of two columns with one name, if they are the same in both."""
    if isinstance(first, InputError) or isinstance(second, InputError):
        return first if isinstance(first, InputError) else second
    numeric = first.dtype.is_numeric() and second.dtype.is_numeric()
    differs = first.ne_missing(second) if numeric else _as_text(first).ne_missing(_as_text(second))
    if not differs.any():
        return first
    return InputError(
        f"Two columns are named {first.name[:60]!r}, and they differ at "
        f"{locate(differs.arg_true()[0])}. Rename one, or remove it."
    )


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
