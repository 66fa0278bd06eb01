"""Every rate, defined once as a function of counts. A rate with no denominator is NaN.

A rate's form (a proportion, a monotone transform, a difference or a ratio) also decides how
`rate_intervals` finds its interval.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from paritywatch.arrays import Floats, divide
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.stats.proportions import Cells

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


@dataclass(frozen=True)
class Proportion:
    """The rows in the cells `hits`, out of those in `hits` or `misses`."""

    hits: tuple[str, ...]
    misses: tuple[str, ...]

    def __call__(self, counts: Counts) -> Floats:
        """Compute the rate from counts."""
        hits = counts.total(self.hits)
        return divide(hits, hits + counts.total(self.misses))

    @cached_property
    def cells(self) -> tuple[Cells, Cells]:
        """The positions in `Counts` of the hits, and of the misses."""
        position = Counts._fields.index
        return tuple(map(position, self.hits)), tuple(map(position, self.misses))


@dataclass(frozen=True)
class MonotoneTransform:
    """An increasing function of another rate."""

    inner: "Formula"
    function: Callable[[Floats], Floats]

    def __call__(self, counts: Counts) -> Floats:
        """Compute the rate from counts."""
        return self.function(self.inner(counts))


@dataclass(frozen=True)
class Difference:
    """One proportion minus another."""

    first: Proportion
    second: Proportion

    def __call__(self, counts: Counts) -> Floats:
        """Compute the rate from counts."""
        return self.first(counts) - self.second(counts)


@dataclass(frozen=True)
class Ratio:
    """One proportion divided by another."""

    first: Proportion
    second: Proportion

    def __call__(self, counts: Counts) -> Floats:
        """Compute the rate from counts."""
        return divide(self.first(counts), self.second(counts))


Formula = Proportion | MonotoneTransform | Difference | Ratio


def proportions_in(formula: Formula) -> tuple[Proportion, ...]:
    """Return the proportions that a formula is made of."""
    if isinstance(formula, MonotoneTransform):
        return proportions_in(formula.inner)
    return (formula,) if isinstance(formula, Proportion) else (formula.first, formula.second)


@dataclass(frozen=True)
class Rate:
    """A rate's formula, and the words that reports use for it."""

    formula: Formula
    words: str
    needs: str
    """What a group must have for the rate to exist. It completes 'The group has no ...'."""
    better: Literal["higher", "lower"] | None = None
    """Which way means fewer errors. None where that depends on what a decision leads to."""

    def __call__(self, counts: Counts) -> Floats:
        """Compute the rate from counts."""
        return self.formula(counts)


_SELECTED = Proportion(("tp", "fp", "unlabeled_selected"), ("tn", "fn", "unlabeled_rejected"))
_TPR = Proportion(("tp",), ("fn",))
_FPR = Proportion(("fp",), ("tn",))
_FNR = Proportion(("fn",), ("tp",))
_POSITIVES = "rows with a positive label"
_NEGATIVES = "rows with a negative label"
_BOTH = "rows with a positive label, or none with a negative one"

UNLABELED = Proportion(("unlabeled_selected", "unlabeled_rejected"), ("tp", "fp", "tn", "fn"))
"""The share of rows without a label. It describes the data, so it is not among the rates."""

RATES: dict[RateName, Rate] = {
    "selection_rate": Rate(_SELECTED, "selection rate", "rows"),
    "prevalence": Rate(Proportion(("tp", "fn"), ("tn", "fp")), "prevalence", "labeled rows"),
    "accuracy": Rate(Proportion(("tp", "tn"), ("fp", "fn")), "accuracy", "labeled rows", "higher"),
    "balanced_accuracy": Rate(
        MonotoneTransform(Difference(_TPR, _FPR), lambda gap: (1 + gap) / 2),
        "balanced accuracy",
        _BOTH,
        "higher",
    ),
    "true_positive_rate": Rate(_TPR, "true positive rate", _POSITIVES, "higher"),
    "false_positive_rate": Rate(_FPR, "false positive rate", _NEGATIVES, "lower"),
    "true_negative_rate": Rate(
        Proportion(("tn",), ("fp",)), "true negative rate", _NEGATIVES, "higher"
    ),
    "false_negative_rate": Rate(_FNR, "false negative rate", _POSITIVES, "lower"),
    "precision": Rate(
        Proportion(("tp",), ("fp",)), "precision", "labeled rows with a positive decision", "higher"
    ),
    "negative_predictive_value": Rate(
        Proportion(("tn",), ("fn",)),
        "negative predictive value",
        "labeled rows with a negative decision",
        "higher",
    ),
    "f1": Rate(
        MonotoneTransform(
            Proportion(("tp",), ("fp", "fn")), lambda jaccard: 2 * jaccard / (1 + jaccard)
        ),
        "F1 score",
        "labeled rows with a positive label or decision",
        "higher",
    ),
    "false_negatives_per_false_positive": Rate(
        MonotoneTransform(Proportion(("fn",), ("fp",)), lambda share: divide(share, 1 - share)),
        "number of false negatives per false positive",
        "false positives",
    ),
    "error_balance": Rate(
        Ratio(_FPR, _FNR),
        "false positive rate over false negative rate",
        f"false negatives, or no {_NEGATIVES}",
    ),
    "informedness": Rate(
        Difference(_TPR, _FPR), "true positive rate minus false positive rate", _BOTH, "higher"
    ),
}
