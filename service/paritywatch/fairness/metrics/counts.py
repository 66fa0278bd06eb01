"""The confusion table, from which every rate follows."""

from typing import NamedTuple, Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, cross_tabulate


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
        """Count the `cells_of` some rows for each of `size` units, such as groups or subjects."""
        return cls(*cross_tabulate(cells, units, (CELLS, size), weights))

    def total(self, cells: tuple[str, ...]) -> Floats:
        """Sum the named cells."""
        first, *others = [getattr(self, cell) for cell in cells]
        return np.asarray(sum(others, first), dtype=np.float64)


CELLS = len(Counts._fields)


def cells_of(labels: Codes | None, decisions: Codes | Mask) -> Codes:
    """Return each row's position in `Counts`, from its label (1, 0 or -1) and binary decision."""
    cells = decisions.astype(np.int8)
    return cells if labels is None else cells + 2 * (labels.astype(np.int8, copy=False) + 1)
