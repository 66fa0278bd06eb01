"""Columns of numbers: scores, weights and numeric features."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.table import Table


def read_numbers(table: Table, name: str) -> NDArray[np.float64]:
    """The column's numbers, NaN where a cell is missing. Any other text is refused by row."""
    return table.column(name).cast(pl.Float64).to_numpy()
