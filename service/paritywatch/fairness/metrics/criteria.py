"""The definitions of fairness: which rates must be alike between a group and the reference."""

from dataclasses import dataclass
from typing import Literal

from paritywatch.fairness.metrics.rates import RateName

CriterionName = Literal[
    "statistical_parity",
    "equal_opportunity",
    "equalized_odds",
    "equal_accuracy",
    "balanced_accuracy_equality",
    "conditional_use_accuracy_equality",
    "treatment_equality",
    "error_balance_equality",
    "equalizing_disincentives",
]


@dataclass(frozen=True)
class Criterion:
    """A definition of fairness: its name in sentences, and the rates that it compares."""

    words: str
    rates: tuple[RateName, ...]
    tolerance: float | None = None
    """Where a rate can be zero or negative a ratio means nothing, so the difference is judged,
    within plus or minus this. Otherwise the ratio is judged, against the spec's band."""

    @property
    def needs_labels(self) -> bool:
        """Whether the criterion can be judged only with true outcomes."""
        return self.rates != ("selection_rate",)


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
}

PAPER_CRITERIA: tuple[CriterionName, ...] = (
    "statistical_parity",
    "equal_opportunity",
    "equalized_odds",
    "equal_accuracy",
)
"""The four of Cheong et al., 'Towards Gender Fairness for Mental Health Prediction' (2023)."""
