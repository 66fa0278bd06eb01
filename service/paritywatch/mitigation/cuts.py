"""Every way to cut one group's scores in two, with the counts that follow. Searches read these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paritywatch.fairness.counts import Codes, Counts, Floats, cells_of

# Among equally accurate cuts, the one that changes the fewest decisions wins.
COST_OF_CHANGE = 1e-8


@dataclass(frozen=True)
class Cuts:
    """Cut `i` selects the rows that score `scores[i]` or more. The last cut selects nobody."""

    scores: Floats
    """The group's distinct scores, rising."""
    counts: Counts
    """One entry for each cut."""
    threshold: float
    """The model's own."""

    @property
    def has_both_labels(self) -> bool:
        return bool(self.counts.tp[0] > 0 and self.counts.fp[0] > 0)

    @cached_property
    def merit(self) -> Floats:
        """What a search maximizes, summed over groups: the rows that are decided correctly."""
        selected = self.counts.total(("tp", "fp", "unlabeled_selected"))
        changed = np.abs(selected - selected[self.at(self.threshold)])
        merit: Floats = self.counts.total(("tp", "tn")) - COST_OF_CHANGE * changed
        return merit

    def at(self, thresholds: Floats | float) -> NDArray[np.intp]:
        """The cut that each threshold makes."""
        return np.asarray(np.searchsorted(self.scores, thresholds))

    def counts_at(self, cuts: NDArray[np.intp]) -> Counts:
        return Counts(*(cell[cuts] for cell in self.counts))

    def threshold_for(self, cut: int) -> float:
        """A threshold that makes this cut: the model's own, or else midway between two scores."""
        if cut == self.at(self.threshold):
            return self.threshold
        below, above = self.scores[max(cut - 1, 0)], self.scores[cut]
        middle = below / 2 + above / 2
        return float(middle if middle > below else above)


def cut_scores(
    scores: NDArray[np.floating],
    labels: Codes | None,
    codes: Codes,
    groups: int,
    *,
    weights: Floats | None = None,
    threshold: float = 0.5,
) -> list[Cuts]:
    """The cuts of each group code. A label of -1 is missing; a code of -1 is in no group."""
    cells = cells_of(labels, np.ones(len(scores), dtype=np.bool_))
    cuts = []
    for group in range(groups):
        rows = np.flatnonzero(codes == group)
        distinct, ranks = np.unique(scores[rows].astype(np.float64), return_inverse=True)
        tied = Counts.of(
            cells[rows], ranks, len(distinct), None if weights is None else weights[rows]
        )
        counts = Counts(*_split(tied.unlabeled_selected), *_split(tied.fp), *_split(tied.tp))
        cuts.append(Cuts(distinct, counts, threshold))
    return cuts


def _split(rows: Floats) -> tuple[Floats, Floats]:
    """The rows below each cut, and those from it up. Two sums, so that both ends are exactly 0."""
    below, above = np.zeros((2, len(rows) + 1))
    np.cumsum(rows, out=below[1:])
    np.cumsum(rows[::-1], out=above[1:])
    return below, above[::-1]
