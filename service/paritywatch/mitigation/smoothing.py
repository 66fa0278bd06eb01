"""This module smooths the true positives of a threshold sweep, so that searches fit less noise.

Net benefit is nearly flat around its maximum, so the cut that is best on the labels themselves
follows a few chance cases. The risk is instead estimated by a local logistic regression on the
normal scores of the ranks, which any increasing function of the scores leaves as it is.
"""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

from paritywatch.arrays import Floats
from paritywatch.stats.logistic import fit_logistic

_BIN_EDGES = ndtr(np.linspace(-4, 4, 81))
_KNOTS = 31
_BANDWIDTH = 1.2
"""The kernel's width in normal scores is this times n to the power −1/5, where n counts the
distinct scores of the rarer label. Copies of a row then act as its weight does."""
_FEWEST_SCORES = 30
"""With fewer distinct scores, each has rows enough to show its own risk."""
_LEAST_RISK = 1e-6
"""This keeps the fit finite where the scores separate the labels."""


def smoothed_true_positives(tp: Floats, fp: Floats) -> Floats:
    """Return the expected true positives at each cut, given the counted ones."""
    labeled = tp + fp
    rarer = min(np.count_nonzero(np.diff(each)) for each in (tp, fp))
    if len(tp) <= _FEWEST_SCORES or not rarer:
        return tp
    below = 1 - labeled / labeled[0]
    edges = np.unique([0, *np.searchsorted(below, _BIN_EDGES), len(tp) - 1])
    sizes, positives = -np.diff(labeled[edges]), -np.diff(tp[edges])
    filled = sizes > 0
    ranks = ((below[edges][1:] + below[edges][:-1]) / 2)[filled].clip(*_BIN_EDGES[[0, -1]])
    positions, sizes = ndtri(ranks), sizes[filled]
    knots = np.linspace(positions[0], positions[-1], _KNOTS)
    width = _BANDWIDTH * rarer**-0.2
    distance = (positions - knots[:, None]) / width
    kernel = softmax(np.log(sizes) - distance**2 / 2, axis=1)
    risks = np.clip(positives[filled] / sizes, _LEAST_RISK, 1 - _LEAST_RISK)
    start = np.stack([logit(kernel @ risks), np.zeros(_KNOTS)])
    design = np.stack([np.ones(distance.size), distance.ravel()])
    knot = np.arange(_KNOTS).repeat(len(sizes))
    log_odds = fit_logistic(design, 0, np.tile(risks, _KNOTS), kernel.ravel(), knot, start)[0]
    at_bins = np.interp(positions, knots, np.where(np.isnan(log_odds), start[0], log_odds))
    risk = np.interp((below[1:] + below[:-1]) / 2, ranks, expit(at_bins))
    return np.append(np.cumsum((risk * -np.diff(labeled))[::-1])[::-1], 0)
