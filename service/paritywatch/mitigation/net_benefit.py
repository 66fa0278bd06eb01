"""This module values decisions by their net benefit (Vickers and Elkin 2006).

Net benefit is the true positives less the false positives divided by `miss_cost`, which is how many
false alarms one miss is worth. At a cost of 1 it ranks decisions as accuracy does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit, ndtri

from paritywatch.arrays import Codes, Floats, Mask, sums_by
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.reporting.estimate import UNDEFINED, Estimate, estimates
from paritywatch.stats.estimators import mean
from paritywatch.stats.logistic import fit_logistic
from paritywatch.stats.partition import Partition

PER_ROWS = 1000
"""Net benefit is given for this many rows."""
_BANDWIDTH = 1.2
"""The kernel's width in normal scores is this times the rarer label's count to the power −1/5."""
_NEIGHBORS = 10
"""The kernel is widened until it reaches this many rows of each label."""
_REACH = 2
"""A row is within reach if it is no further from the threshold than this many widths."""


def implied_miss_cost(
    scores: Floats,
    labels: Codes,
    decisions: Mask,
    weights: Floats | None = None,
    label_weights: Floats | None = None,
) -> float:
    """Estimate how many false alarms one miss is worth to whoever chose the model's threshold.

    If the risk at the threshold is r, that is (1 − r) ÷ r. The risk comes from a local logistic
    regression of the labels on the normal scores of the ranks, so any increasing function of the
    scores gives the same cost. It is rounded to three digits, and is 1 without both labels.

    Args:
        scores: Each row's score. A higher one is the more positive.
        labels: Each row's label as 1, 0 or -1 for missing.
        decisions: The model's decisions, whose share places the threshold among the ranks.
        weights: Each row's weight. By default every row counts once.
        label_weights: The weights of the labeled rows, if they stand for unlabeled ones too.

    Example:
        >>> implied_miss_cost(risk, ill, risk >= 0.05)  # For calibrated risks, near 19.
    """
    rarer = min(np.count_nonzero(labels == label) for label in (0, 1))
    if not rarer:
        return 1
    weights = np.ones(len(scores)) if weights is None else weights
    label_weights = weights if label_weights is None else label_weights
    level = np.unique(scores, return_inverse=True)[1]
    shares = sums_by(level, weights) / weights.sum()
    edge = 0.5 / len(scores)
    midranks = np.clip(shares.cumsum() - shares / 2, edge, 1 - edge)
    threshold = np.clip(1 - np.average(decisions, weights=weights), edge, 1 - edge)
    distance = ndtri(midranks) - ndtri(threshold)

    width = max(_BANDWIDTH * rarer**-0.2, _reach_needed(distance, level, labels) / _REACH)
    near = (labels >= 0) & (np.abs(distance) <= 2 * _REACH * width)[level]
    position = distance[level[near]] / width
    kernel = np.exp(-(position**2) / 2) * label_weights[near]
    # Half a row of each label keeps the fit finite where the scores separate the labels.
    size = kernel.sum() ** 2 / np.sum(kernel**2)
    outcomes, kernel = (labels[near] * size + 0.5) / (size + 1), kernel / kernel.sum()
    start = np.array([[logit(outcomes @ kernel)], [0.0]])
    design, group = np.stack([np.ones_like(position), position]), np.zeros(len(kernel), np.int8)
    log_odds = fit_logistic(design, 0, outcomes, kernel, group, start)[0, 0]
    if np.isnan(log_odds) or np.ptp(position) == 0:
        log_odds = start[0, 0]
    # The rows cannot show odds that are longer than their number.
    return float(f"{np.exp(-np.clip(log_odds, *logit([edge, 1 - edge]))):.3g}")


def _reach_needed(distance: Floats, level: Codes, labels: Codes) -> float:
    """Return the distance that takes in both labels, and a score on each side of the threshold."""
    sides = [side.min() for side in (distance[distance > 0], -distance[distance < 0]) if len(side)]
    for label in (0, 1):
        own = np.abs(distance)[level[labels == label]]
        last = min(_NEIGHBORS, len(own)) - 1
        sides.append(np.partition(own, last)[last])
    return float(max(sides))


def all_rows(rows: AuditInputs) -> Partition:
    """Return an audit's rows as one level, with their subjects and weights."""
    size = len(rows.decisions)
    subjects = np.arange(size) if rows.subjects is None else rows.subjects
    return Partition("", ["all"], np.zeros(size, np.int8), subjects, weights=rows.weights)


@dataclass(frozen=True)
class NetBenefit:
    """An estimator of the net benefit of any decisions on some rows, per 1,000 labeled rows.

    Example:
        >>> NetBenefit.of(rows, miss_cost=19).estimate(scores >= 0.05)
    """

    worth: Floats | None
    """This is what selecting each row adds, with NaN if it has no label. It is None if none has."""
    everyone: Partition
    confidence: float

    @classmethod
    def of(cls, rows: AuditInputs, miss_cost: float) -> Self:
        """Value each of an audit's rows at this cost of a miss."""
        worth = None if rows.labels is None else np.array([-1 / miss_cost, 1, np.nan])[rows.labels]
        return cls(worth, all_rows(rows), rows.spec.confidence)

    def value(self, decisions: Mask) -> float:
        """Return the decisions' net benefit without its interval, or NaN without labels."""
        if self.worth is None:
            return np.nan
        known = ~np.isnan(self.worth)
        weights = None if self.everyone.weights is None else self.everyone.weights[known]
        return PER_ROWS * float(np.average((self.worth * decisions)[known], weights=weights))

    def estimate(self, decisions: Mask, baseline: Mask | None = None) -> Estimate:
        """Estimate the decisions' net benefit or, with a `baseline`, its paired change from that.

        The interval is Student's, from a jackknife over subjects.
        """
        if self.worth is None:
            return UNDEFINED
        selected = decisions if baseline is None else np.subtract(decisions, baseline, dtype=float)
        values = PER_ROWS * self.worth * selected
        return estimates(mean(self.everyone, values).at(self.confidence))[0]
