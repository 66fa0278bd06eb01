"""Two groups compared within strata, by Mantel and Haenszel's method.

Both groups are standardized to one mix of strata, in which a stratum weighs n₀·n₁ / (n₀ + n₁). The
ratio of the two standardized means is then the Mantel-Haenszel ratio, which stays sound however
small the strata are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Amounts, Codes, Floats, Mask, cross_tabulate, divide
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.jackknife import ZERO_VARIANCE
from paritywatch.stats.sorted_values import SortedValues

_SHRINKAGE = 4


@dataclass(frozen=True)
class StratifiedPair:
    """The rows of two groups, with the weights that give both the same mix of strata."""

    sides: Codes
    """Each row's group, 0 or 1."""
    strata: Codes
    members: Mask
    given_weights: Floats | None
    factors: Floats
    """What a member's weight is multiplied by, on the axes (side, stratum)."""

    @classmethod
    def of(cls, sides: Codes, strata: Codes, members: Mask, weights: Floats | None) -> Self:
        """Standardize the `members`, which are the rows in the denominator of a mean."""
        own = members.astype(np.float64) if weights is None else members * weights
        totals = cross_tabulate(sides, strata, (2, int(strata.max(initial=0)) + 1), own)
        factors = np.nan_to_num(divide(totals[::-1], totals.sum(axis=0)))
        return cls(sides, strata, members, weights, factors)

    @property
    def weights(self) -> Floats:
        """Each row's weight, which is 0 if it is no member or its stratum lacks the other group.

        A pair is kept for each denominator, so these are made only when they are needed.
        """
        weights: Floats = self.factors[self.sides, self.strata]
        weights *= self.members if self.given_weights is None else self.members * self.given_weights
        return weights

    def correlation(self, values: Amounts | Mask, clusters: Clusters | None) -> float:
        """Return the correlation that takes the variance between strata out of a contrast.

        Each group's own interval counts that variance, though it cancels between the two. It is
        estimated from products of one group's deviations with the other's, which is unbiased even
        with one row of each in a stratum. For matched pairs this gives the paired interval.
        """
        weights, sides = self.weights, self.sides
        totals, sums = (
            cross_tabulate(sides, self.strata, (2, self.factors.shape[1]), each)
            for each in (weights, weights * values)
        )
        means = divide(sums.sum(axis=1), totals.sum(axis=1))
        between = np.nan_to_num(divide(sums, totals) - means[:, None])
        own = weights * (values - np.nan_to_num(means)[sides])
        other = np.multiply(weights, between[::-1][sides, self.strata], out=weights)
        if clusters is not None:
            own, other, sides = clusters.sums(own), clusters.sums(other), clusters.group
        variances, shared = (np.bincount(sides, own * each, 2) for each in (own, other))
        if variances.min() <= ZERO_VARIANCE or shared.min() <= 0:
            return 0
        # A correlation that rests on few informative subjects is itself noisy, so it is shrunk.
        informative = np.sum(own**2) ** 2 / np.sum(own**4)
        correlation = min(np.sqrt(shared.prod() / variances.prod()), 1)
        return float(correlation * informative / (informative + _SHRINKAGE))


def mantel_haenszel_ratios(sums: Floats, totals: Floats, reference: int) -> Floats:
    """Return each group's ratio to the reference, from sums on the axes (stratum, group)."""
    both = totals + totals[:, reference, None]
    top = np.nansum(divide(sums * totals[:, reference, None], both), axis=0)
    bottom = np.nansum(divide(sums[:, reference, None] * totals, both), axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(top / bottom)


def quantile_bins(values: Floats, count: int) -> Codes:
    """Put values into at most `count` bins of about equal size. Equal values share a bin."""
    return SortedValues.of(values).quantile_bins(count)
