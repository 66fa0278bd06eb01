"""What scikit-learn's logistic regression lacks: many small fits at once, and a jackknife."""

import numpy as np
from scipy.special import expit

from paritywatch.arrays import Codes, Floats, run_sums

_MOST_STEPS = 100
_TOLERANCE = 1e-7
_RIDGE = 1e-12
"""This keeps a step finite where the likelihood is flat. It does not move the maximum."""
_ROUNDING = 1e-12
"""A log likelihood that falls by less than this has not fallen."""


def fit_logistic(
    design: Floats,
    offset: Floats | float,
    labels: Floats,
    weights: Floats,
    groups: Codes,
    start: Floats,
) -> Floats:
    """Maximize each group's likelihood by Newton's method, halving any step that lowers it.

    Args:
        design: The predictors, on the axes (coefficient, row).
        offset: What is added to each row's log odds.
        labels: Each row's label, or any number from 0 to 1.
        weights: These sum to 1 in each group, or to 0 in one that is not to be fitted.
        groups: Each row's group, in ascending order.
        start: The first guess, on the axes (coefficient, group).

    Returns:
        The coefficients, in the shape of `start`. They are NaN where the steps do not converge.
    """
    count, size = start.shape
    sizes = np.bincount(groups, minlength=size)

    def total(values: Floats) -> Floats:
        return run_sums(values * weights, sizes)

    coefficients, step, best = start, np.zeros_like(start), np.full(size, -np.inf)
    for _ in range(_MOST_STEPS):
        trial = coefficients + step
        log_odds = offset + sum(
            c.repeat(sizes) * each for c, each in zip(trial, design, strict=True)
        )
        fitted = expit(log_odds)
        # This is log(fitted) for a label of 1 and log(1 − fitted) for 0, without a log of 0.
        log_odds *= labels - (log_odds > 0)
        likelihood = total(np.log(np.maximum(fitted, 1 - fitted)) + log_odds)
        del log_odds
        # One predictor at a time, since all their products at once can take gigabytes.
        variance = fitted * (1 - fitted)
        information = np.array([[total(a * b * variance) for a in design] for b in design]).T
        information += _RIDGE * np.eye(count)
        gradient = np.array([total(each * (labels - fitted)) for each in design]).T
        del fitted, variance
        newton = np.linalg.solve(information, gradient[..., None])[..., 0].T
        better = likelihood >= best - _ROUNDING
        coefficients, best = np.where(better, trial, coefficients), np.fmax(likelihood, best)
        step = np.where(better, newton, step / 2)
        converged = (np.abs(step) < _TOLERANCE).all(axis=0)
        if converged.all():
            break
    return np.where(converged, coefficients + step, np.nan)


def jackknife_coefficients(
    design: Floats, labels: Codes, fitted: Floats, penalty: float, blocks: Codes, count: int
) -> Floats:
    """Return a ridge regression's coefficients without each block of rows in turn.

    Each refit is one step of Newton's method from the fit on all rows (Pregibon 1981).

    Args:
        design: The predictors, on the axes (row, coefficient).
        labels: Each row's label, 0 or 1.
        fitted: The coefficients on all rows.
        penalty: The inverse of scikit-learn's `C`.
        blocks: Each row's block, from 0.
        count: The number of blocks.
    """
    chances, gradients, informations = expit(design @ fitted), [], []
    for rows in (np.flatnonzero(blocks == block) for block in range(count)):
        scaled = design[rows] * np.sqrt(chances[rows] * (1 - chances[rows]))[:, None]
        gradients.append((labels[rows] - chances[rows]) @ design[rows])
        informations.append(scaled.T @ scaled)
    whole = np.sum(informations, axis=0) + penalty * np.eye(len(fitted))
    each = zip(informations, gradients, strict=True)
    return np.array([fitted - np.linalg.solve(whole - own, gradient) for own, gradient in each])
