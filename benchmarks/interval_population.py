"""Simulated people whose true rates are known exactly, to test intervals against.

A row's score is Φ(z + μ), where z is standard normal and μ depends on the label, and a score of
one half or more is a positive decision. The rows of one subject share a part of z.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, owens_t

MEAN_ROWS = 8
NEGATIVE_WEIGHT = 4


class Model(NamedTuple):
    tpr: float
    fpr: float
    prevalence: float


@dataclass(frozen=True)
class Design:
    rows: Literal["one", "even", "log-normal"] = "one"
    """For each subject."""
    correlation: float = 0
    """Between the decisions on two rows with the same subject and label."""
    diagnosed: bool = False
    """Whether the label belongs to the subject. Otherwise it correlates as decisions do."""
    weights: Literal["log-normal", "by label"] | None = None


def draw(model, design, subjects, rng):
    """The columns of a sample of that many subjects, as arrays."""
    counts = np.full(subjects, 1 if design.rows == "one" else MEAN_ROWS)
    if design.rows == "log-normal":
        counts = np.ceil(rng.lognormal(np.log(MEAN_ROWS) - 0.5, 1, subjects)).astype(int)
    subject = np.arange(subjects).repeat(counts)

    def normal(shared):
        own, common = rng.standard_normal(len(subject)), rng.standard_normal(subjects)
        return np.sqrt(shared) * common.repeat(counts) + np.sqrt(1 - shared) * own

    alike = 1 if design.diagnosed else _shared_part(model.prevalence, design.correlation)
    label = normal(alike) < ndtri(model.prevalence)
    shared = [_shared_part(rate, design.correlation) for rate in (model.fpr, model.tpr)]
    z = normal(np.take(shared, label))
    score = ndtr(z + ndtri([model.fpr, model.tpr]).take(label))
    columns = {"subject": subject, "label": label.astype(np.int8), "score": score}
    if design.weights == "log-normal":
        columns["weight"] = rng.lognormal(0, 0.75, subjects).repeat(counts)
    elif design.weights == "by label":
        columns["weight"] = np.where(label, 1.0, NEGATIVE_WEIGHT)
    return columns


@cache
def truth(model, design):
    """Every quantity that has an interval, from its textbook definition."""
    tpr, fpr, positive = model
    if design.weights == "by label":
        positive /= positive + NEGATIVE_WEIGHT * (1 - positive)
    tp, fn = positive * tpr, positive * (1 - tpr)
    fp, tn = (1 - positive) * fpr, (1 - positive) * (1 - fpr)
    z, mass = np.polynomial.hermite_e.hermegauss(60)
    mass /= mass.sum()
    high, low = ndtr(z + ndtri(tpr)), ndtr(z + ndtri(fpr))

    def prevalence_in(tenth):
        edges = ndtri(np.array([tenth, tenth + 1]) / 10)
        a, b = (np.diff(ndtr(edges - ndtri(rate)))[0] for rate in (tpr, fpr))
        return positive * a / (positive * a + (1 - positive) * b)

    return {
        "selection_rate": tp + fp,
        "prevalence": positive,
        "accuracy": tp + tn,
        "balanced_accuracy": (tpr + 1 - fpr) / 2,
        "true_positive_rate": tpr,
        "false_positive_rate": fpr,
        "true_negative_rate": 1 - fpr,
        "false_negative_rate": 1 - tpr,
        "precision": tp / (tp + fp),
        "negative_predictive_value": tn / (tn + fn),
        "false_discovery_rate": fp / (tp + fp),
        "false_omission_rate": fn / (tn + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "false_negatives_per_false_positive": fn / fp,
        "error_balance": fpr / (1 - tpr),
        "informedness": tpr - fpr,
        "auc": ndtr((ndtri(tpr) - ndtri(fpr)) / np.sqrt(2)),
        "brier": mass @ (positive * (1 - high) ** 2 + (1 - positive) * low**2),
        "calibration_gap": mass @ (positive * high + (1 - positive) * low) - positive,
        **{f"tenth {tenth}": prevalence_in(tenth) for tenth in range(10)},
    }


@cache
def _shared_part(rate, correlation):
    """The correlation of two normals at which two events of that rate have `correlation`."""

    def excess(r):
        # Owen (1956): both are below Φ⁻¹(rate) with this probability.
        both = rate - 2 * owens_t(ndtri(rate), np.sqrt((1 - r) / (1 + r)))
        return (both - rate**2) / (rate * (1 - rate)) - correlation

    return brentq(excess, 0, 1) if correlation else 0
