"""Rows that look like data and are not: a repeated header, totals, a note under the table.

Each is refused and none is dropped, since a wrong guess either way would change a rate unseen.
"""

import math

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.table import Table

NUMBER = r"^[-+−]?[\d\s.,'’]*\d([eE][-+]?\d+)?\s*%?$"
_TOTAL = r"(grand |sub-?)?totals?|totalt|totale|totaal|sum|suma|summa|summe|somme|gesamt"
_SUMMARY = r"mean|average|overall|all|count"
_LEADING_COLUMNS = 3
_SLICE_ROWS = 2**18


def refuse_stray_rows(table: Table, named: list[str]) -> None:
    """`named` leaves out the columns that have no name in the file."""
    if (row := _repeated_header(table.frame[named])) is not None:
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


def _repeated_header(frame: pl.DataFrame) -> int | None:
    """The names again, in any order: joined files may not share theirs."""
    names = list({name.lower() for name in frame.columns})
    is_name = [
        pl.nth(i).cast(pl.String).str.to_lowercase().is_in(names) for i in range(frame.width)
    ]
    suspects = _rows_where(frame, is_name[0])
    if suspects.is_empty():
        return None
    # Data can repeat its own column's name, as 'smoker' does, so all names must be there.
    keys = sorted(map(column_key, frame.columns))
    suspects = suspects.filter(frame[suspects].select(pl.all_horizontal(is_name)).to_series())
    for row in suspects.head(1_000):
        if sorted(map(column_key, frame.row(row))) == keys:
            return int(row)
    return None


def _totals(frame: pl.DataFrame) -> int | None:
    """A word that begins rows of other shapes too, like a 'total' knee replacement, is data."""
    last = frame.height - 1
    first_cell = pl.coalesce(pl.nth(range(min(frame.width, _LEADING_COLUMNS))).cast(pl.String))

    def starting_with(words: str, among: pl.DataFrame = frame) -> pl.Series:
        return _rows_where(among, first_cell.str.contains(rf"(?i)^({words})\s*(\(.*\))?:?$"))

    rows = starting_with(_TOTAL)
    if len(rows) == 1 and rows[0] == last:
        return last
    if len(rows) and _only_figures(frame[rows], with_gaps=len(rows) > 1):
        return int(rows[0])
    ending = frame.tail(1)
    if len(starting_with(_SUMMARY, ending)) and _only_figures(ending, with_gaps=False):
        return last if len(starting_with(_SUMMARY)) == 1 else None
    return last if _ends_in_sum(frame) else None


def _only_figures(rows: pl.DataFrame, with_gaps: bool) -> bool:
    """Whether each row holds one word, and otherwise numbers."""
    words = pl.sum_horizontal(~pl.all().cast(pl.String).str.contains(NUMBER)) <= 1
    gaps = pl.any_horizontal(pl.all().is_null()) if with_gaps else True
    return bool(rows.select((words & gaps).all()).item())


def _ends_in_sum(frame: pl.DataFrame) -> bool:
    """Totals without a word: an empty first cell, and a number that is the sum of those above."""
    if frame[-1, 0] is not None or not _only_figures(frame.tail(1), with_gaps=True):
        return False
    for column in frame:
        if column[-1] is not None:
            numbers = column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
            above, total = numbers.head(-1), numbers[-1]
            if total and (above != 0).sum() > 2 and math.isclose(above.sum(), total, rel_tol=1e-4):
                return True
    return False


def _ends_in_note(table: Table) -> bool:
    filled = [cell for cell in table.frame.row(-1) if cell is not None]
    if len(filled) > 1 or table.frame.width < 3 or table.rows < 2 or table.lines is None:
        return False
    return bool(" " in filled[0] or table.lines[-1] - table.lines[-2] > 1)


def _rows_where(frame: pl.DataFrame, condition: pl.Expr) -> pl.Series:
    """In slices, so that a coded column is never spelled out whole."""
    marks = [part.select(condition).to_series() for part in frame.iter_slices(_SLICE_ROWS)]
    return pl.concat(marks).arg_true()
