"""What every estimator returns: a value in each group, with its interval at any confidence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.intervals import Interval

GROWTH = 2 ** np.arange(0.25, 10.1, 0.25)
"""Multiples of the sample size at which intervals are projected."""


class AtConfidence(Protocol):
    """A function from a confidence level to an interval for each group."""

    def __call__(self, confidence: float, projected: bool = False, /) -> Interval:
        """If `projected`, the ends are those of larger samples, with a first axis for `GROWTH`."""


@dataclass(frozen=True)
class Statistic:
    """One quantity, estimated in each group."""

    at: AtConfidence
    influence: Floats | None = None
    """For each cluster, how far its group's value falls without it. None for independent rows."""
    clusters: Clusters | None = None
    """The clusters that `influence` refers to."""
    n_eff: Floats | None = None
    """For a proportion of independent rows, each group's effective sample size."""

    def transformed(self, function: Callable[[Interval], Interval]) -> Self:
        """Apply a function to the value and its interval. It must keep their order."""
        return replace(self, at=lambda *level: function(self.at(*level)), n_eff=None)


def growth(value: Floats, projected: bool) -> Floats | float:
    """Return `GROWTH` on a new first axis if an interval is projected, and otherwise 1."""
    return GROWTH.reshape(-1, *[1] * value.ndim) if projected else 1
