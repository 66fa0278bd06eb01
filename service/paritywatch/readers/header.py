"""Which of a sheet's or a text file's first rows names the columns."""

import re
from collections import Counter
from collections.abc import Sequence

from paritywatch.errors import InputError

SAMPLE_ROWS = 100
NUMBER = r"^[-+−]?[\d\s.,'’]*\d([eE][-+]?\d+)?\s*%?$"
_NUMBER = re.compile(NUMBER)

Cells = Sequence[str]
"""A row's trimmed cells, '' where one is empty."""


def usual_width(rows: Sequence[Cells]) -> int:
    """The number of cells in the rows that hold most of the data."""
    held: Counter[int] = Counter()
    for row in rows:
        held[len(row)] += _filled(row)
    return max(held, key=held.__getitem__)


def find_header(rows: Sequence[Cells]) -> int:
    """The header's index among rows that are not empty. Rows above it are a title.

    A title fills fewer cells than the table under it.
    """
    width = usual_width(rows)
    most = max(_filled(row) for row in rows if len(row) == width)
    full = next(i for i, row in enumerate(rows) if _filled(row) + _lacks_corner(row, most) >= most)
    if not any(map(_NUMBER.match, rows[full])):
        return full
    # The header has numbers for names, or the first full row is data under a header with gaps.
    for index, row in enumerate(rows[: full + 1]):
        if 2 * _filled(row) > most and not _only_numbers(row):
            return index
    return 0


def column_names(header: Cells, place: str) -> list[str]:
    """Up to the last name. A column before it that has none is named for its position."""
    if _only_numbers(header):
        raise InputError(
            f"The table starts with numbers at {place}. Add a row above it that names the columns."
        )
    last = max(index for index, name in enumerate(header) if name)
    names = [name or unnamed(index) for index, name in enumerate(header[: last + 1])]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two columns are named {name[:60]!r} at {place}. Rename one.")
    return names


def unnamed(index: int) -> str:
    return f"column {index + 1}"


def _filled(row: Cells) -> int:
    return len(row) - row.count("")


def _lacks_corner(row: Cells, most: int) -> bool:
    """pandas and R leave the name of their index empty."""
    return not row[0] and all(row[1:most])


def _only_numbers(row: Cells) -> bool:
    return all(_NUMBER.match(cell) for cell in row if cell)
