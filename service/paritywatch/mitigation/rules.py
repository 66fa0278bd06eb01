"""Decision rules on arrays. Each comes down to one threshold for each group."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import DECIMALS


@dataclass(frozen=True)
class Rule:
    """A row is positive when its score reaches the threshold of its group."""

    thresholds: NDArray[np.float64]
    """By group code."""
    fallback: float
    """The model's own threshold, for a row whose group is unknown (code −1)."""
    tau: float | None = None
    favored: NDArray[np.bool_] | None = None
    """With `tau`, how a reject option was made."""

    def decide(self, scores: NDArray[np.floating], codes: NDArray[np.integer]) -> NDArray[np.bool_]:
        return scores >= np.append(self.thresholds, self.fallback).take(codes)


def unchanged(groups: int, threshold: float = 0.5) -> Rule:
    """The model's own decisions."""
    return Rule(np.full(groups, threshold, dtype=np.float64), threshold)


def reject_option(
    favored: NDArray[np.bool_], tau: float, *, two_sided: bool = False, threshold: float = 0.5
) -> Rule:
    """Kamiran's reject option: a favored group's row with 1 − τ ≤ p ≤ τ becomes positive.

    `favored` holds one flag for each group code. In the two-sided form, the other groups' rows in
    that region become negative.
    """
    low, high = reject_region(np.asarray(tau), threshold)
    return Rule(np.where(favored, low, high if two_sided else threshold), threshold, tau, favored)


def reject_region(
    tau: NDArray[np.float64], threshold: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The thresholds that take in all of the reject region, and that leave all of it out.

    The region reaches a share 2τ − 1 of the way from the model's threshold to 0 and to 1, which
    at a threshold of 0.5 is 1 − τ to τ.
    """
    reach = 2 * tau - 1
    low, high = threshold - reach * threshold, threshold + reach * (1 - threshold)
    above = np.round(high + 10.0**-DECIMALS, DECIMALS)
    return np.minimum(np.round(low, DECIMALS), threshold), above
