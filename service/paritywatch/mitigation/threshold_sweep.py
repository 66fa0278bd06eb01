"""This module computes a group's confusion counts at every threshold, for the searches to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Floats, Mask, Rows, code_type
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.mitigation.smoothing import smoothed_true_positives

# Among equally good cuts, the one that changes the fewest decisions wins.
COST_OF_CHANGE = 1e-8


@dataclass(frozen=True)
class ThresholdSweep:
    """One group's confusion counts at every cut point of its scores, as on an ROC curve.

    Cut `i` selects the rows that score `scores[i]` or more, and the last cut selects nobody.

    Args:
        scores: The group's distinct scores, in ascending order.
        counts: The confusion counts, with one entry for each cut.
        threshold: The model's own threshold.
        rows: The number of rows in the group.
        sizes: How much of a budget each cut uses. By default it is the weight that it selects.
    """

    scores: Floats
    counts: Counts
    threshold: float
    rows: int
    sizes: Floats | None = None

    @property
    def has_both_labels(self) -> bool:
        """Tell whether the group has both positive and negative labels."""
        return bool(self.counts.tp[0] > 0 and self.counts.fp[0] > 0)

    @cached_property
    def baseline_counts(self) -> Counts:
        """Return the counts at the model's own threshold."""
        return self.counts_for(self.threshold)

    @cached_property
    def selected(self) -> Floats:
        """Return the weight of the rows that each cut selects, labeled or not."""
        return self.counts.total(("tp", "fp", "unlabeled_selected"))

    @property
    def spent(self) -> Floats:
        """Return how much of a budget each cut uses."""
        return self.selected if self.sizes is None else self.sizes

    def correct(self, cuts: Rows) -> Floats:
        """Return the correct decisions at these cuts: the objective at a miss cost of 1."""
        changed = np.abs(self.selected[cuts] - self.selected[self.at(self.threshold)])
        return np.asarray(self.counts.tp[cuts] + self.counts.tn[cuts] - COST_OF_CHANGE * changed)

    @cached_property
    def smoothed_tp(self) -> Floats:
        """Return the true positives that each cut would have, were the risk a smooth function."""
        return smoothed_true_positives(self.counts.tp, self.counts.fp)

    def at(self, thresholds: Floats | float) -> Rows:
        """Return the index of the cut that each threshold makes."""
        return np.asarray(np.searchsorted(self.scores, thresholds))

    def counts_at(self, cuts: Rows) -> Counts:
        """Return the confusion counts at these cuts."""
        return Counts(*(cell[cuts] for cell in self.counts))

    def counts_for(self, threshold: float) -> Counts:
        """Return the confusion counts at a threshold."""
        return self.counts_at(self.at(threshold))

    def threshold_for(self, cut: int) -> float:
        """Return a threshold for this cut: the model's own, or else midway between two scores."""
        if cut == self.at(self.threshold):
            return self.threshold
        return float(self.thresholds_for(np.asarray(cut)))

    def thresholds_for(self, cuts: Rows) -> Floats:
        """Return `threshold_for` each of several cuts, none of which selects nobody."""
        below, above = self.scores[np.maximum(cuts - 1, 0)], self.scores[cuts]
        middle = below / 2 + above / 2
        between = np.where(middle > below, middle, above)
        return np.where(cuts == self.at(self.threshold), self.threshold, between)


@dataclass(frozen=True)
class SortedScores:
    """One group's rows sorted by score, so that sweeping a subset needs no further sorting."""

    rows: Codes
    scores: Floats
    labels: Codes
    weights: Floats | None
    label_weights: Floats | None
    """With these, labeled rows stand for unlabeled ones too."""
    sizes: Floats | None
    """This is how much of a budget each row uses, if that is not its weight."""

    def sweep(self, threshold: float, kept: Mask | None = None) -> ThresholdSweep:
        """Sweep the rows that `kept` marks in the whole table, or all rows."""
        places = np.arange(len(self.rows)) if kept is None else np.flatnonzero(kept[self.rows])
        scores = self.scores[places]
        edges = np.append(np.flatnonzero(np.diff(scores, prepend=-np.inf)), len(scores))
        scores = scores[edges[:-1]]
        sides = (_split(self._weights_as(label, places), edges) for label in (-1, 0, 1))
        sizes = None if self.sizes is None else _split(self.sizes[places], edges)[1]
        return ThresholdSweep(scores, Counts(*chain(*sides)), threshold, len(places), sizes)

    def _weights_as(self, label: int, places: Rows) -> Floats | Mask:
        """Return what these rows weigh as unlabeled (-1), negative or positive rows."""
        own: Mask = self.labels[places] == label
        if self.label_weights is None:
            return own if self.weights is None else own * self.weights[places]
        if label >= 0:
            return own * self.label_weights[places]
        # What a labeled row gains is taken from the unlabeled, so selection rates stay exact.
        return (1 if self.weights is None else self.weights[places]) - self.label_weights[places]


def sort_scores(
    scores: NDArray[np.floating],
    labels: Codes | None,
    codes: Codes,
    groups: int,
    weights: Floats | None = None,
    others: Sequence[Codes] = (),
    label_weights: Floats | None = None,
    sizes: Floats | None = None,
) -> list[SortedScores]:
    """Sort each group's rows by score.

    A label of -1 is missing, and a code of -1 is in no group. `others` holds the rows' codes in any
    other groupings, which break ties. `label_weights` let labeled rows stand for unlabeled ones.
    `sizes` say how much of a budget each row uses, which by default is its weight.
    """
    labels = np.full(len(scores), -1, np.int8) if labels is None else labels
    # Ties are broken by every other column of an audit, so the row order makes no difference.
    order = np.lexsort([*others, *([] if weights is None else [weights]), labels, scores, codes])
    starts = np.searchsorted(codes[order], np.arange(groups))

    def sort(rows: Rows) -> SortedScores:
        optional = (
            None if each is None else each[rows] for each in (weights, label_weights, sizes)
        )
        own_scores = scores[rows].astype(np.float64, copy=False)
        return SortedScores(rows.astype(code_type(len(order))), own_scores, labels[rows], *optional)

    return [sort(rows) for rows in np.split(order, starts)[1:]]


def cut_scores(
    scores: NDArray[np.floating],
    labels: Codes | None,
    codes: Codes,
    groups: int,
    *,
    weights: Floats | None = None,
    threshold: float = 0.5,
    sizes: Floats | None = None,
) -> list[ThresholdSweep]:
    """Return each group's threshold sweep, for a single fit on all rows.

    Args:
        scores: Each row's score.
        labels: Each row's label as 1, 0 or -1 for missing, or None if there are no labels.
        codes: Each row's group code, or -1 if its group is unknown.
        groups: The number of groups.
        weights: Each row's weight. By default every row counts once.
        threshold: The model's own threshold.
        sizes: How much of a budget each row uses. By default it is the row's weight.

    Example:
        >>> sweeps = cut_scores(np.array([0.2, 0.7]), np.array([0, 1]), np.array([0, 0]), 1)
        >>> sweeps[0].counts.tp
        array([1., 1., 0.])
    """
    each = sort_scores(scores, labels, codes, groups, weights, sizes=sizes)
    return [group.sweep(threshold) for group in each]


def _split(weights: Floats | Mask, edges: Rows) -> tuple[Floats, Floats]:
    """Sum the weights below each edge and those from it up, separately, so that both ends are 0."""
    if not weights.any():  # Usually no row is unlabeled, and these zeros then take no memory.
        return np.broadcast_to(0.0, edges.shape), np.broadcast_to(0.0, edges.shape)
    sums = np.zeros(len(weights) + 1)
    np.cumsum(weights, dtype=np.float64, out=sums[1:])
    below = sums[edges]
    np.cumsum(weights[::-1], dtype=np.float64, out=sums[1:])
    return below, sums[::-1][edges]
