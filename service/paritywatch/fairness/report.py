"""What an audit answers."""

import math
from typing import Literal, Self

from paritywatch.fairness.criteria import CriterionName
from paritywatch.fairness.rates import RateName
from paritywatch.fairness.spec import AuditSpec
from paritywatch.schema import Output

Verdict = Literal["fair", "unfair", "inconclusive", "undefined"]
Severity = Literal["info", "warning"]


class Estimate(Output):
    """A value with its confidence interval. An end that is null beside a number is unbounded."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, value: float, low: float, high: float) -> Self:
        """From plain numbers, of which NaN and infinity become null."""
        return cls(value=finite(value), low=finite(low), high=finite(high))


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


class Confusion(Output):
    """Labeled rows by label and decision. Weights do not change these."""

    tp: int
    fp: int
    tn: int
    fn: int


class Rates(Output):
    """A rate with no denominator is null, never 0."""

    selection_rate: Estimate
    prevalence: Estimate
    accuracy: Estimate
    balanced_accuracy: Estimate
    true_positive_rate: Estimate
    false_positive_rate: Estimate
    true_negative_rate: Estimate
    false_negative_rate: Estimate
    precision: Estimate
    negative_predictive_value: Estimate
    f1: Estimate


class ClassResult(Output):
    """One class against the rest."""

    name: str
    counts: Confusion
    rates: Rates


class CalibrationBin(Output):
    """The labeled rows with scores from `start` up to `end`."""

    start: float
    end: float
    rows: int
    mean_score: float
    prevalence: Estimate
    """Close to `mean_score` where the model is calibrated."""


class ScoreQuality(Output):
    """How good the scores are, whatever the threshold. All but `auc` need probabilities."""

    auc: Estimate
    brier: Estimate
    calibration_gap: Estimate
    """Mean score minus prevalence: above 0, the model overstates the risk."""
    calibration: list[CalibrationBin]
    """The tenths of the range 0 to 1 that hold rows."""


class Group(Output):
    name: str
    rows: int
    subjects: int
    unlabeled: int
    """The part of `rows` without a label."""
    counts: Confusion | None
    """Null in a multi-class audit: see `classes`."""
    rates: Rates
    """In a multi-class audit only `accuracy` has a value: see `classes`."""
    classes: list[ClassResult]
    """Empty unless the audit is multi-class."""
    scores: ScoreQuality | None
    """Null unless the audit has a score and a label."""


class Component(Output):
    """One rate of a group, against the same rate of the reference."""

    rate: RateName
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    group_rate: Estimate
    reference_rate: Estimate
    ratio: Estimate
    difference: Estimate
    within_band: bool | None
    verdict: Verdict
    reason: str


class Comparison(Output):
    """One criterion, for one group against the reference."""

    criterion: CriterionName
    group: str
    rate: RateName
    """The headline component's: the one furthest from parity, outside the band if any is."""
    class_name: str | None
    """The headline component's class, in a multi-class audit."""
    ratio: Estimate
    """Group ÷ reference."""
    difference: Estimate
    """Group − reference."""
    judged_on: Literal["ratio", "difference"]
    band: list[float]
    """The lowest and highest fair value of what is judged."""
    within_band: bool | None
    """Whether the value alone is in the band, ignoring its uncertainty. Null if there is none."""
    verdict: Verdict
    """What the interval can bear."""
    reason: str
    subjects_needed: int | None
    """If inconclusive, about how many subjects the two groups need in all, should their rates
    stay as they are. Null where no practical number would do."""
    deciding: bool
    """Whether it counts toward the report's verdict."""
    survives_correction: bool | None
    """If deciding and unfair: whether it stays so, allowing for the number of comparisons."""
    components: list[Component]


class ThresholdCurve(Output):
    """How one group's ratio for one rate moves with the threshold."""

    group: str
    rate: RateName
    ratios: list[float | None]
    """One for each of the report's `thresholds`."""


class Attribute(Output):
    """A sensitive column, or the intersection of several."""

    columns: list[str]
    reference: str | None
    """Null only where there is no group at all, as in an empty window."""
    unknown_rows: int
    """Rows that belong to no group."""
    groups: list[Group]
    comparisons: list[Comparison]
    threshold_curves: list[ThresholdCurve]


class RowTally(Output):
    """`received` is `used` plus `without_prediction` plus `zero_weight`."""

    received: int
    used: int
    unlabeled: int
    """The part of `used` that counts for statistical parity alone."""
    without_prediction: int
    """Left out, because the prediction or the score is missing."""
    zero_weight: int
    """Left out, because the weight is 0."""


class Finding(Output):
    """Something to know before acting on the numbers."""

    code: str
    severity: Severity
    message: str


class Provenance(Output):
    data_sha256: str
    """The hash of the uploaded file or, where there is none, of the values that were used."""
    spec: AuditSpec
    """With its defaults filled in."""
    version: str
    """Of paritywatch."""


class Report(Output):
    schema_version: int
    verdict: Verdict
    summary: str
    """Who is worse off, by how much and how sure that is, in a few plain sentences."""
    rows: RowTally
    overall: Group
    attributes: list[Attribute]
    thresholds: list[float]
    """Where the attributes' `threshold_curves` are measured. Empty without a score."""
    findings: list[Finding]
    provenance: Provenance
