"""Every rate that groups are compared on, defined once. A rate with no denominator is NaN.

A rate's form (a proportion, a monotone transform, a difference or a ratio) also decides how
`rate_intervals` finds its interval. A regression's measures are means, which `means` estimates.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from paritywatch.arrays import Floats, divide
from paritywatch.fairness.metrics.counts import CELLS, Counts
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
    "false_discovery_rate",
    "false_omission_rate",
    "auc",
    "outcome_at_equal_score",
    "mean_error",
    "mean_absolute_error",
    "mean_outcome_at_equal_score",
]
Effect = Literal["assistive", "punitive"]
Direction = Literal["higher", "lower"]

_ROUNDING = 1e-14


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

    @cached_property
    def denominator(self) -> Cells:
        """The positions in `Counts` of the hits and misses together, in ascending order."""
        return tuple(sorted(self.cells[0] + self.cells[1]))

    @property
    def needs_labels(self) -> bool:
        """Whether it leaves out the rows without a label."""
        return len(self.denominator) < CELLS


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


@dataclass(frozen=True)
class Mean:
    """The mean of a regression's outcomes, or of a function of its errors."""

    of_error: Callable[[Floats], Floats] | None = None

    def values(self, outcomes: Floats, predictions: Floats | None) -> Floats:
        """Return each row's value. An error is the prediction minus the outcome."""
        if self.of_error is None:
            return outcomes
        if predictions is None:
            raise ValueError("These rows have no predictions.")
        errors = predictions - outcomes
        # Floating-point error in a perfect prediction would otherwise have a ratio between groups.
        errors[abs(errors) <= _ROUNDING * abs(outcomes)] = 0
        return self.of_error(errors)

    def __call__(self, counts: Counts) -> Floats:
        """Refuse, since counts do not determine a mean."""
        raise ValueError("A regression's measure cannot be computed from counts.")


Formula = Proportion | MonotoneTransform | Difference | Ratio | Mean


def proportions_in(formula: Formula) -> tuple[Proportion, ...]:
    """Return the proportions that a formula is made of, or which have the rows of a mean."""
    if isinstance(formula, Mean):
        return (_PREVALENCE,)
    if isinstance(formula, MonotoneTransform):
        return proportions_in(formula.inner)
    return (formula,) if isinstance(formula, Proportion) else (formula.first, formula.second)


@dataclass(frozen=True)
class Rate:
    """A rate's formula, its direction, and the words that reports use for it."""

    formula: Formula
    words: str
    needs: str
    """What a group must have for the rate to exist. It completes 'The group has no ...'."""
    better: Direction | None = None
    """Which way means fewer errors. None if the rate does not measure errors."""
    people: str | None = None
    """What is true of the people in a proportion's numerator, as in 'more people missed'."""
    selects_more: Direction | None = None
    """Which way the rate moves if a group is given more positive decisions, where that is what the
    rate measures. A decision's effect then says which way is better."""
    bounds: tuple[float, float] = (0, 1)
    needs_scores: bool = False
    """Whether it is measured on scores. Its formula is then only what counts have in common with
    it: the cells that must be known."""
    at_equal_score: bool = False
    """Whether it exists only for a pair of groups, which are standardized to the same scores."""

    @property
    def is_mean(self) -> bool:
        """Whether it is a regression's measure, in the outcome's units."""
        return isinstance(self.formula, Mean)

    def __call__(self, counts: Counts) -> Floats:
        """Compute the rate from counts."""
        if self.needs_scores:
            raise ValueError(f"The {self.words} cannot be computed from counts.")
        return self.formula(counts)

    def favorable(self, effect: Effect | None) -> Direction | None:
        """Return which way serves a group better, or None if neither does.

        Without an effect, fewer errors are better, and otherwise more positive decisions.
        """
        if self.selects_more is None or (effect is None and self.better):
            return self.better
        if effect == "punitive":
            return "lower" if self.selects_more == "higher" else "higher"
        return self.selects_more


_SELECTED = Proportion(("tp", "fp", "unlabeled_selected"), ("tn", "fn", "unlabeled_rejected"))
_PREVALENCE = Proportion(("tp", "fn"), ("tn", "fp"))
_TPR = Proportion(("tp",), ("fn",))
_FPR = Proportion(("fp",), ("tn",))
_FNR = Proportion(("fn",), ("tp",))
_ANY = -math.inf, math.inf
_LABELED = "labeled rows"
_POSITIVES = "rows with a positive label"
_NEGATIVES = "rows with a negative label"
_BOTH = "rows with a positive label, or none with a negative one"
_FLAGGED = "labeled rows with a positive decision"
_CLEARED = "labeled rows with a negative decision"

UNLABELED = Proportion(("unlabeled_selected", "unlabeled_rejected"), ("tp", "fp", "tn", "fn"))
"""The share of rows without a label. It describes the data, so it is not among the rates."""

RATES: dict[RateName, Rate] = {
    "selection_rate": Rate(_SELECTED, "selection rate", "rows", None, "selected", "higher"),
    "prevalence": Rate(_PREVALENCE, "prevalence", _LABELED),
    "accuracy": Rate(
        Proportion(("tp", "tn"), ("fp", "fn")), "accuracy", _LABELED, "higher", "decided correctly"
    ),
    "balanced_accuracy": Rate(
        MonotoneTransform(Difference(_TPR, _FPR), lambda gap: (1 + gap) / 2),
        "balanced accuracy",
        _BOTH,
        "higher",
    ),
    "true_positive_rate": Rate(
        _TPR, "true positive rate", _POSITIVES, "higher", "correctly flagged", "higher"
    ),
    "false_positive_rate": Rate(
        _FPR, "false positive rate", _NEGATIVES, "lower", "falsely flagged", "higher"
    ),
    "true_negative_rate": Rate(
        Proportion(("tn",), ("fp",)), "true negative rate", _NEGATIVES, "higher", None, "lower"
    ),
    "false_negative_rate": Rate(
        _FNR, "false negative rate", _POSITIVES, "lower", "missed", "lower"
    ),
    "precision": Rate(
        Proportion(("tp",), ("fp",)), "precision", _FLAGGED, "higher", "correctly flagged"
    ),
    "negative_predictive_value": Rate(
        Proportion(("tn",), ("fn",)),
        "negative predictive value",
        _CLEARED,
        "higher",
        "correctly cleared",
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
        bounds=(0, math.inf),
    ),
    "error_balance": Rate(
        Ratio(_FPR, _FNR),
        "false positive rate over false negative rate",
        f"false negatives, or no {_NEGATIVES}",
        bounds=(0, math.inf),
    ),
    "informedness": Rate(
        Difference(_TPR, _FPR),
        "true positive rate minus false positive rate",
        _BOTH,
        "higher",
        bounds=(-1, 1),
    ),
    "false_discovery_rate": Rate(
        Proportion(("fp",), ("tp",)), "false discovery rate", _FLAGGED, "lower", "falsely flagged"
    ),
    "false_omission_rate": Rate(
        Proportion(("fn",), ("tn",)), "false omission rate", _CLEARED, "lower", "missed"
    ),
    "auc": Rate(Difference(_TPR, _FPR), "AUC", _BOTH, "higher", needs_scores=True),
    # More of the outcome at equal score means that the group's scores are too low.
    "outcome_at_equal_score": Rate(
        _PREVALENCE,
        "outcome rate at equal score",
        _LABELED,
        people="with the outcome",
        selects_more="lower",
        needs_scores=True,
        at_equal_score=True,
    ),
    "mean_error": Rate(
        Mean(lambda errors: errors), "mean error", _LABELED, selects_more="higher", bounds=_ANY
    ),
    "mean_absolute_error": Rate(
        Mean(abs), "mean absolute error", _LABELED, "lower", bounds=(0, math.inf)
    ),
    "mean_outcome_at_equal_score": Rate(
        Mean(),
        "mean outcome at equal score",
        _LABELED,
        selects_more="lower",
        bounds=_ANY,
        needs_scores=True,
        at_equal_score=True,
    ),
}
