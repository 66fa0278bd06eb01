"""One rate of two groups, as plain numbers."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from paritywatch.stats.contrasts import Contrast

Bounds = Sequence[float]
"""A value, and the lower and upper end of its interval."""


class PairEstimates(NamedTuple):
    """One rate of a group and of the group that it is compared with, at one confidence."""

    own: Bounds
    other: Bounds
    ratio: Bounds
    difference: Bounds


PairAt = Callable[[float], PairEstimates]
ListsAt = Callable[[float], list[Any]]


def as_lists(against: Contrast) -> ListsAt:
    """Give a contrast as nested lists, whose last axes are (group, kind of estimate, bound)."""

    def at(confidence: float) -> list[Any]:
        kinds = [kind(confidence) for kind in (against.own, against.ratio, against.difference)]
        return list(np.moveaxis(np.array(kinds), (0, 1), (-2, -1)).tolist())

    return cache(at)


def pair_estimates(at: ListsAt, group: int, other: int, confidence: float) -> PairEstimates:
    """Take two groups out of a contrast that `as_lists` has given."""
    groups = at(confidence)
    own, ratio, difference = groups[group]
    return PairEstimates(own, groups[other][0], ratio, difference)
