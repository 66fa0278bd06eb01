"""Every way to cut one group's scores in two, with the counts that follow. Searches read these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Floats
from paritywatch.fairness.metrics.counts import Counts

# Among equally accurate cuts, the one that changes the fewest decisions wins.
COST_OF_CHANGE = 1e-8


@dataclass(frozen=True)
class ThresholdSweep:
    """Cut `i` selects the rows that score `scores[i]` or more. The last cut selects nobody."""

    scores: Floats
    """The group's distinct scores, rising."""
    counts: Counts
    """One entry for each cut."""
    threshold: float
    """The model's own."""
    rows: int

    @property
    def has_both_labels(self) -> bool:
        return bool(self.counts.tp[0] > 0 and self.counts.fp[0] > 0)

    @cached_property
    def own(self) -> Counts:
        """The counts at the model's own threshold."""
        return self.counts_at(self.at(self.threshold))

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


@dataclass(frozen=True)
class Ranking:
    """One group's rows in order of score. The cuts of any part of them need no further sorting."""

    rows: NDArray[np.intp]
    scores: Floats
    weights: Floats
    """Of each row as an unlabeled, a negative and a positive one, of which two are 0."""

    def cuts(self, threshold: float, kept: NDArray[np.bool_] | None = None) -> ThresholdSweep:
        """Of the rows that `kept` marks in the whole table, or of all."""
        places = np.arange(len(self.rows)) if kept is None else np.flatnonzero(kept[self.rows])
        scores = self.scores[places]
        starts = np.flatnonzero(np.diff(scores, prepend=-np.inf))
        edges = np.append(starts, len(scores))
        sides = (side[edges] for weights in self.weights for side in _split(weights[places]))
        return ThresholdSweep(scores[starts], Counts(*sides), threshold, len(scores))


def rank_scores(
    scores: NDArray[np.floating],
    labels: Codes | None,
    codes: Codes,
    groups: int,
    weights: Floats | None = None,
    others: Sequence[Codes] = (),
) -> list[Ranking]:
    """The ranking of each group code. A label of -1 is missing; a code of -1 is in no group.

    `others` are the rows' codes in any other groupings.
    """
    labels = np.full(len(scores), -1, np.int8) if labels is None else labels
    # Ties go by all else that an audit sees, so the order of the rows makes no difference.
    order = np.lexsort([*others, *([] if weights is None else [weights]), labels, scores, codes])
    starts = np.searchsorted(codes[order], np.arange(groups))

    def ranking(rows: NDArray[np.intp]) -> Ranking:
        kinds = labels[rows] == np.array([[-1], [0], [1]])
        weight = 1.0 if weights is None else weights[rows]
        return Ranking(rows, scores[rows].astype(np.float64), kinds * weight)

    return [ranking(rows) for rows in np.split(order, starts)[1:]]


def cut_scores(
    scores: NDArray[np.floating],
    labels: Codes | None,
    codes: Codes,
    groups: int,
    *,
    weights: Floats | None = None,
    threshold: float = 0.5,
) -> list[ThresholdSweep]:
    """The cuts of each group code, for a single fit on all rows."""
    return [r.cuts(threshold) for r in rank_scores(scores, labels, codes, groups, weights)]


def _split(rows: Floats) -> tuple[Floats, Floats]:
    """The rows below each cut, and those from it up. Two sums, so that both ends are exactly 0."""
    below, above = np.zeros((2, len(rows) + 1))
    np.cumsum(rows, out=below[1:])
    np.cumsum(rows[::-1], out=above[1:])
    return below, above[::-1]
