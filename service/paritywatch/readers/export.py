"""This module writes a table as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterator

import polars as pl

from paritywatch.table import Table

_BATCH_CELLS = 2**18
_NUMBER = r"^[-+]?([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"
# A spreadsheet that splits on semicolons or tabs starts a cell there, whatever the quotes say.
_FORMULA = r'((?:^|[;\t\r\n])[\s"]*)([-=+@－＝＋＠])'


def write_csv(table: Table, *, with_header: bool = True) -> Iterator[bytes]:
    """Yield a table as chunks of CSV in UTF-8.

    Text that would start a formula in a spreadsheet gets an apostrophe. Numbers never do.

    Args:
        table: The table to write.
        with_header: Whether to start with the columns' names.

    Example:
        >>> table = Table.of({"note": ["=1+1", "-2"]})
        >>> b"".join(write_csv(table)).decode().splitlines()
        ['note', "'=1+1", '-2']
    """
    if with_header:
        yield _encode(pl.DataFrame({str(n): [name] for n, name in enumerate(table.columns)}))
    for rows in table.frame.iter_slices(_BATCH_CELLS // table.frame.width + 1):
        yield _encode(rows)


def _encode(rows: pl.DataFrame) -> bytes:
    text = pl.col(pl.String)
    guarded = text.str.replace_all(_FORMULA, "${1}'${2}")
    rows = rows.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    rows = rows.with_columns(pl.when(text.str.contains(_NUMBER)).then(text).otherwise(guarded))
    return rows.write_csv(include_header=False).encode()
