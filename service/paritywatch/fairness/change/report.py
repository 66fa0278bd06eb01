"""What a comparison of two models on the same rows answers."""

from typing import Literal

from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output

JudgedOn = Literal["ratio", "difference"]
ChangeVerdict = Literal["fairer", "less_fair", "inconclusive", "undefined"]


class RateChange(Output):
    """One rate under the baseline and under this model."""

    before: float | None
    """The rate under the baseline. Null if the rate has no denominator."""
    after: float | None
    """The rate under this model."""
    difference: Estimate
    """After − before."""


class RateChanges(Output):
    """The change in each rate of performance."""

    selection_rate: RateChange
    """Positive decisions out of all rows."""
    accuracy: RateChange
    """Right decisions out of labeled rows."""
    balanced_accuracy: RateChange
    """The mean of the true positive and true negative rates."""
    true_positive_rate: RateChange
    """TP / (TP + FN), or sensitivity."""
    false_positive_rate: RateChange
    """FP / (FP + TN)."""
    precision: RateChange
    """TP / (TP + FP)."""
    negative_predictive_value: RateChange
    """TN / (TN + FN)."""
    f1: RateChange
    """2TP / (2TP + FP + FN)."""


class GroupChange(Output):
    """What changes for one group."""

    name: str
    """The group's name, as in the audit."""
    rows: int
    """The group's rows that both models decided."""
    newly_selected: int
    """Rows that the baseline decided negative, and this model positive."""
    newly_rejected: int
    """Rows that the baseline decided positive, and this model negative."""
    rates: RateChanges
    """The group's performance under both models."""
    auc: RateChange | None = None
    """The AUC of both models' scores. Null unless there are two scores and a label."""


class ComparisonChange(Output):
    """One rate of one criterion, for one group against the reference."""

    criterion: CriterionName
    """The definition of fairness."""
    group: str
    """The group that is compared with the reference."""
    rate: RateName
    """One of the rates that the criterion compares."""
    judged_on: JudgedOn
    """What `band`, `before` and `after` are: group ÷ reference, or group − reference."""
    band: list[float]
    """The lowest and highest value that count as fair."""
    before: float | None
    """The baseline's ratio or difference. A ratio is null where the reference's rate is 0."""
    after: float | None
    """This model's ratio or difference."""
    within_band_before: bool | None
    """Whether the baseline's value is in the band, whatever its interval. Null if there is none."""
    within_band_after: bool | None
    """Whether this model's value is in the band."""
    gain: Estimate
    """How much nearer to parity it came. A ratio's distance from parity is 1 minus the lower rate
    over the higher, so from 0.5 or from 2 to 0.9 is a gain of 0.4."""
    verdict: ChangeVerdict
    """Whether the gain is sure to be above or below 0, allowing for the number of models tried and
    for the criterion's groups and rates."""


class AttributeChange(Output):
    """What changes for the groups of one sensitive attribute."""

    columns: list[str]
    """One sensitive column, or several for their intersection."""
    reference: str | None
    """The group that the others are compared with. Null if there are no groups."""
    groups: list[GroupChange]
    """What changes for each group."""
    comparisons: list[ComparisonChange]
    """What changes in fairness, by every criterion that the data can give."""


class Change(Output):
    """The change from a baseline to another model on the same rows, paired by subject."""

    overall: GroupChange
    """What changes for all rows together."""
    attributes: list[AttributeChange]
    """What changes for each sensitive attribute, in the audit's order."""
