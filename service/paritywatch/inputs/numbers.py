"""This module reads columns of numbers: scores, weights and numeric features."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from paritywatch.arrays import Floats
from paritywatch.inputs.values import MISSING_WORDS, Value, match_key, spelling
from paritywatch.table import Table

_MISSING = f"(?i)^({'|'.join(MISSING_WORDS)})$"
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""1,234 is a little over one in Oslo, and over a thousand in London."""
_SPACED_THOUSANDS = r"^[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d*)?$"
_MARKED_THOUSANDS = {
    ",": r"^[-+]?[1-9]\d{0,2},\d{3}((,\d{3})+|(,\d{3})*\.\d+)$",
    ".": r"^[-+]?[1-9]\d{0,2}\.\d{3}((\.\d{3})+|(\.\d{3})*,\d+)$",
}


def read_numbers(table: Table, name: str, missing_values: Collection[Value] = ()) -> Floats:
    """Read a column's numbers, with NaN where a cell is empty or one of `missing_values`.

    Any other text is refused by row.
    """
    if not missing_values:
        return _read_numbers(table, name)
    missing = pl.Series(
        [key for v in missing_values for key in (spelling(v).lower(), match_key(v))]
    )
    cells = table.column(name)
    text = cells.cast(pl.String).str.strip_chars().str.replace_all(r"\s+", " ").str.to_lowercase()
    blanked = cells.clone().scatter(text.is_in(missing.to_list()).arg_true(), None)
    numbers = _read_numbers(replace(table, frame=blanked.to_frame()), name)
    # By value too, since a code of -99.9 may have been saved as -99,90.
    codes = missing.str.replace(r",(\d{1,2})$", ".${1}").cast(pl.Float64, strict=False)
    return np.where(np.isin(numbers, codes.to_numpy()), np.nan, numbers)


def read_against(
    table: Table, name: str, edges: Sequence[float], missing_values: Collection[Value] = ()
) -> Floats:
    """Read numbers that will be compared with `edges`.

    In single precision 0.7 is 0.69999999, which must still reach an edge of 0.7, as it would after
    a trip through CSV.
    """
    numbers = read_numbers(table, name, missing_values)
    if (dtype := table.coded(name).dtype) in (pl.Float32, pl.Float16):
        singles = pl.Series(edges, dtype=pl.Float64).cast(dtype)
        for edge, single in zip(edges, singles, strict=True):
            numbers = np.where(numbers == single, edge, numbers)
    return numbers


def _read_numbers(table: Table, name: str) -> Floats:
    column = table.column(name)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        numbers = column.cast(pl.Float64)
    else:
        numbers = column.cast(pl.String).cast(pl.Float64, strict=False)
        if numbers.null_count() > column.null_count() or table.decimal_mark != ".":
            numbers = _parse(table, name, filled_text(column))
    problem = "which is not a finite number. Correct the cell, or leave it empty."
    table.refuse_cells(name, numbers.is_infinite(), problem)
    return numbers.to_numpy()


def are_probabilities(scores: Floats) -> bool:
    """Tell whether all scores lie between 0 and 1. A missing one does not count."""
    return not (np.nanmin(scores, initial=0) < 0 or np.nanmax(scores, initial=1) > 1)


def filled_text(column: pl.Series) -> pl.Series:
    """Return trimmed text, with null where a cell is empty or says that its value is missing."""
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text.str.contains(_MISSING).fill_null(False), None)


def decimal_marks(text: pl.Series) -> set[str]:
    """Return the marks that some cell uses in a way that can only be decimal, as in 0,5."""
    plain = text.filter(~text.str.contains(_AMBIGUOUS))
    return {mark for mark in ".," if plain.str.contains(rf"^[-+]?\d*[{mark}]\d+([eE].+)?$").any()}


def _parse(table: Table, name: str, text: pl.Series) -> pl.Series:
    text = text.str.replace("−", "-", literal=True)
    text = _without(text, r"[\s'’]", text.str.contains(_SPACED_THOUSANDS))
    decimal, thousands = decimal_marks(text), set()
    for mark, pattern in _MARKED_THOUSANDS.items():
        if (grouped := text.str.contains(pattern)).any():
            thousands.add(mark)
            decimal |= {".", ","} - {mark}
            text = _without(text, f"[{mark}]", grouped)
    decimal = decimal or {table.decimal_mark}

    ambiguous = text.str.contains(_AMBIGUOUS)
    for mark in ".,":
        cells = ambiguous & text.str.contains(mark, literal=True)
        if mark in thousands - decimal:
            text = _without(text, f"[{mark}]", cells)
        elif decimal != {mark}:
            problem = (
                f"where {mark!r} could mark decimals or thousands. Write thousands without a "
                "mark, or give decimals a fourth digit."
            )
            table.refuse_cells(name, cells, problem)

    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    problem = "which is not a number. Write digits alone, like 0.73, or leave the cell empty."
    table.refuse_cells(name, numbers.is_null() & text.is_not_null(), problem)
    return numbers


def _without(text: pl.Series, pattern: str, cells: pl.Series) -> pl.Series:
    return text.str.replace_all(pattern, "").zip_with(cells, text) if cells.any() else text
