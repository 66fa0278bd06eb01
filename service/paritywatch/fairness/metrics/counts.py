"""The confusion table, from which every rate follows."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.inputs.values import Codes, code_type

Floats = NDArray[np.float64]
Amounts = Floats | Codes
"""Numbers to be summed. Where there is one for each row, whole ones stay in a narrow type."""


class Counts(NamedTuple):
    """Rows, or their summed weights, in each cell. The arrays may have any shapes that broadcast.

    `np.array(counts)` stacks the cells on a first axis, and `Counts(*stacked)` undoes that.
    """

    unlabeled_rejected: Floats
    unlabeled_selected: Floats
    tn: Floats
    fp: Floats
    fn: Floats
    tp: Floats

    @classmethod
    def of(cls, cells: Codes, units: Codes, size: int, weights: Floats | None = None) -> Self:
        """Count the `cells_of` some rows for each of `size` units, such as groups or subjects.

        A row whose unit is -1 is counted nowhere.
        """
        keys = cells.astype(code_type(len(cls._fields) * (size + 1)))
        keys *= size + 1
        keys += units
        keys += 1
        sums = np.bincount(keys, weights, minlength=len(cls._fields) * (size + 1))
        return cls(*sums.astype(np.float64, copy=False).reshape(-1, size + 1)[:, 1:])

    def total(self, cells: tuple[str, ...]) -> Floats:
        first, *others = [getattr(self, cell) for cell in cells]
        return np.asarray(sum(others, first), dtype=np.float64)


def cells_of(labels: Codes | None, decisions: Codes | NDArray[np.bool_]) -> Codes:
    """Each row's position in `Counts`, from labels of 1, 0 or -1 (missing) and binary decisions."""
    cells = decisions.astype(np.int8)
    return cells if labels is None else cells + 2 * (labels.astype(np.int8, copy=False) + 1)
