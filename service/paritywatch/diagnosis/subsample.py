"""Rows drawn at random, and the same ones every time, so that a diagnosis can be repeated."""

import numpy as np

from paritywatch.diagnosis.features import Rows
from paritywatch.inputs.values import Codes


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


def folds_by_subject(subjects: Codes, groups: Codes, folds: int) -> Codes:
    """Each row's fold. A subject's rows stay together, and each group is dealt out evenly."""
    _, first, position = np.unique(subjects, return_index=True, return_inverse=True)
    dealt = np.empty(len(first), np.int8)
    dealt[np.lexsort([generator().random(len(first)), groups[first]])] = (
        np.arange(len(first)) % folds
    )
    return dealt[position]
