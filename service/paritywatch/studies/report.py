"""The report of a study."""

from typing import Literal

from paritywatch.diagnosis import Check, CheckCode
from paritywatch.fairness.change.report import Change
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Report
from paritywatch.mitigation.effects import BudgetUse, GroupImpact
from paritywatch.mitigation.report import Flag
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.presentable import Presentable
from paritywatch.schema import Output
from paritywatch.shard_format import LengthPolicy
from paritywatch.studies.config import ArmKind
from paritywatch.studies.spec import StudySpec


class Metrics(Output):
    """This is a row of the paper's table, on held-out rows. A rate with no denominator is null."""

    accuracy: float | None
    """This is the share of labeled rows that are decided correctly."""
    precision: float | None
    """This is the share of selected rows that are positive."""
    recall: float | None
    """This is the share of positive rows that are selected."""
    f1: float | None
    """This is the F1 score of the positive class."""
    weighted_f1: float | None
    """This is the mean of the two classes' F1 scores, weighted by their rows."""
    statistical_parity: float | None
    """This is a group's selection rate over the reference's. `headlines` names the group."""
    equal_opportunity: float | None
    """This is a group's true positive rate over the reference's."""
    equalized_odds: float | None
    """This is the ratio of true or of false positive rates. `headlines` says which."""
    equal_accuracy: float | None
    """This is a group's accuracy over the reference's."""


class SeedMetrics(Metrics):
    """These are an arm's metrics with one seed."""

    seed: int
    """The seed sets the initial weights, the batches and the mixing."""


class Headline(Output):
    """A headline names the group and rate that stand for a criterion in a single number.

    They are the furthest from parity, among those outside the band if there are any.
    """

    criterion: CriterionName
    """The number summarizes this criterion."""
    group: str
    """This group is compared with the reference."""
    rate: RateName
    """This rate is compared."""
    judged_on: Literal["ratio", "difference"]
    """A criterion whose rate can be negative is judged on the difference."""
    value: float
    """This is the group's rate over the reference's or, for a difference, minus it. It is averaged
    over the seeds for which it is defined."""


class GroupUncertainty(Output):
    """This is the ensemble's predictive uncertainty for one group."""

    group: str
    """This is a group of the first sensitive column."""
    entropy: Estimate
    """This is the entropy of the seeds' mean probability in nats, averaged over the group's held-
    out rows. It is 0 for certainty and 0.693 for a probability of one half."""


class TradeOff(Output):
    """This is the result of one penalty strength in every fold. A strength of 0 is the baseline."""

    strength: float
    """The penalty has this weight in the loss."""
    accuracy: float | None
    """This is the held-out accuracy of the scores averaged over the seeds."""
    net_benefit: float | None = None
    """This is their net benefit per 1,000 labeled rows. It is null in a report of version 0.1.0."""
    headline: Headline | None
    """This summarizes the study's criterion, and is null if that is undefined."""
    folds: int
    """This many folds chose the strength on their tuning rows."""


class Arm(Output):
    """These are the held-out results of one arm."""

    name: str
    """The default name is the kind, followed by `_majority` if the arm favors the majority."""
    kind: ArmKind
    """This names the method."""
    length_policy: LengthPolicy | None
    """This says how the model read sequences, and is null for a model of columns."""
    model_id: str | None
    """This identifies the arm's model, refitted on all training rows. It is null if none is
    stored."""
    threshold: float = 0.5
    """The stored model is positive from this score up. Where the arm gives each group a threshold
    of its own, this one decides the rows of unknown group."""
    mean: Metrics
    """These metrics are averaged over `seeds`. Each is null if it is null for any seed."""
    seeds: list[SeedMetrics]
    """These are the same metrics for each seed alone."""
    headlines: list[Headline]
    """These say what each ratio in `mean` and `seeds` compares. That is the same for all seeds,
    since averaging one group's 0.7 with another's 1.3 would falsely suggest parity."""
    audit: Report
    """This audits the held-out scores, averaged over the seeds and decided by the arm's own
    rule."""
    change: Change
    """This is the change from the baseline, on the same held-out rows."""
    within_band: bool | None
    """This is true if the criterion's held-out ratios are all in the band, and null if it has
    none."""
    gain_holds: bool
    """This is true if the arm is significantly fairer than the baseline, allowing for the number of
    arms."""
    flags: list[Flag]
    """Weigh these before using the arm."""
    net_benefit: Estimate | None = None
    """This is the held-out true positives less the false positives divided by `miss_cost`, per
    1,000 labeled rows. It is null in a report of version 0.1.0."""
    net_benefit_change: Estimate | None = None
    """This is the paired change in `net_benefit` from the baseline."""
    impact: list[GroupImpact] | None = None
    """This counts the positive decisions and the true cases that each group gains or loses."""
    budget: BudgetUse | None = None
    """This says how much of the budget the arm uses in the held-out rows. It is null without a
    budget."""
    meets: list[CheckCode]
    """The arm's method addresses these causes, which `checks` found."""
    uncertainty: list[GroupUncertainty]
    """This says how uncertain the seeds' ensemble is about each group."""
    trade_off: list[TradeOff]
    """This has a point for each strength of a `fairness_penalty`, and is empty for other arms."""


class GridPoint(Output):
    """This is one combination of the training settings that were searched."""

    epochs: int
    """Training made this many passes over the examples."""
    batch_size: int
    """Each step took this many examples."""
    learning_rate: float
    """This was Adam's learning rate."""
    loss: float | None
    """This is the baseline's cross-entropy on tuning rows, averaged over the folds. It is null if
    training diverged in any."""
    folds: int
    """This many folds chose these settings."""
    stored: bool
    """This is true if the stored models were trained with these settings."""


class GroupTruncation(Output):
    """This counts what truncation removes from one group's sequences."""

    group: str
    """This is a group of the first sensitive column."""
    samples: int
    """The group has this many samples in the whole dataset."""
    samples_cut: int
    """This many are longer than `length` in some stream that the model reads."""
    share_cut: float
    """This is `samples_cut` over `samples`."""
    steps: int
    """The group's samples have this many steps, summed over those streams."""
    steps_lost: int
    """This many of the steps lie beyond `length`."""
    share_lost: float
    """This is `steps_lost` over `steps`."""


class Truncation(Output):
    """This counts what the length policy `truncate` removes from each group."""

    length: int
    """This many steps are kept."""
    arms: list[str]
    """These arms truncate."""
    groups: list[GroupTruncation]
    """Each group that has samples is listed."""


class StudyRows(Output):
    """This counts the rows that a study used."""

    received: int
    """The dataset has this many rows."""
    trained: int
    """The stored models were trained on this many labeled rows."""
    held_out: int
    """The arms are judged on this many rows."""


class StudyProvenance(Output):
    """This records what is needed to reproduce a study."""

    data_sha256: str
    """This is the hash of the uploaded file or, if there is none, of the values that were used."""
    spec: StudySpec
    """This is the spec, with its defaults filled in."""
    version: str
    """This version of paritywatch ran the study."""
    networks: int
    """This many models were trained."""
    devices: list[str]
    """The models were trained on these devices."""


class StudyReport(Presentable):
    """A study's report compares its arms on held-out rows, and recommends one."""

    schema_version: int
    """This is the version of the report's layout."""
    criterion: CriterionName
    """The arms aim at this criterion and are judged by it."""
    recommended: str
    """This is the name of the arm to use."""
    reason: str
    """This explains the recommendation in a few plain sentences."""
    flags: list[Flag]
    """These are the flags of the recommended arm."""
    miss_cost: float | None = None
    """The arms were compared with one miss worth this many false alarms. It is null in a report of
    version 0.1.0."""
    arms: list[Arm]
    """Every arm is listed, beginning with `baseline`."""
    rows: StudyRows
    """This counts the rows that were received, trained on and held out."""
    folds: int
    """Each arm was trained and tested this many times. A given split is one fold."""
    grid: list[GridPoint]
    """This is empty unless the spec's grid has several combinations."""
    checks: list[Check]
    """These look in the whole dataset for sources of bias in the first sensitive column."""
    suggested_arms: list[ArmKind]
    """These kinds of arm address a cause that was found and that no arm of this study addresses.
    The list is empty if the baseline is within the band, or if the recommended arm gets there by
    addressing a cause."""
    truncation: Truncation | None
    """This is null unless an arm truncates sequences."""
    findings: list[Finding]
    """These findings are about the training. Each arm's audit has those about the data."""
    provenance: StudyProvenance
    """This records the data, spec and version that the study was made from."""
