"""What a study answers."""

from typing import Literal

from paritywatch.fairness.change_report import Change
from paritywatch.fairness.criteria import CriterionName
from paritywatch.fairness.rates import RateName
from paritywatch.fairness.report import Estimate, Finding, Report
from paritywatch.mitigation.report import Flag
from paritywatch.schema import Output
from paritywatch.studies.choices import ArmKind
from paritywatch.studies.spec import StudySpec


class Metrics(Output):
    """A row of the paper's table, on held-out rows. What has no denominator is null."""

    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    """Of the positive class."""
    weighted_f1: float | None
    """The two classes' F1 scores, weighted by their rows."""
    statistical_parity: float | None
    """This and the next three are ratios of a group to the reference. `headlines` says which."""
    equal_opportunity: float | None
    equalized_odds: float | None
    equal_accuracy: float | None


class SeedMetrics(Metrics):
    seed: int


class Headline(Output):
    """Which of a criterion's groups and rates a single number stands for: the one furthest from
    parity, among those outside the band if there are any."""

    criterion: CriterionName
    group: str
    rate: RateName
    judged_on: Literal["ratio", "difference"]
    value: float
    """The group over the reference or, for a difference, less the reference."""


class GroupUncertainty(Output):
    group: str
    entropy: Estimate
    """Of the seeds' mean probability, averaged over the group's held-out rows. In nats: 0 is
    certain, and 0.693 is a coin's."""


class TradeOff(Output):
    """One strength of the penalty, used in every fold. A strength of 0 is the baseline."""

    strength: float
    accuracy: float | None
    headline: Headline | None
    """Of the study's criterion. Null if that is undefined."""
    folds: int
    """How many folds chose this strength, on their tuning rows."""


class Arm(Output):
    name: str
    kind: ArmKind
    model_id: str | None
    """Of the arm's model, refitted on all training rows. Null where nothing is stored."""
    mean: Metrics
    """Averaged over `seeds`. Null wherever one of them is."""
    seeds: list[SeedMetrics]
    headlines: list[Headline]
    """What each ratio in `mean` and `seeds` compares. It is the same for all seeds, since to
    average one group's 0.7 with another's 1.3 would feign parity."""
    audit: Report
    """Of held-out predictions: scores averaged over the seeds, then the arm's own decision rule."""
    change: Change
    """From the baseline, on the same held-out rows."""
    within_band: bool | None
    """Whether the criterion's held-out ratios are all in the band. Null if there are none."""
    gain_holds: bool
    """Whether it is sure to be fairer than the baseline, allowing for the number of arms."""
    flags: list[Flag]
    uncertainty: list[GroupUncertainty]
    trade_off: list[TradeOff]
    """Empty unless the arm is a `fairness_penalty`."""


class GridPoint(Output):
    epochs: int
    batch_size: int
    learning_rate: float
    loss: float | None
    """The baseline's cross-entropy on tuning rows, averaged over the folds. Null if training
    diverged in any."""
    folds: int
    """How many folds chose these settings."""
    stored: bool
    """Whether the stored models were trained with them."""


class StudyRows(Output):
    received: int
    trained: int
    """The labeled rows that the stored models were trained on."""
    held_out: int
    """The rows that the arms are judged on."""


class StudyProvenance(Output):
    data_sha256: str
    """The hash of the uploaded file or, where there is none, of the values that were used."""
    spec: StudySpec
    """With its defaults filled in."""
    version: str
    """Of paritywatch."""
    networks: int
    """How many were trained."""
    devices: list[str]
    """What they were trained on."""


class StudyReport(Output):
    schema_version: int
    criterion: CriterionName
    recommended: str
    """An arm's name."""
    reason: str
    """Why, in a few plain sentences."""
    flags: list[Flag]
    """The recommended arm's."""
    arms: list[Arm]
    """`baseline` is the first."""
    rows: StudyRows
    folds: int
    grid: list[GridPoint]
    """Empty unless the spec's grid has several combinations."""
    findings: list[Finding]
    """About the training. Each arm's audit has those about the data."""
    provenance: StudyProvenance
