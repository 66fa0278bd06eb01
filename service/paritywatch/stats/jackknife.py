"""The jackknife over subjects, and the effective sample size that follows from it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from paritywatch.arrays import Amounts, Floats, divide
from paritywatch.stats.clusters import Clusters

ZERO_VARIANCE = 1e-24
"""A variance below this is the rounding error of one that is 0."""
_EVENT_WEIGHT = 10
"""How fast subjects with the rarer outcome end the shrinkage of the effective size. It is tuned by
simulation."""


class Jackknife(NamedTuple):
    """How much each group's mean depends on each of its subjects."""

    influence: Floats
    """For each cluster, how far its group's mean falls without it. The rest are for each group."""
    variance: Floats
    subjects: Floats
    """The number of subjects in the denominator."""
    min_n_eff: Floats
    """The number of independent rows that the group is worth if each subject's rows all agree."""

    @classmethod
    def of(
        cls,
        value: Floats,
        hits: Amounts,
        trials: Amounts,
        clusters: Clusters,
        dtype: DTypeLike = np.float32,
    ) -> "Jackknife":
        """Leave out each cluster in turn, which adds `hits` in `trials` to the mean `value`.

        Influences serve only for correlations, and there may be millions for each rate, so by
        default their `dtype` is single precision.
        """
        return cls.over(trials, clusters, dtype)(value, hits)

    @classmethod
    def over(
        cls, trials: Amounts, clusters: Clusters, dtype: DTypeLike = np.float32
    ) -> Callable[[Floats, Amounts], "Jackknife"]:
        """Do as `of` does, for any number of means that have the same trials."""
        total, subjects = clusters.total(trials), clusters.total(trials > 0)
        min_n_eff = divide(total**2, clusters.total(np.square(trials, dtype=np.float64)))
        factor, rest = divide(subjects - 1, subjects), clusters.spread(total)
        rest -= trials
        # Without a group's only subject there is no mean, and so nothing to go by.
        rest[rest <= 0] = np.inf

        def of_mean(value: Floats, hits: Amounts) -> Jackknife:
            influence = clusters.spread(np.where(np.isnan(value), 0, -value))
            influence *= trials
            influence += hits
            influence /= rest
            kept = influence.astype(dtype)
            variance = factor * clusters.total(np.square(influence, out=influence))
            return cls(kept, variance, subjects, min_n_eff)

        return of_mean

    @classmethod
    def stack(cls, jackknives: Iterable[Self]) -> Self:
        """Stack jackknives on a new first axis, without their influences."""
        spreads = (each[1:] for each in jackknives)
        return cls(np.empty(0), *map(np.array, zip(*spreads, strict=True)))

    @classmethod
    def of_simple_samples(cls, samples: Iterable[Amounts]) -> tuple[Floats, Self]:
        """Return each group's mean and jackknife, if its rows are independent and weigh the same.

        The variance is then the usual one, which needs no influences, and so there are none.
        """
        moments = []
        for sample in samples:
            mean = sample.sum() / len(sample) if len(sample) else np.nan
            centered = sample - mean
            moments.append((len(sample), mean, np.einsum("i,i", centered, centered)))
        rows, means, squares = np.array(moments, np.float64).reshape(-1, 3).T
        variance = divide(squares, rows * np.maximum(rows - 1, 1))
        return means, cls(np.empty(0), variance, rows, divide(rows**2, rows))


def effective_size(
    value: Floats, variance: Floats, min_n_eff: Floats, max_n_eff: Floats | float
) -> Floats:
    """Return the number of independent rows that would be as informative about a proportion.

    Rare events hide their clustering, so with few of them the size shrinks toward `min_n_eff`. It
    is `min_n_eff` where the subjects show no variation to go by.
    """
    observed = np.minimum(max_n_eff, divide(value * (1 - value), variance))
    observed = np.where((variance > ZERO_VARIANCE) & (observed > 0), observed, min_n_eff)
    shrinkage = 1 / (1 + _EVENT_WEIGHT * min_n_eff * np.minimum(value, 1 - value))
    return np.minimum(max_n_eff, 1 / ((1 - shrinkage) / observed + shrinkage / min_n_eff))
