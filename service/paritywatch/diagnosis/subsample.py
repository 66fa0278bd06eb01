"""Rows drawn at random, and the same ones every time, so that a diagnosis can be repeated."""

import numpy as np

from paritywatch.arrays import Codes, Rows


def generator() -> np.random.Generator:
    # A user's own data may come from seed 0, and must not line up with these draws.
    return np.random.default_rng([0, *b"diagnosis"])


def draw(rows: Rows, most: int) -> Rows:
    """At most that many of the rows, in their order."""
    return rows if len(rows) <= most else np.sort(generator().choice(rows, most, replace=False))


def draw_from_each(codes: Codes, most: int) -> Rows:
    """At most that many rows of each code but -1, in their order. A small group stays whole."""
    shuffled = generator().permutation(np.flatnonzero(codes >= 0))
    by_code = shuffled[np.argsort(codes[shuffled], kind="stable")]
    ordered = codes[by_code]
    return np.sort(by_code[np.arange(len(ordered)) - np.searchsorted(ordered, ordered) < most])
