"""A quick score for every subgroup, and each one's share of the search's error rate.

The score only decides the order in which subgroups are tested, so an error in it can cost a finding
but cannot cause a false one. The shares depend on the columns alone, and never on the values.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, rel_entr

from paritywatch.arrays import Floats, Mask
from paritywatch.fairness.subgroups.columns import SearchColumn
from paritywatch.fairness.subgroups.scope import column_sets
from paritywatch.fairness.subgroups.sums import ColumnSet, SubgroupSums, Sums
from paritywatch.fairness.subgroups.values import RowValues

_KEPT = 3
"""This many subgroups of each set of columns are passed on."""
_SLACK = 0.9
"""A subgroup is passed on if its z-score is this share of what its test needs."""
_LEAST_Z = 1.7
_COST_OF_A_CONDITION = 2
"""A further condition must raise the log likelihood by this, beyond its share of the error rate."""
_IS_WORSE = {"higher": np.greater, "lower": np.less, "either": np.not_equal}


class Candidate(NamedTuple):
    """A subgroup, as the positions of its columns and of one condition on each."""

    columns: ColumnSet
    conditions: tuple[int, ...]

    def members(self, columns: Sequence[SearchColumn]) -> Mask:
        """Mark the rows that meet every condition."""
        met = [columns[at].meets(each) for at, each in zip(*self, strict=True)]
        return np.asarray(np.logical_and.reduce(met))


class Scan:
    """All subgroups of some columns, for one measure."""

    def __init__(
        self, columns: Sequence[SearchColumn], measure: RowValues, alpha: float, fewest: int
    ) -> None:
        self._columns, self._measure = columns, measure
        self._summing, self._weight = SubgroupSums(columns, measure, fewest), measure.weights.sum()
        self._best = dict.fromkeys(column_sets(columns), math.inf)
        self._alpha = alpha / max(len(self._best), 1) / (2 if measure.worse == "either" else 1)
        self._compared: dict[ColumnSet, tuple[int, float]] = {}

    @property
    def comparisons(self) -> int:
        """The number of subgroups so far that were large enough to compare."""
        return sum(count for count, _ in self._compared.values())

    def tail(self, candidate: Candidate) -> float:
        """Return the chance of a false finding that a subgroup is allowed, in one direction.

        Each set of columns has an equal share, which its subgroups that are large enough divide in
        proportion to their conditions' shares. This is a weighted Bonferroni correction.
        """
        if candidate.columns not in self._compared:
            self._sums(candidate.columns, [])
        share = math.prod(self._columns[at].shares[c] for at, c in zip(*candidate, strict=True))
        return float(self._alpha * share / max(self._compared[candidate.columns][1], share))

    def ranked(self, adjusted: RowValues) -> Iterator[Candidate]:
        """Yield the subgroups that may pass their test, the most likely first.

        `adjusted` is the measure, given the subgroups that were found. That seldom raises a score,
        so a set of columns is scored again only when its earlier best could still come next.
        """
        weights, baseline = adjusted.weights, adjusted.baseline
        residuals = adjusted.values - baseline
        moment = baseline if adjusted.binary else residuals**2  # The variance follows from this.
        arrays = [weights, weights * residuals, weights * moment]
        variance = float(np.average(residuals**2, weights=weights))
        queue = [(-score, Candidate(columns, ())) for columns, score in self._best.items()]
        queue = [entry for entry in queue if entry[0] < math.inf]
        heapq.heapify(queue)
        stale = set(self._best)
        while queue:
            columns, conditions = queue[0][1]
            # A simpler subgroup must have its turn, even if its score has risen.
            due = sorted(stale.intersection(_subsets(columns))) if conditions else []
            if not due:
                _, candidate = heapq.heappop(queue)
                if conditions:
                    yield candidate
                due = [columns] if columns in stale else []
            for each in due:
                stale.remove(each)
                scored = self._score(each, arrays, variance)
                self._best[each] = scored[0][0] if scored else -math.inf
                for score, candidate in scored:
                    heapq.heappush(queue, (-score, candidate))

    def _score(
        self, columns: ColumnSet, arrays: list[Floats], variance: float
    ) -> list[tuple[float, Candidate]]:
        """Return the best subgroups of a set of columns, by log likelihood less complexity."""
        measure, sums = self._measure, self._sums(columns, arrays)
        at = np.flatnonzero(sums.large & _IS_WORSE[measure.worse](sums.arrays[1], 0))
        weight, excess, moment, variances = (a.take(at) for a in (*sums.arrays, sums.variances))
        moment, rest = moment / weight, np.ones(len(at))
        if measure.expected is None:
            rest -= weight / self._weight
        if measure.binary:
            spread = variances * rest * moment * (1 - moment)
        else:
            # By its own variance, a subgroup does not rank high for holding one extreme value.
            spread = variances * rest * np.maximum(moment - (excess / weight) ** 2, variance)
        beyond = np.abs(excess) - measure.negligible * rest * weight
        # Few subgroups come near, and only those are worth the arithmetic that follows.
        near = np.flatnonzero((beyond > 0) & (beyond**2 > _LEAST_Z**2 * spread) & (spread > 0))
        at, weight, excess, beyond = at[near], weight[near], excess[near], beyond[near]
        squared = beyond**2 / spread[near]
        if measure.binary:
            seen = np.clip(moment[near] + excess / weight, 0, 1)
            null = np.clip(seen - np.sign(excess) * beyond / weight, 0, 1)
            divergence = rel_entr(seen, null) + rel_entr(1 - seen, 1 - null)
            squared = 2 * divergence * weight**2 / (variances[near] * rest[near])
        earlier, last = np.divmod(at, sums.large.shape[1])
        shares = sums.shares[earlier] * self._columns[columns[-1]].shares[last]
        scores = squared / 2 + np.log(shares) - _COST_OF_A_CONDITION * len(columns)
        scores, best = np.where(np.isfinite(scores), scores, -np.inf).round(6), []
        for _ in range(min(_KEPT, len(at))):
            top = int(scores.argmax())
            conditions = *sums.conditions[earlier[top]].tolist(), int(last[top])
            candidate = Candidate(columns, conditions)
            if scores[top] > -np.inf and squared[top] > (_SLACK * ndtri(self.tail(candidate))) ** 2:
                best.append((float(scores[top]), candidate))
            scores[top] = -np.inf
        return best

    def _sums(self, columns: ColumnSet, arrays: list[Floats]) -> Sums:
        """Sum arrays in a set's subgroups, and note the number and shares of the large ones."""
        sums = self._summing.of(columns, arrays)
        shares = sums.shares @ sums.large @ self._columns[columns[-1]].shares
        self._compared[columns] = int(np.count_nonzero(sums.large)), float(shares)
        return sums


def _subsets(columns: ColumnSet) -> list[ColumnSet]:
    return [tuple(columns[at] for at in each) for each in column_sets(columns)]
