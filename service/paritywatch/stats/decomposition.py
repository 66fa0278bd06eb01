"""Decompositions of a difference between two groups into parts that add up to it.

The rows come in blocks of subjects, and a delete-a-group jackknife (Kott 2001) leaves out each
block in turn. The covariance so allows for repeated rows, and for subjects who are in both groups.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from paritywatch.arrays import Floats, divide

BLOCKS = 30

Ends = tuple[float, float, float]
"""This is a value, and then the lower and the upper end of its confidence interval."""


@dataclass(frozen=True)
class Decomposition:
    """The parts of a difference, with their covariance."""

    parts: Floats
    covariance: Floats
    freedom: float

    @classmethod
    def of(cls, parts: Floats, replicates: Floats, freedom: float) -> Self:
        """Take the covariance from the parts as they are without each block in turn."""
        deviations, blocks = replicates - replicates.mean(axis=0), len(replicates)
        covariance = deviations.T @ deviations * (blocks - 1) / blocks
        return cls(parts, covariance, min(freedom, blocks - 1))

    def amount(self, chosen: Sequence[int], confidence: float) -> Ends:
        """Return the sum of the chosen parts, with Student's interval."""
        value, variance = self.parts[chosen].sum(), self.covariance[np.ix_(chosen, chosen)].sum()
        margin = self._quantile(confidence) * math.sqrt(max(variance, 0))
        return value, value - margin, value + margin

    def share(self, chosen: Sequence[int], confidence: float) -> Ends:
        """Return the chosen parts' share of the whole, with Fieller's interval.

        It is unbounded if the whole may be 0.
        """
        part, whole = float(self.parts[chosen].sum()), float(self.parts.sum())
        scaled = self._quantile(confidence) ** 2 * self.covariance
        # The ends are the roots of a·s² − 2b·s + c.
        a = whole**2 - scaled.sum()
        b = part * whole - scaled[chosen].sum()
        c = part**2 - scaled[np.ix_(chosen, chosen)].sum()
        share = part / whole if whole else math.nan
        if not a > 0:
            return share, -math.inf, math.inf
        root = math.sqrt(max(b**2 - a * c, 0))
        return share, min((b - root) / a, share), max((b + root) / a, share)

    def _quantile(self, confidence: float) -> float:
        return float(stdtrit(self.freedom, (1 + confidence) / 2))


def kitagawa(counts: Floats, freedom: float) -> Decomposition:
    """Split a difference in selection rates into base rates, true and false positive rates.

    `counts` has the axes (block, group, label, decision), and the second group is subtracted.
    """

    def parts_of(cells: Floats) -> Floats:
        by_label = cells.sum(axis=2)
        base = divide(by_label[:, 1], by_label.sum(axis=1))
        false, true = divide(cells[:, :, 1], by_label).T
        differences = np.array([rate[0] - rate[1] for rate in (base, true, false)])
        return np.asarray(differences * [np.mean(true - false), base.mean(), 1 - base.mean()])

    total = counts.sum(axis=0)
    replicates = np.array([parts_of(total - each) for each in counts])
    return Decomposition.of(parts_of(total), replicates, freedom)
