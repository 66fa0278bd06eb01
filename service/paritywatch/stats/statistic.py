"""What every estimator returns: a value in each group, with its interval at any confidence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from paritywatch.arrays import Floats, Mask
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.intervals import Interval

AtConfidence = Callable[[float], Interval]
"""A function from a confidence level to an interval for each group."""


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
        at = self.at  # A function that is kept must not keep the influences alive.
        return replace(self, at=lambda confidence: function(at(confidence)), n_eff=None)

    def for_contrasts(self) -> Self:
        """Drop the influences, unless groups share subjects and so need them to be compared."""
        if self.clusters is None or self.clusters.shared:
            return self
        return replace(self, influence=None, clusters=None)

    def undefined_in(self, groups: Mask) -> Self:
        """Remove the value and the interval of the marked groups."""
        if not groups.any():
            return self
        at = self.at
        return replace(self, at=lambda confidence: at(confidence).undefined_in(groups))
