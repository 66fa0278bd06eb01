"""This module refuses rows that are not data, such as totals, and a header that is data.

None is dropped, since a wrong guess either way would silently change a rate.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.series import is_coded
from paritywatch.table import Table

NUMBER = r"^[-+−]?[\d\s.,'’]*\d([eE][-+]?\d+)?\s*%?$"
_TOTAL = r"(grand |sub-?)?totals?|totalt|totale|totaal|sum|suma|summa|summe|somme|gesamt"
_SUMMARY = r"mean|average|count|(total|overall|all)( \w+)?|std?\.? ?dev\.?|standard deviation"
_STATISTICS: dict[str, Callable[[pl.Series], Any]] = {
    r"s\.?d\.?|std": pl.Series.std,
    "median": pl.Series.median,
    r"min\.?|minimum": pl.Series.min,
    r"max\.?|maximum": pl.Series.max,
}
"""These words can also be data: SD is South Dakota, and Max is a name."""
_QUALTRICS = re.compile(r"""\{["']ImportId["']:""")
_FOOTER_ROWS = 8
_LEADING_COLUMNS = 3
_MAX_CANDIDATES = 1_000
_SLICE_ROWS = 2**18


def refuse_missing_header(header: Sequence[str], below: pl.DataFrame, place: str) -> None:
    """Refuse a header of numbers, or one whose every cell is like a cell under it."""
    others = [row for row in below.rows() if [c or "" for c in row] != list(header[: len(row)])]
    shapes = [{_shape(cell) for cell in column if cell} for column in zip(*others, strict=True)]
    named = [(position, _shape(name)) for position, name in enumerate(header) if name]
    if all(shape == "0" for _, shape in named):
        start = "starts with numbers"
    elif others and all(shape in (shapes[p] if p < len(shapes) else ()) for p, shape in named):
        start = "starts with a row of data"
    else:
        return
    raise InputError(
        f"The table {start} at {place}, and has no header. Add a row above it that names the "
        "columns."
    )


def _shape(cell: str) -> str:
    """Return a key that is equal for all numbers, and for ids or dates that differ in digits."""
    return "0" if re.match(NUMBER, cell) else re.sub(r"\d+", "0", cell)


def refuse_non_data_rows(table: Table, named: list[str]) -> None:
    """Refuse a repeated header, totals or a footnote. `named` lists the names in the header."""
    for early, cells in enumerate(table.frame.head(2).rows()):
        if all(cell is None or _QUALTRICS.match(cell) for cell in cells):
            raise InputError(
                f"The table has extra header rows down to {table.locate(early)}, as a survey "
                "export from Qualtrics does. Remove them, and keep only the columns' names."
            )
    columns = list(map(table.frame.get_column, dict.fromkeys(named)))
    if (row := _repeated_header(columns)) is not None:
        raise InputError(f"The header is repeated at {table.locate(row)}. Remove that row.")
    if (row := _totals(table.frame)) is not None:
        raise InputError(
            f"{table.locate(row).capitalize()} looks like totals, not like one case. Remove it, or "
            "if it is a case, give it another first cell."
        )
    if _ends_in_note(table):
        raise InputError(
            f"{table.locate(table.rows - 1).capitalize()} has one filled cell, and looks like a "
            "note under the table. Remove it, or fill in the row."
        )


def _repeated_header(columns: list[pl.Series]) -> int | None:
    """Find a row that repeats the names in any order, since joined files can order them apart."""
    keys = sorted(column_key(column.name) for column in columns)
    names = pl.Series([column.name.lower() for column in columns]).implode()

    def is_name(cells: pl.Series) -> pl.Series:
        return cells.str.to_lowercase().is_in(names)

    quickest, *others = sorted(columns[:_LEADING_COLUMNS], key=is_coded, reverse=True)
    rows = _tested(quickest, is_name).arg_true()
    for column in others:
        rows = rows.filter(is_name(column[rows].cast(pl.String)))
    # Data can repeat its own column's name, as 'smoker' does, so all names must be there.
    if len(rows):
        cells = zip(*(column[rows[:_MAX_CANDIDATES]] for column in columns), strict=True)
        for row, spelled in zip(rows, cells, strict=False):
            if sorted(column_key(cell or "") for cell in spelled) == keys:
                return int(row)
    return None


def _totals(frame: pl.DataFrame) -> int | None:
    """Find a row of totals. A word that also begins other rows, as in 'total' knee, is data."""
    last, rows = frame.height - 1, _starting_with(frame, _label(_TOTAL))
    if len(rows) == 1 and rows[0] == last:
        return last
    if len(rows) and _one_word_and_numbers(frame[rows], with_gaps=len(rows) > 1):
        return int(rows[0])
    return min((row for row in _footer(frame) if _is_summary(frame, row)), default=None)


def _starting_with(frame: pl.DataFrame, pattern: str) -> pl.Series:
    """Find the rows whose first filled cell is in a leading column, and matches the pattern."""
    leading = frame[:, :_LEADING_COLUMNS]
    each = (_tested(column, lambda cells: cells.str.contains(pattern)) for column in leading)
    matches = next(each)
    while matches.has_nulls() and (later := next(each, None)) is not None:
        matches = later.zip_with(matches.is_null(), matches)
    return matches.arg_true()


def _label(words: str) -> str:
    return rf"(?i)^({words})\s*(\(.*\))?:?$"


def _footer(frame: pl.DataFrame) -> Iterator[int]:
    """Yield the last rows, upward, while each holds numbers and a gap or a unique word."""
    for row in range(frame.height)[: -_FOOTER_ROWS - 1 : -1]:
        cells, words = _filled(frame, row)
        labeled = len(words) == 1 and _is_unique(frame.to_series(words[0]), row)
        if len(words) > 1 or not (labeled or len(cells) < frame.width):
            return
        yield row


def _filled(frame: pl.DataFrame, row: int) -> tuple[dict[int, str], list[int]]:
    """Return a row's cells by position, and the positions of those that are not numbers."""
    cells = {index: cell for index, cell in enumerate(frame.row(row)) if cell is not None}
    return cells, [index for index, cell in cells.items() if not re.match(NUMBER, cell)]


def _is_unique(column: pl.Series, row: int) -> bool:
    return _tested(column, lambda cells: cells == column[row]).sum() == 1


def _is_summary(frame: pl.DataFrame, row: int) -> bool:
    """Tell whether a row holds numbers beside a unique word like 'mean', or its columns' sums."""
    cells, words = _filled(frame, row)
    numeric = [frame.to_series(index).head(row + 1) for index in cells if index not in words]
    for index in words:
        column, leads = frame.to_series(index), index == min(cells)
        if not _is_unique(column, row):
            continue
        if re.match(_label(f"{_TOTAL}|{_SUMMARY}" if leads else _TOTAL), cells[index]):
            return True
        if leads and _is_summary_label(column.head(row + 1), numeric, len(cells) < frame.width):
            return True
    # Where many rows lack a first cell, only the last is worth a pass over every column.
    suspect = row == frame.height - 1 or frame.to_series(0).null_count() <= _FOOTER_ROWS
    return 0 not in cells and suspect and any(map(_ends_in_sum, numeric))


def _is_summary_label(labels: pl.Series, numeric: list[pl.Series], has_gaps: bool) -> bool:
    """Tell whether the rows above show that the last label names a statistic, and not a case."""
    label, above = labels[-1], labels.head(-1).tail(_MAX_CANDIDATES).cast(pl.String).drop_nulls()
    for words, statistic in _STATISTICS.items():
        if re.match(_label(words), label):
            among_ids = 2 * above.str.contains(r"\d").sum() > len(above)
            return among_ids or (has_gaps and any(_ends_in(statistic, each) for each in numeric))
    # 'p9' under 'p8' is a case, whatever it holds.
    is_next_id = re.sub(r"\d", "", label) in above.str.replace_all(r"\d", "")
    return has_gaps and not is_next_id and any(map(_ends_in_sum, numeric))


def _one_word_and_numbers(rows: pl.DataFrame, with_gaps: bool) -> bool:
    """Tell whether each row holds at most one word, and otherwise numbers."""
    words = pl.sum_horizontal(~pl.all().cast(pl.String).str.contains(NUMBER)) <= 1
    gaps = pl.any_horizontal(pl.all().is_null()) if with_gaps else True
    return bool(rows.select((words & gaps).all()).item())


def _numbers(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)


def _ends_in(statistic: Callable[[pl.Series], Any], column: pl.Series) -> bool:
    """Tell whether the last cell is that statistic of the others, to the digits written.

    An integer does not count, since it may well be the largest or the smallest by chance.
    """
    numbers, decimals = _numbers(column), re.search(r"[.,](\d+)$", column[-1])
    expected, written = statistic(numbers.head(-1)), numbers[-1]
    if decimals is None or expected is None or written is None:
        return False
    return math.isclose(expected, written, abs_tol=0.5 * 0.1 ** len(decimals[1]))


def _ends_in_sum(column: pl.Series) -> bool:
    numbers = _numbers(column)
    above, total = numbers.head(-1), numbers[-1]
    return bool(total and (above != 0).sum() > 2 and math.isclose(above.sum(), total, rel_tol=1e-4))


def _ends_in_note(table: Table) -> bool:
    filled = [cell for cell in table.frame.row(-1) if cell is not None]
    if len(filled) > 1 or table.frame.width < 3 or table.rows < 2 or table.lines is None:
        return False
    return bool(" " in filled[0] or table.lines[-1] - table.lines[-2] > 1)


def _tested(column: pl.Series, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Test each cell's text: once for each category, or else in slices, to copy little at once."""
    if isinstance(column.dtype, pl.Categorical):
        return test(column.dtype.categories.to_series()).gather(column.to_physical())
    starts = range(0, len(column), _SLICE_ROWS)
    return pl.concat(test(column.slice(start, _SLICE_ROWS)) for start in starts)
