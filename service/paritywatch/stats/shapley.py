"""Shapley values of the terms of a logistic regression, for the difference between two groups.

A row of one group is turned into a row of the other, one term at a time and in a random order. A
term's value is the mean change in probability at its turn (Štrumbelj and Kononenko 2014).
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from paritywatch.arrays import Codes, Floats, Rows

_PAIRS = 20_000


class Pairing(NamedTuple):
    """Random pairs of a row from each of two groups, each with an order of the terms."""

    first: Rows
    second: Rows
    weights: Floats
    """These sum to 1, and give all rows of a group the same total weight."""
    orders: Codes
    """The axes are (pair, turn)."""

    @classmethod
    def draw(cls, first: int, second: int, terms: int, random: np.random.Generator) -> Self:
        """Pair groups of these sizes, using every row, and using small groups many times over.

        Each group is shuffled and laid along a line of the same length. Rows that overlap are a
        pair, and the overlap is its weight.
        """
        rounds = math.ceil(_PAIRS / (first + second))
        starts = np.union1d(np.arange(rounds * first) * second, np.arange(rounds * second) * first)
        weights = np.diff(starts, append=rounds * first * second) / (rounds * first * second)

        def shuffled(size: int, times: int) -> Rows:
            return random.permuted(np.tile(np.arange(size), (times, 1)), axis=1)

        rows = shuffled(first, rounds).take(starts // second)
        others = shuffled(second, rounds).take(starts // first)
        return cls(rows, others, weights, shuffled(terms, len(starts)))

    def sample(self, size: int, random: np.random.Generator) -> Self:
        """Draw this many of the pairs by their weights."""
        kept = random.choice(len(self.weights), size, p=self.weights)
        weights = np.full(size, 1 / size)
        return type(self)(self.first[kept], self.second[kept], weights, self.orders[kept])


def contributions(first: Floats, second: Floats, orders: Codes) -> Floats:
    """Return what each term adds to the probability as `second` is turned into `first`.

    `first` and `second` hold the terms of each pair's log odds, on the axes (pair, term), as the
    result does.
    """
    turns = orders + orders.shape[1] * np.arange(len(orders))[:, None]
    start = second.sum(axis=1, keepdims=True)
    path = expit(start + (first - second).take(turns).cumsum(axis=1))
    changes = np.empty(orders.shape)
    changes.put(turns, np.diff(path, axis=1, prepend=expit(start)))
    return changes
