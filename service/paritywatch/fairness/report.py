"""The report of an audit."""

from typing import Literal

from paritywatch.fairness.change.report import Change, JudgedOn
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.regression_report import Errors, OutcomeProfile
from paritywatch.fairness.score_report import CalibrationBin as CalibrationBin
from paritywatch.fairness.score_report import ScoreQuality as ScoreQuality
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.report import Subgroup, SubgroupSearch
from paritywatch.inputs.roles import CROSS
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.presentable import Presentable
from paritywatch.schema import Output

Verdict = Literal["fair", "unfair", "inconclusive", "undefined"]


class Confusion(Output):
    """Labeled rows by label and decision. Weights do not change these."""

    tp: int
    """Positive label, positive decision."""
    fp: int
    """Negative label, positive decision."""
    tn: int
    """Negative label, negative decision."""
    fn: int
    """Positive label, negative decision."""


class Rates(Output):
    """A rate with no denominator is null, never 0."""

    selection_rate: Estimate
    """The share of rows with a positive decision, labeled or not."""
    prevalence: Estimate
    """The share of labeled rows with a positive label."""
    accuracy: Estimate
    """The share of labeled rows that are decided rightly."""
    balanced_accuracy: Estimate
    """The mean of the true positive and true negative rates."""
    true_positive_rate: Estimate
    """TP / (TP + FN): sensitivity, or recall."""
    false_positive_rate: Estimate
    """FP / (FP + TN)."""
    true_negative_rate: Estimate
    """TN / (FP + TN): specificity."""
    false_negative_rate: Estimate
    """FN / (TP + FN)."""
    precision: Estimate
    """TP / (TP + FP)."""
    negative_predictive_value: Estimate
    """TN / (TN + FN)."""
    f1: Estimate
    """2 TP / (2 TP + FP + FN)."""


class ClassResult(Output):
    """One class against the rest."""

    name: str
    """The class's name, as `classes` spells it."""
    counts: Confusion
    """The confusion table, with this class as the positive one."""
    rates: Rates
    """The rates, with this class as the positive one."""


class Group(Output):
    """The rows of one group, or all of them. A count that `suppress_below` hides is -1."""

    name: str
    """The name as most of its rows spell it. An intersection's names are joined by ' × '."""
    rows: int
    """The number of used rows that belong to the group."""
    subjects: int
    """The number of people with those rows. Without a subject column, the same as `rows`."""
    unlabeled: int
    """The part of `rows` without a label."""
    counts: Confusion | None
    """Null in a multi-class audit, which has `classes`, and in a regression without decisions.
    Null too if `suppress_below` hides any of the four."""
    rates: Rates
    """In a multi-class audit only `accuracy` has a value: see `classes`. In a regression they
    describe the decisions that `threshold` or `top` leads to, and without those have no values."""
    classes: list[ClassResult]
    """Empty unless the audit is multi-class."""
    scores: ScoreQuality | None
    """Null unless the audit has a score and a label. Null in a regression."""
    verdict: Verdict | None = None
    """The group's own verdict on the spec's criteria, corrected as the report's is. Null for the
    reference and for all rows together, and in a report of version 0.1.0."""
    favored: bool | None = None
    """If the verdict is `unfair`: whether that is only because the group is served better than the
    reference. Otherwise null."""
    errors: Errors | None = None
    """Null unless the audit is a regression with a label and a prediction."""
    outcomes: OutcomeProfile | None = None
    """Null unless the audit is a regression with a label."""
    above_median: int | None = None
    """The rows that score strictly above the report's `median_score` or, with `lower_is_positive`,
    strictly below it. Null if there is none."""


class Component(Output):
    """One rate of a group, against the same rate of the reference."""

    rate: RateName
    """Which rate is compared."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    reference: str | None = None
    """The group that it is compared with. Null in a report of version 0.1.0."""
    group_rate: Estimate
    """The rate in the group. With `strata`, both rates are standardized to the same strata."""
    reference_rate: Estimate
    """The rate in the reference group."""
    ratio: Estimate
    """Group ÷ reference. Null throughout for a rate that can be negative."""
    difference: Estimate
    """Group − reference."""
    within_band: bool | None
    """Whether the value alone is in the band. Null if there is none."""
    verdict: Verdict
    """`fair` if the confidence interval lies inside the band, `unfair` if it lies wholly outside,
    `undefined` if there is none, and otherwise `inconclusive`."""
    reason: str
    """The reason for the verdict, in words."""


class PowerAnalysis(Output):
    """What an inconclusive comparison could have shown, each with a chance of 80%."""

    rate: RateName
    """The rate that this is about. Of a criterion's rates, it needs the most subjects."""
    planned_ratio: float
    """The true ratio that `subjects_each` is planned for."""
    subjects_each: int | None
    """With at least this many subjects in each of the two groups, that ratio would get a verdict.
    It is 0 if the present sample is that large, and null if a million would not do."""
    detectable_below: float | None
    """The present sample would call a true ratio up to this one unfair. Null if not even 0 would
    be. Where the difference is judged, this is a difference."""
    detectable_above: float | None
    """The present sample would call a true ratio from this one up unfair. Null if none would be."""


class Stratum(Output):
    """A comparison's headline rate within one stratum."""

    name: str
    """The stratum's values, joined by ' × '. An unknown value is named 'not recorded'."""
    rows: int
    """The group's rows in the stratum."""
    reference_rows: int
    """The reference's rows in the stratum."""
    ratio: Estimate
    """Group ÷ reference."""
    difference: Estimate
    """Group − reference."""


class StrataDetail(Output):
    """What lies behind a comparison that is adjusted for strata, on its headline rate."""

    unadjusted_ratio: Estimate
    """The ratio in all rows, whatever their strata."""
    unadjusted_difference: Estimate
    """The difference in all rows, whatever their strata."""
    heterogeneity_p: float | None
    """The p-value of the test that the listed strata share one ratio. Null with fewer than two."""
    unmatched_rows: int
    """The group's rows in strata that lack the reference, and which are so compared with none."""
    strata: list[Stratum]
    """Those of the 50 largest strata that hold both groups."""


class Comparison(Output):
    """One criterion, for one group against the reference."""

    criterion: CriterionName
    """The definition of fairness."""
    group: str
    """The name of the group that is compared with the reference."""
    reference: str | None = None
    """The group that the headline component compares it with. Null in a report of version 0.1.0."""
    rate: RateName
    """The rate of the headline component, which is the one that gave the verdict."""
    class_name: str | None
    """The headline component's class, in a multi-class audit."""
    ratio: Estimate
    """Group ÷ reference."""
    difference: Estimate
    """Group − reference."""
    judged_on: JudgedOn
    """Which of the two the band applies to."""
    band: list[float]
    """The lowest and highest fair value of what is judged. A regression's differences are in the
    outcome's units."""
    within_band: bool | None
    """Whether the value alone is in the band, ignoring its uncertainty. Null if there is none."""
    verdict: Verdict
    """`unfair` if any component is, else `undefined` if any is, else `inconclusive` if any is, and
    otherwise `fair`."""
    reason: str
    """The reason for the verdict, from the component that settles it or leaves it open."""
    subjects_needed: int | None
    """If inconclusive, how many subjects the two groups need in all for `power.subjects_each`.
    Null where no practical number would do, or where they have that many already."""
    power: PowerAnalysis | None = None
    """If inconclusive, what this sample could have detected, and what size would settle it."""
    deciding: bool
    """Whether it counts toward the report's verdict."""
    survives_correction: bool | None
    """If deciding and unfair: whether it stays so, allowing for the number of comparisons."""
    components: list[Component]
    """One for each rate of the criterion and, in a multi-class audit, for each class."""
    strata: StrataDetail | None = None
    """With `strata`, the unadjusted ratio and each stratum's own."""

    @property
    def tolerance(self) -> float | None:
        """The largest fair difference, if it is in the units of a regression's outcome."""
        return self.band[1] if RATES[self.rate].is_mean and self.judged_on == "difference" else None


class WorstServed(Output):
    """A group that is served worse than another, with its most certain gap."""

    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group that is served worse. It may be the reference."""
    compared_with: str
    """The group that is served better."""
    rate: RateName
    """The rate in which they differ."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    group_rate: Estimate
    """The rate in `group`."""
    compared_rate: Estimate
    """The rate in `compared_with`."""
    shortfall: Estimate
    """How many more of the group's people in these data would be helped, or fewer harmed, at the
    compared rate. Null throughout for a rate that is no share of people, such as the AUC."""
    certain: bool
    """Whether the groups surely differ, allowing for the number of comparisons."""
    verdict: Verdict
    """`unfair` if the gap is surely outside the band after that correction, else `inconclusive`."""


class ThresholdCurve(Output):
    """How one group's ratio for one rate moves with the threshold."""

    group: str
    """The name of the group that is compared with the reference."""
    rate: RateName
    """The rate whose ratio is followed."""
    ratios: list[float | None]
    """One for each of the report's `thresholds`, without an interval. Null where there is none."""


class Attribute(Output):
    """A sensitive column, or the intersection of several."""

    columns: list[str]
    """The sensitive columns, as the spec names them."""
    reference: str | None
    """The reference group. It is null only if there is no group at all, as in an empty window. If
    the spec compares with the most favored group, it is that of the first deciding rate."""
    unknown_rows: int
    """Rows that belong to no group."""
    groups: list[Group]
    """The groups, by name or by ascending bin. An intersection has its empty cells too."""
    comparisons: list[Comparison]
    """Each criterion, for each group but the reference."""
    threshold_curves: list[ThresholdCurve]
    """How the ratios move with the threshold. It is empty without a score, or with `strata`."""
    settled_share: float | None = None
    """The share of the groups' people whose own verdict is `fair` or `unfair`, the reference
    counted with them. Null in a report of version 0.1.0."""

    @property
    def name(self) -> str:
        """The column's name, or the columns' names joined."""
        return CROSS.join(self.columns)


class RowTally(Output):
    """`received` is `used` plus `without_prediction` plus `zero_weight`."""

    received: int
    """Rows in the table that match `where`, each counted as often as its `count` says."""
    used: int
    """Rows that the audit rests on."""
    unlabeled: int
    """The part of `used` that counts for statistical parity alone."""
    without_prediction: int
    """Left out, because the prediction or the score is missing."""
    zero_weight: int
    """Left out, because the weight is 0."""


class Provenance(Output):
    """What a report was made from."""

    data_sha256: str
    """The hash of the uploaded file or, where there is none, of the values that were used. It is
    empty under `suppress_below`."""
    spec: AuditSpec
    """The spec, with its defaults filled in."""
    version: str
    """The version of paritywatch that made the report."""


class Report(Presentable):
    """Whether a model is fair on some rows, and how sure that is."""

    schema_version: int
    """Rises only if a field changes its meaning. Fields may be added without that."""
    verdict: Verdict
    """The verdict on all deciding comparisons together, corrected for their number."""
    summary: str
    """Who is worse off, by how much and how sure that is, in at most five sentences."""
    worst_served: list[WorstServed] | None = None
    """The groups that are served worse than another, with the most certain gap first. Null in a
    report of version 0.1.0."""
    subgroups: list[Subgroup] | None = None
    """The subgroups that are surely served worse than the rest: those in a deciding error rate
    first, and among them the largest certain shortfall. Null without `search`."""
    search: SubgroupSearch | None = None
    """What the search for subgroups covered. Null without `search`."""
    rows: RowTally
    """What became of each row."""
    overall: Group
    """All rows as one group."""
    attributes: list[Attribute]
    """One for each sensitive column, and last their intersection if the spec asks for it."""
    threshold: float | None = None
    """The last score that is a positive decision: the spec's, or the one that `top` leads to. Null
    if a column gives the decisions, or if `top` selects no row."""
    outcome_threshold: float | None = None
    """In a regression with decisions, the last outcome that counts as a positive label."""
    median_score: float | None = None
    """The median of all rows' scores, for scoring rates. Null unless the spec has a score and
    `intersections`."""
    thresholds: list[float]
    """Where the attributes' `threshold_curves` are measured. Empty without a score."""
    change: Change | None
    """From the model of `baseline_score` to this one. Null without that column."""
    findings: list[Finding]
    """What to know before acting on the numbers, with warnings first."""
    provenance: Provenance
    """What it takes to make this report again."""
