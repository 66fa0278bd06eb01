"""The definitions of fairness: which rates must be alike between a group and the reference."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator

from paritywatch.fairness.metrics.rates import RATES, Effect, RateName
from paritywatch.schema import CRITERION_ALIASES


def _resolve_alias(name: object) -> object:
    return CRITERION_ALIASES.get(name, name) if isinstance(name, str) else name


_Name = Literal[
    "statistical_parity",
    "equal_opportunity",
    "equalized_odds",
    "equal_accuracy",
    "balanced_accuracy_equality",
    "conditional_use_accuracy_equality",
    "treatment_equality",
    "error_balance_equality",
    "equalizing_disincentives",
    "predictive_parity",
    "predictive_equality",
    "false_negative_rate_parity",
    "false_discovery_rate_parity",
    "false_omission_rate_parity",
    "auc_parity",
    "sufficiency",
    "error_parity",
    "bias_parity",
]
CriterionName = Annotated[_Name, BeforeValidator(_resolve_alias)]
Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Criterion:
    """A definition of fairness: its name in sentences, and the rates that it compares."""

    words: str
    rates: tuple[RateName, ...]
    tolerance: float | None = None
    """Where a rate can be zero or negative a ratio means nothing, so the difference is judged,
    within plus or minus this. Otherwise the ratio is judged, against the spec's band."""
    always_reported: bool = True
    """Whether a report has it even where it does not decide the verdict."""
    mean: RateName | None = None
    """The measure that it compares in a regression. Without one, it is about decisions."""

    def rates_in(self, task: Task) -> tuple[RateName, ...]:
        """Return the rates that it compares in an audit of this task."""
        return (self.mean,) if self.mean and task == "regression" else self.rates

    @property
    def needs_regression(self) -> bool:
        """Whether the criterion is about the errors of a numeric prediction."""
        return self.rates == (self.mean,)

    @property
    def needs_scores(self) -> bool:
        """Whether the criterion is about scores, whatever the threshold."""
        return any(RATES[rate].needs_scores for rate in self.rates)

    @property
    def needs_labels(self) -> bool:
        """Whether the criterion can be judged only with true outcomes."""
        return self.rates != ("selection_rate",)


def _on_request(words: str, rate: RateName, mean: RateName | None = None) -> Criterion:
    return Criterion(words, (rate,), always_reported=False, mean=mean)


CRITERIA: dict[CriterionName, Criterion] = {
    "statistical_parity": Criterion("statistical parity", ("selection_rate",)),
    "equal_opportunity": Criterion("equal opportunity", ("true_positive_rate",)),
    "equalized_odds": Criterion("equalized odds", ("true_positive_rate", "false_positive_rate")),
    "equal_accuracy": Criterion("equal accuracy", ("accuracy",)),
    "balanced_accuracy_equality": Criterion("balanced accuracy equality", ("balanced_accuracy",)),
    "conditional_use_accuracy_equality": Criterion(
        "conditional use accuracy equality", ("precision", "negative_predictive_value")
    ),
    "treatment_equality": Criterion("treatment equality", ("false_negatives_per_false_positive",)),
    "error_balance_equality": Criterion("error balance equality", ("error_balance",)),
    "equalizing_disincentives": Criterion("equalizing disincentives", ("informedness",), 0.1),
    "predictive_parity": _on_request("predictive parity", "precision"),
    "predictive_equality": _on_request("predictive equality", "false_positive_rate"),
    "false_negative_rate_parity": _on_request("false negative rate parity", "false_negative_rate"),
    "false_discovery_rate_parity": _on_request(
        "false discovery rate parity", "false_discovery_rate"
    ),
    "false_omission_rate_parity": _on_request("false omission rate parity", "false_omission_rate"),
    "auc_parity": _on_request("AUC parity", "auc"),
    "sufficiency": _on_request(
        "sufficiency", "outcome_at_equal_score", "mean_outcome_at_equal_score"
    ),
    "error_parity": _on_request("error parity", "mean_absolute_error", "mean_absolute_error"),
    "bias_parity": _on_request("bias parity", "mean_error", "mean_error"),
}

PAPER_CRITERIA: tuple[CriterionName, ...] = (
    "statistical_parity",
    "equal_opportunity",
    "equalized_odds",
    "equal_accuracy",
)
"""The four of Cheong et al., 'Towards Gender Fairness for Mental Health Prediction' (2023)."""

DEFAULT_CRITERIA: dict[Effect | None, tuple[CriterionName, ...]] = {
    None: PAPER_CRITERIA,
    "assistive": ("equal_opportunity", "false_negative_rate_parity"),
    "punitive": ("predictive_equality",),
}
"""For each effect of a decision, the criteria about the error that harms a person."""


def reported_criteria(
    deciding: Collection[CriterionName], *, labeled: bool, decisions: bool = True
) -> list[CriterionName]:
    """Return the criteria that a report has, in their usual order."""
    return [
        name
        for name, criterion in CRITERIA.items()
        if ((criterion.always_reported and decisions) or name in deciding)
        and (labeled or not criterion.needs_labels)
    ]
