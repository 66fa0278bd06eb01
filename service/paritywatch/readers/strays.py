"""Rows that look like data and are not: a repeated header, totals, a note under the table.

Each is refused and none is dropped, since a wrong guess either way would change a rate unseen.
"""

import math
import re

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.table import Table

NUMBER = r"^[-+−]?[\d\s.,'’]*\d([eE][-+]?\d+)?\s*%?$"
_TOTAL = r"(grand |sub-?)?totals?|totalt|totale|totaal|sum|suma|summa|summe|somme|gesamt"
_SUMMARY = r"mean|average|count|(total|overall|all)( \w+)?"
_LEADING_COLUMNS = 3
_SUSPECTS = 1_000
_SLICE_ROWS = 2**18


def refuse_stray_rows(table: Table, named: list[str]) -> None:
    """`named` leaves out the columns that have no name in the file."""
    if (row := _repeated_header(list(map(table.frame.get_column, named)))) is not None:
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
    """The names again, in any order: joined files may not share theirs."""
    keys = sorted(column_key(column.name) for column in columns)
    names = pl.Series([column.name.lower() for column in columns]).implode()
    is_name = pl.first().cast(pl.String).str.to_lowercase().is_in(names)
    rows = _rows_where(columns[0].to_frame("cell"), is_name)
    for column in columns[1:_LEADING_COLUMNS]:
        rows = rows.filter(column[rows].to_frame("cell").select(is_name).to_series())
    # Data can repeat its own column's name, as 'smoker' does, so all names must be there.
    if len(rows):
        cells = zip(*(column[rows[:_SUSPECTS]] for column in columns), strict=True)
        for row, spelled in zip(rows, cells, strict=False):
            if sorted(column_key(cell or "") for cell in spelled) == keys:
                return int(row)
    return None


def _totals(frame: pl.DataFrame) -> int | None:
    """A word that begins rows of other shapes too, like a 'total' knee replacement, is data."""
    last = frame.height - 1
    first_cell = pl.coalesce(pl.nth(range(min(frame.width, _LEADING_COLUMNS))).cast(pl.String))
    rows = _rows_where(frame, first_cell.str.contains(_label(_TOTAL)))
    if len(rows) == 1 and rows[0] == last:
        return last
    if len(rows) and _only_figures(frame[rows], with_gaps=len(rows) > 1):
        return int(rows[0])
    return last if _ends_in_summary(frame) else None


def _label(words: str) -> str:
    return rf"(?i)^({words})\s*(\(.*\))?:?$"


def _ends_in_summary(frame: pl.DataFrame) -> bool:
    """Numbers beside a word like 'mean' that no other row has, or unlabeled sums of those above."""
    cells = {index: cell for index, cell in enumerate(frame.row(-1)) if cell is not None}
    words = [index for index, cell in cells.items() if not re.match(NUMBER, cell)]
    if len(words) > 1:
        return False
    for index in words:
        label = _label(f"{_TOTAL}|{_SUMMARY}" if index == min(cells) else _TOTAL)
        if re.match(label, cells[index]) and (frame.to_series(index) == cells[index]).sum() == 1:
            return True
    return 0 not in cells and any(_ends_in_sum(frame.to_series(index)) for index in cells)


def _only_figures(rows: pl.DataFrame, with_gaps: bool) -> bool:
    """Whether each row holds one word, and otherwise numbers."""
    words = pl.sum_horizontal(~pl.all().cast(pl.String).str.contains(NUMBER)) <= 1
    gaps = pl.any_horizontal(pl.all().is_null()) if with_gaps else True
    return bool(rows.select((words & gaps).all()).item())


def _ends_in_sum(column: pl.Series) -> bool:
    numbers = column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    above, total = numbers.head(-1), numbers[-1]
    return bool(total and (above != 0).sum() > 2 and math.isclose(above.sum(), total, rel_tol=1e-4))


def _ends_in_note(table: Table) -> bool:
    filled = [cell for cell in table.frame.row(-1) if cell is not None]
    if len(filled) > 1 or table.frame.width < 3 or table.rows < 2 or table.lines is None:
        return False
    return bool(" " in filled[0] or table.lines[-1] - table.lines[-2] > 1)


def _rows_where(frame: pl.DataFrame, condition: pl.Expr) -> pl.Series:
    """In slices, so that a coded column is never spelled out whole."""
    marks = [part.select(condition).to_series() for part in frame.iter_slices(_SLICE_ROWS)]
    return pl.concat(marks).arg_true()
