"""This module simulates error-free counts, to show how much of their spread the mean explains."""

import math
from collections.abc import Iterator

import numpy as np

from paritywatch.arrays import Codes, Floats
from paritywatch.diagnosis.subsample import generator
from paritywatch.stats.partition import Partition

_NEARLY_POISSON = 1e-6
_LARGEST_COUNT = 1e9
_GROUP_ROWS, _MOST_DRAWS = 500, 20
"""A column is drawn until the smallest group has this many rows in all, or this many times."""


def simulated_counts(attribute: Partition, values: Floats, labels: Codes) -> Iterator[Floats]:
    """Yield columns in which the groups differ only in their means, or none if these are no counts.

    The counts are negative binomial, with the mean of their group and label and the overdispersion
    of the reference. Whole numbers that never reach 0 get none, or a change of unit would pass.
    """
    known = ~np.isnan(values) & (attribute.codes >= 0)
    counts, groups = values[known], attribute.codes[known].astype(np.intp)
    if not counts.any() or counts.min() < 0 or counts.max() > _LARGEST_COUNT or (counts % 1).any():
        return
    cells = 3 * groups + labels[known] + 1
    means = np.bincount(cells, counts)[cells] / np.bincount(cells)[cells]
    of_reference = groups == attribute.reference
    excess = np.sum((counts - means) ** 2 - means, where=of_reference) * (counts.min() == 0)
    size = 1 / max(excess / (np.sum(means**2, where=of_reference) or 1), _NEARLY_POISSON)

    random, smallest = generator(), np.unique_counts(groups).counts.min()
    for _ in range(min(math.ceil(_GROUP_ROWS / smallest), _MOST_DRAWS)):
        drawn = np.full(len(values), np.nan)
        drawn[known] = random.poisson(means * random.gamma(size, 1 / size, len(means)))
        yield drawn
