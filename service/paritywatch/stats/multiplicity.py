"""Corrections for multiple tests."""

from collections.abc import Callable, Sequence


def bonferroni(alpha: float, tests: float) -> float:
    """Return the confidence at which `tests` intervals all hold, but for a chance of `alpha`."""
    return 1 - alpha / max(tests, 1)


def one_sided(alpha: float, tests: float) -> float:
    """Return the confidence of two-sided intervals that each spend `alpha / tests` on one side.

    No side gets more than half of `alpha`, so a corrected interval is never the narrower one.
    """
    return bonferroni(2 * alpha, max(tests, 2))


def holm(candidates: Sequence[Callable[[float], bool]], alpha: float, tests: float) -> float:
    """Step one-sided tests down by Holm's method, and return the confidence at which it stops.

    Each candidate tells whether it rejects at a confidence. The family has `tests` members, and
    those that cannot reject need not be among the candidates.
    """
    rejected = 0
    while True:
        confidence = one_sided(alpha, tests - rejected)
        now = sum(rejects(confidence) for rejects in candidates)
        if now <= rejected:
            return confidence
        rejected = now
