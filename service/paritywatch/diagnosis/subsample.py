"""This module draws random samples of rows with a fixed seed, so that a diagnosis is repeatable."""

import numpy as np

from paritywatch.arrays import Codes, Rows


def generator() -> np.random.Generator:
    """Return a new random generator with the diagnosis's fixed seed."""
    # A user's own data may come from seed 0, and must not line up with these draws.
    return np.random.default_rng([0, *b"diagnosis"])


def simple_sample(rows: Rows, most: int) -> Rows:
    """Draw at most `most` of the rows, keeping their order."""
    return rows if len(rows) <= most else np.sort(generator().choice(rows, most, replace=False))


def stratified_sample(codes: Codes, most: int) -> Rows:
    """Draw at most `most` rows of each code other than -1, keeping their order."""
    known = codes >= 0
    counts = np.bincount(codes[known], minlength=1)
    kept = known & (counts <= most)[codes]
    if len(sizes := counts[counts > most]):
        rows = np.flatnonzero(known)
        generator().shuffle(rows)
        rows = rows[~kept[rows]]
        by_code = np.argsort(codes[rows], kind="stable")
        kept[rows[by_code[np.add.outer(sizes.cumsum() - sizes, np.arange(most))]]] = True
    return np.flatnonzero(kept)
