"""How much a group's mean depends on each of its subjects, and so how many rows it is worth."""

from typing import NamedTuple, Self

import numpy as np

from paritywatch.fairness.metrics.counts import Amounts, Floats
from paritywatch.fairness.metrics.group_counts import Clusters
from paritywatch.fairness.metrics.rates import divide

ROUNDING = 1e-24
"""A variance below this is the rounding error of one that is 0."""
_LEANING = 10
"""Tuned by simulation: the fewer the subjects with the rarer outcome, times this, the more the
effective size leans toward the number of subjects."""


class Jackknife(NamedTuple):
    influence: Floats
    """For each cluster, how far its group's mean falls without it. The rest are for each group."""
    variance: Floats
    subjects: Floats
    """Those in the denominator."""
    floor: Floats
    """The number of independent rows that the group is worth if each subject's rows all agree."""

    @classmethod
    def of(cls, value: Floats, hits: Amounts, trials: Amounts, clusters: Clusters) -> Self:
        """For each group's mean `value`, to which each cluster adds `hits` in `trials`."""
        total, subjects = clusters.total(trials), clusters.total(trials > 0)
        rest = clusters.spread(total)
        rest -= trials
        # Without a group's only subject there is no mean, and so nothing to go by.
        rest[rest <= 0] = np.inf
        influence = clusters.spread(np.where(np.isnan(value), 0, -value))
        influence *= trials
        influence += hits
        influence /= rest
        variance = divide(subjects - 1, subjects) * clusters.total(np.square(influence, out=rest))
        floor = divide(total**2, clusters.total(np.square(trials, out=rest)))
        # Influences serve only for correlations, and there may be millions for each rate.
        del rest
        return cls(influence.astype(np.float32), variance, subjects, floor)


def effective_size(value: Floats, variance: Floats, floor: Floats, most: Floats | float) -> Floats:
    """The number of independent rows that would be as informative, and at `most` that many.

    Rare events hide their clustering, so with few of them this leans toward `floor`. It is `floor`
    where the subjects show no variation to go by.
    """
    seen = np.minimum(most, divide(value * (1 - value), variance))
    seen = np.where((variance > ROUNDING) & (seen > 0), seen, floor)
    leaning = 1 / (1 + _LEANING * floor * np.minimum(value, 1 - value))
    return np.minimum(most, 1 / ((1 - leaning) / seen + leaning / floor))
