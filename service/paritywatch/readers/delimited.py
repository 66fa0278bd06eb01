"""CSV and its relatives."""

from typing import IO

import polars as pl

from paritywatch.limits import Limits
from paritywatch.readers.text import text_blocks
from paritywatch.table import Table


def read_delimited(file: IO[bytes], encoding: str, limits: Limits) -> Table:
    return Table(pl.read_csv(b"".join(text_blocks(file, encoding, limits)), infer_schema=False))
