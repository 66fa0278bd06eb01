"""This module defines decision rules on arrays. Each rule is one threshold for each group."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import DECIMALS

EPSILON = 10.0**-DECIMALS
"""This is the step between two rounded numbers. A smaller gap is floating-point error."""


@dataclass(frozen=True)
class Rule:
    """A rule under which a row is positive when its score reaches the threshold of its group.

    Args:
        thresholds: The threshold of each group code.
        fallback: The model's own threshold, for a row whose group is unknown (code −1).
        tau: For a reject option, its τ.
        favored: For a reject option, whether each group is favored.

    Example:
        >>> Rule(np.array([0.4, 0.5]), 0.5).decide(np.array([0.45, 0.45]), np.array([0, 1]))
        array([ True, False])
    """

    thresholds: NDArray[np.float64]
    fallback: float
    tau: float | None = None
    favored: NDArray[np.bool_] | None = None

    def decide(self, scores: NDArray[np.floating], codes: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Return each row's decision, given its score and its group code."""
        return scores >= self.row_thresholds(codes)

    def row_thresholds(self, codes: NDArray[np.integer]) -> NDArray[np.float64]:
        """Return each row's threshold, given its group code."""
        return np.append(self.thresholds, self.fallback).take(codes)


def unchanged(groups: int, threshold: float = 0.5) -> Rule:
    """Return the rule that decides as the model does.

    Args:
        groups: The number of groups.
        threshold: The model's threshold.

    Example:
        >>> unchanged(2).thresholds
        array([0.5, 0.5])
    """
    return Rule(np.full(groups, threshold, dtype=np.float64), threshold)


def reject_option(
    favored: NDArray[np.bool_], tau: float, *, two_sided: bool = False, threshold: float = 0.5
) -> Rule:
    """Return Kamiran's reject option: a favored group's row with 1 − τ ≤ p ≤ τ is positive.

    Args:
        favored: Whether each group code is favored.
        tau: The upper end of the reject region, from 0.5 to 1.
        two_sided: Whether the other groups' rows in that region become negative.
        threshold: The model's threshold, around which the region lies.

    Example:
        >>> reject_option(np.array([True, False]), tau=0.6).thresholds
        array([0.4, 0.5])
    """
    low, high = reject_region(np.asarray(tau), threshold)
    return Rule(np.where(favored, low, high if two_sided else threshold), threshold, tau, favored)


def reject_region(
    tau: NDArray[np.float64], threshold: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the thresholds that select all of the reject region, and that select none of it.

    The region reaches a share 2τ − 1 of the way from the model's threshold to 0 and to 1, which
    at a threshold of 0.5 is 1 − τ to τ. A threshold below 0 is one on negated probabilities, as
    `lower_is_positive` makes them, and there the ends are −1 and 0.
    """
    reach, (bottom, top) = 2 * tau - 1, (-1, 0) if threshold < 0 else (0, 1)
    low, high = threshold - reach * (threshold - bottom), threshold + reach * (top - threshold)
    above = np.round(high + EPSILON, DECIMALS)
    return np.minimum(np.round(low, DECIMALS), threshold), above
