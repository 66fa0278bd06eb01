"""From scores to decisions, by a threshold or by taking the highest."""

import math

import numpy as np

from paritywatch.arrays import Floats

_ROUNDING = 1e-9


def allowance(top: float, total: float) -> float:
    """Return how much of a total `top` selects. It is a share if below 1, and else a count."""
    return top * total * (1 + _ROUNDING) if top < 1 else top


def threshold_for_top(scores: Floats, top: float, weights: Floats | None = None) -> float:
    """Return the lowest score that is selected, or infinity if none is.

    Rows that tie are selected together or not at all, so the selection never exceeds `top`. A share
    is of the rows' weights, and a count is of the rows themselves.
    """
    if weights is None or top >= 1:
        last_rejected = len(scores) - 1 - math.floor(allowance(top, len(scores)))
        cut = np.partition(scores, last_rejected)[last_rejected] if last_rejected >= 0 else -np.inf
    else:
        order = np.argsort(-scores)
        fitting = weights[order].cumsum().searchsorted(allowance(top, weights.sum()), "right")
        cut = scores[order[fitting]] if fitting < len(scores) else -np.inf
    return float(scores.min(initial=np.inf, where=scores > cut))
