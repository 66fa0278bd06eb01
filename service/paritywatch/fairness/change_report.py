"""What a comparison of two models on the same rows answers."""

from typing import Literal

from paritywatch.fairness.criteria import CriterionName
from paritywatch.fairness.rates import RateName
from paritywatch.fairness.report import Estimate
from paritywatch.schema import Output

ChangeVerdict = Literal["fairer", "less_fair", "inconclusive", "undefined"]


class RateChange(Output):
    before: float | None
    after: float | None
    difference: Estimate
    """After − before."""


class RateChanges(Output):
    selection_rate: RateChange
    accuracy: RateChange
    balanced_accuracy: RateChange
    true_positive_rate: RateChange
    false_positive_rate: RateChange
    precision: RateChange
    negative_predictive_value: RateChange
    f1: RateChange


class GroupChange(Output):
    name: str
    rows: int
    newly_selected: int
    """Rows that the baseline decided negative, and this model positive."""
    newly_rejected: int
    rates: RateChanges


class ComparisonChange(Output):
    """One rate of one criterion, for one group against the reference."""

    criterion: CriterionName
    group: str
    rate: RateName
    judged_on: Literal["ratio", "difference"]
    band: list[float]
    before: float | None
    """The baseline's ratio or difference. A ratio is null where the reference's rate is 0."""
    after: float | None
    within_band_before: bool | None
    within_band_after: bool | None
    gain: Estimate
    """How much nearer to parity it came. A ratio's distance from parity is 1 minus the lower rate
    over the higher, so from 0.5 or from 2 to 0.9 is a gain of 0.4."""
    verdict: ChangeVerdict
    """Whether the gain is sure to be above or below 0, allowing for the number of models tried and
    for the criterion's groups and rates."""


class AttributeChange(Output):
    columns: list[str]
    reference: str | None
    groups: list[GroupChange]
    comparisons: list[ComparisonChange]


class Change(Output):
    """From a baseline to another model on the same rows. Intervals are paired by subject."""

    overall: GroupChange
    attributes: list[AttributeChange]
