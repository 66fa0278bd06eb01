"""Every rate, defined once as a function of counts. A rate with no denominator is NaN.

A rate's form (a share, a rising function of another rate, a gap or a quotient) also decides how
`uncertainty` finds its interval.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from paritywatch.fairness.metrics.counts import Counts, Floats

RateName = Literal[
    "selection_rate",
    "prevalence",
    "accuracy",
    "balanced_accuracy",
    "true_positive_rate",
    "false_positive_rate",
    "true_negative_rate",
    "false_negative_rate",
    "precision",
    "negative_predictive_value",
    "f1",
    "false_negatives_per_false_positive",
    "error_balance",
    "informedness",
]


def divide(top: Floats, bottom: Floats) -> Floats:
    """NaN wherever there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class Share:
    """The rows in the cells `hits`, out of those in `hits` or `misses`."""

    hits: tuple[str, ...]
    misses: tuple[str, ...]

    def __call__(self, counts: Counts) -> Floats:
        hits = counts.total(self.hits)
        return divide(hits, hits + counts.total(self.misses))

    @cached_property
    def cells(self) -> Floats:
        """For the hits and for the misses, 1 at each field of `Counts` that is one of them."""
        return np.array([np.isin(Counts._fields, side) for side in (self.hits, self.misses)], float)


@dataclass(frozen=True)
class Rising:
    """An increasing function of another rate."""

    inner: "Formula"
    function: Callable[[Floats], Floats]

    def __call__(self, counts: Counts) -> Floats:
        return self.function(self.inner(counts))


@dataclass(frozen=True)
class Gap:
    first: Share
    second: Share

    def __call__(self, counts: Counts) -> Floats:
        return self.first(counts) - self.second(counts)


@dataclass(frozen=True)
class Quotient:
    first: Share
    second: Share

    def __call__(self, counts: Counts) -> Floats:
        return divide(self.first(counts), self.second(counts))


Formula = Share | Rising | Gap | Quotient


def shares_in(formula: Formula) -> tuple[Share, ...]:
    if isinstance(formula, Rising):
        return shares_in(formula.inner)
    return (formula,) if isinstance(formula, Share) else (formula.first, formula.second)


@dataclass(frozen=True)
class Rate:
    formula: Formula
    words: str
    needs: str
    """What a group must have for the rate to exist. It completes 'The group has no ...'."""
    better: Literal["higher", "lower"] | None = None
    """Which way means fewer errors. None where that depends on what a decision leads to."""

    def __call__(self, counts: Counts) -> Floats:
        return self.formula(counts)


_SELECTED = Share(("tp", "fp", "unlabeled_selected"), ("tn", "fn", "unlabeled_rejected"))
_TPR = Share(("tp",), ("fn",))
_FPR = Share(("fp",), ("tn",))
_FNR = Share(("fn",), ("tp",))
_POSITIVES = "rows with a positive label"
_NEGATIVES = "rows with a negative label"
_BOTH = "rows with a positive label, or none with a negative one"

UNLABELED = Share(("unlabeled_selected", "unlabeled_rejected"), ("tp", "fp", "tn", "fn"))
"""Describes the data and not the model, so it is no rate of a report."""

RATES: dict[RateName, Rate] = {
    "selection_rate": Rate(_SELECTED, "selection rate", "rows"),
    "prevalence": Rate(Share(("tp", "fn"), ("tn", "fp")), "prevalence", "labeled rows"),
    "accuracy": Rate(Share(("tp", "tn"), ("fp", "fn")), "accuracy", "labeled rows", "higher"),
    "balanced_accuracy": Rate(
        Rising(Gap(_TPR, _FPR), lambda gap: (1 + gap) / 2), "balanced accuracy", _BOTH, "higher"
    ),
    "true_positive_rate": Rate(_TPR, "true positive rate", _POSITIVES, "higher"),
    "false_positive_rate": Rate(_FPR, "false positive rate", _NEGATIVES, "lower"),
    "true_negative_rate": Rate(Share(("tn",), ("fp",)), "true negative rate", _NEGATIVES, "higher"),
    "false_negative_rate": Rate(_FNR, "false negative rate", _POSITIVES, "lower"),
    "precision": Rate(
        Share(("tp",), ("fp",)), "precision", "labeled rows with a positive decision", "higher"
    ),
    "negative_predictive_value": Rate(
        Share(("tn",), ("fn",)),
        "negative predictive value",
        "labeled rows with a negative decision",
        "higher",
    ),
    "f1": Rate(
        Rising(Share(("tp",), ("fp", "fn")), lambda jaccard: 2 * jaccard / (1 + jaccard)),
        "F1 score",
        "labeled rows with a positive label or decision",
        "higher",
    ),
    "false_negatives_per_false_positive": Rate(
        Rising(Share(("fn",), ("fp",)), lambda share: divide(share, 1 - share)),
        "number of false negatives per false positive",
        "false positives",
    ),
    "error_balance": Rate(
        Quotient(_FPR, _FNR),
        "false positive rate over false negative rate",
        f"false negatives, or no {_NEGATIVES}",
    ),
    "informedness": Rate(
        Gap(_TPR, _FPR), "true positive rate minus false positive rate", _BOTH, "higher"
    ),
}
