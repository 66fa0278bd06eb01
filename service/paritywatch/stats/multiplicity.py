"""The correction for multiple tests."""


def bonferroni(alpha: float, tests: float) -> float:
    """Return the confidence at which `tests` intervals all hold, but for a chance of `alpha`."""
    return 1 - alpha / max(tests, 1)
