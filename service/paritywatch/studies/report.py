"""What a study answers."""

from typing import Literal

from paritywatch.diagnosis import Check, CheckCode
from paritywatch.fairness.change.report import Change
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Report
from paritywatch.mitigation.report import Flag
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.schema import Output
from paritywatch.shard_format import LengthPolicy
from paritywatch.studies.config import ArmKind
from paritywatch.studies.spec import StudySpec


class Metrics(Output):
    """A row of the paper's table, on held-out rows. What has no denominator is null."""

    accuracy: float | None
    """The share of labeled rows that are decided rightly."""
    precision: float | None
    """The share of selected rows that are positive."""
    recall: float | None
    """The share of positive rows that are selected."""
    f1: float | None
    """Of the positive class."""
    weighted_f1: float | None
    """The two classes' F1 scores, weighted by their rows."""
    statistical_parity: float | None
    """A group's selection rate over the reference's. `headlines` says which group's."""
    equal_opportunity: float | None
    """The same ratio, of true positive rates."""
    equalized_odds: float | None
    """The same ratio, of true or of false positive rates. `headlines` says which."""
    equal_accuracy: float | None
    """The same ratio, of accuracies."""


class SeedMetrics(Metrics):
    seed: int
    """It sets the first weights, the batches and the mixing."""


class Headline(Output):
    """Which of a criterion's groups and rates a single number stands for: the one furthest from
    parity, among those outside the band if there are any."""

    criterion: CriterionName
    """The criterion that the number is of."""
    group: str
    """The group that is compared with the reference."""
    rate: RateName
    """The rate that is compared."""
    judged_on: Literal["ratio", "difference"]
    """A criterion whose rate can be negative is judged on the difference."""
    value: float
    """The group over the reference or, for a difference, less the reference. Averaged over the
    seeds that have one."""


class GroupUncertainty(Output):
    group: str
    """A group of the first sensitive column."""
    entropy: Estimate
    """Of the seeds' mean probability, averaged over the group's held-out rows. In nats: 0 is
    certain, and 0.693 is a coin's."""


class TradeOff(Output):
    """One strength of the penalty, used in every fold. A strength of 0 is the baseline."""

    strength: float
    """The penalty's weight in the loss."""
    accuracy: float | None
    """On held-out rows, of the scores averaged over the seeds."""
    headline: Headline | None
    """Of the study's criterion. Null if that is undefined."""
    folds: int
    """How many folds chose this strength, on their tuning rows."""


class Arm(Output):
    name: str
    """By default the kind, plus `_majority` where it favors that."""
    kind: ArmKind
    """The method."""
    length_policy: LengthPolicy | None
    """How its model read sequences. Null for a model of columns."""
    model_id: str | None
    """Of the arm's model, refitted on all training rows. Null where nothing is stored."""
    mean: Metrics
    """Averaged over `seeds`. Null wherever one of them is."""
    seeds: list[SeedMetrics]
    """The same figures for each seed alone."""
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
    """What to weigh before using this arm."""
    meets: list[CheckCode]
    """The causes that `checks` found and that its method fits."""
    uncertainty: list[GroupUncertainty]
    """How unsure the seeds' ensemble is of each group."""
    trade_off: list[TradeOff]
    """Empty unless the arm is a `fairness_penalty`."""


class GridPoint(Output):
    """One combination of the training settings that were searched."""

    epochs: int
    """Passes over the training rows."""
    batch_size: int
    """Examples in each step."""
    learning_rate: float
    """Adam's."""
    loss: float | None
    """The baseline's cross-entropy on tuning rows, averaged over the folds. Null if training
    diverged in any."""
    folds: int
    """How many folds chose these settings."""
    stored: bool
    """Whether the stored models were trained with them."""


class GroupTruncation(Output):
    group: str
    """Of the first sensitive column."""
    samples: int
    """In the whole dataset."""
    samples_cut: int
    """Those that are longer than `length` in any stream that the model reads."""
    share_cut: float
    """`samples_cut` over `samples`."""
    steps: int
    """Of all its samples, summed over those streams."""
    steps_lost: int
    """Those beyond `length`."""
    share_lost: float
    """`steps_lost` over `steps`."""


class Truncation(Output):
    """What the length policy `truncate` takes from each group."""

    length: int
    """The steps that are kept."""
    arms: list[str]
    """Those that truncate."""
    groups: list[GroupTruncation]
    """Each that has samples."""


class StudyRows(Output):
    received: int
    """The rows of the dataset."""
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
    """Of this report's layout."""
    criterion: CriterionName
    """What the arms aim at and are judged by."""
    recommended: str
    """An arm's name."""
    reason: str
    """Why, in a few plain sentences."""
    flags: list[Flag]
    """The recommended arm's."""
    arms: list[Arm]
    """`baseline` is the first."""
    rows: StudyRows
    """How many were used for what."""
    folds: int
    """How many times each arm was trained and tested. A given split is one."""
    grid: list[GridPoint]
    """Empty unless the spec's grid has several combinations."""
    checks: list[Check]
    """Where a bias in the first sensitive column may come from, judged on the whole dataset."""
    suggested_arms: list[ArmKind]
    """Kinds of arm that fit a cause that was found, and that no arm of this study meets. Empty if
    the baseline is within the band, or the recommended arm gets there by meeting a cause."""
    truncation: Truncation | None
    """Null unless an arm cuts sequences."""
    findings: list[Finding]
    """About the training. Each arm's audit has those about the data."""
    provenance: StudyProvenance
    """What the study was made from."""
