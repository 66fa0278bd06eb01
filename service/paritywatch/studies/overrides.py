"""The fields that a request may give for a study, before they are merged into a preset."""

from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import ConfigDict, Field, field_validator, model_validator

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import Effect
from paritywatch.inputs.recoding import ColumnValues
from paritywatch.inputs.roles import (
    ShareOrCount,
    Where,
    one_positive,
)
from paritywatch.inputs.values import Value, one_or_many
from paritywatch.studies.audit_fields import refuse_audit_fields
from paritywatch.studies.config import (
    ArmChoice,
    Mergeable,
    ModelChoice,
    ProtocolChoice,
    TrainingGrid,
    TrainingSettings,
)

T = TypeVar("T")

StudyCheck = Literal[
    "population",
    "historical",
    "measurement",
    "aggregation",
    "sampling",
    "truncation",
    "unawareness",
    "proxy",
]
"""These checks of a diagnosis need nothing but a study's own data."""

MAX_ARMS = 20
"""The baseline does not count toward this limit."""
PAPER_ARMS = [
    ArmChoice(kind="baseline"),
    ArmChoice(kind="mixup"),
    ArmChoice(kind="reweighting"),
    ArmChoice(kind="reject_option"),
]


class StudyOverrides(Mergeable):
    """This is a study's spec, or the fields that differ from a preset. A list replaces a list."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str | None = None
    """This column holds the true outcomes. A row without one is scored, but not trained on."""
    positive: Value | None = None
    """This is the label's positive value. It is not needed for 0/1, true/false or yes/no."""
    sensitive: list[str] | None = None
    """The arms mitigate for the groups of the first column. Any others are audited too."""
    subject: str | None = None
    """This column says whose row it is. Without it, rows are treated as independent."""
    features: list[str] | None = Field(None, min_length=1)
    """The model reads these columns. By default it reads every column that has no other role and is
    not named like an id, so a sensitive column is a feature only if it is listed here."""
    categorical: list[str] = Field([])
    """These features hold numbers that are category codes. A column of words is always
    categorical."""
    missing_values: list[Value] = Field([])
    """In a feature or a sensitive column, these values mean 'unknown', as an empty cell does."""
    values: dict[str, ColumnValues] = Field({})
    """For any column, this says which of its values are missing, positive or merged under one name,
    as in {"age": {"missing": [-999]}}. A stored model reads new rows in the same way."""
    where: Where = Field({})
    """Only the rows that hold one of the listed values in each of these columns are used."""
    count: str | None = None
    """This column says how many people a row stands for. Each of them is a row of the study."""
    bins: dict[str, list[float]] = Field({})
    """A numeric sensitive column starts a new group at each of these values."""
    reference: dict[str, Value] = Field({})
    """The groups of each sensitive column are compared with this one. The default is the group with
    most rows."""
    model: ModelChoice = ModelChoice()
    """The default model is the paper's, which has one hidden layer of 3 units."""
    training: TrainingSettings = TrainingSettings()
    """The default is the paper's: 100 epochs, in batches of 16, at a learning rate of 0.0001."""
    grid: TrainingGrid = TrainingGrid()
    """These training settings are searched within each fold's training rows. By default none
    are."""
    protocol: ProtocolChoice = ProtocolChoice()
    """This says which rows are held out. By default, each subject's are held out in turn."""
    arms: list[ArmChoice] = Field(PAPER_ARMS, min_length=1, max_length=MAX_ARMS + 1)
    """The default arms are mixup, reweighting and reject option. The baseline is always run."""
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        [1, 2, 3], min_length=1, max_length=100
    )
    """Each arm is trained once with each seed. The default is 1, 2 and 3."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """The baseline is positive from this probability up. The default is 0.5."""
    top: ShareOrCount | None = None
    """In place of `threshold`, the baseline selects the highest scores: a share of the rows if
    below 1, and otherwise a number of the whole table's rows."""
    effect: Effect | None = None
    """A positive decision is `assistive`, as care is, or `punitive`, as detention is. This sets who
    is worse off, and the default `criterion` and `criteria`."""
    criterion: CriterionName = "equal_opportunity"
    """The arms aim at this criterion and are judged by it. The default is `equal_opportunity`, or
    `predictive_equality` if the `effect` is punitive."""
    miss_cost: float | None = Field(None, ge=1e-9, le=1e9)
    """One miss is worth this many false alarms. Arms are tuned and compared by their net benefit at
    this cost. The default is the cost that the baseline's operating point implies."""
    budget: ShareOrCount | None = None
    """No arm makes more positive decisions than this: a share of the rows if below 1, and otherwise
    a number of the whole table's rows. The default is `top`."""
    criteria: list[CriterionName] | None = Field(None, min_length=1)
    """These criteria and `criterion` decide the verdict of each arm's audit. The default is an
    audit's."""
    band: list[float] = Field([0.8, 1.2], min_length=2, max_length=2)
    """Ratios between these two count as fair. The default is 0.8 and 1.2."""
    target: list[float] | None = Field(None, min_length=2, max_length=2)
    """Tuned arms aim to stay between these ratios. The default is halfway from the band to 1."""
    negligible: float = Field(0, ge=0, lt=1)
    """A difference in a rate of up to this much is too small to matter. The default is 0."""
    min_subjects: int = Field(0, ge=0)
    """A group with fewer held-out subjects is reported, but decides no verdict."""
    unlabeled: Literal["unknown", "negative"] = "unknown"
    """An empty label is `unknown` by default. If only events are recorded it is `negative`, and its
    row is then trained on."""
    unit: Literal["row", "subject"] = "row"
    """Each `row` counts once in a rate by default, or else each `subject`. Training counts rows."""
    planned_ratio: float = Field(1, gt=0)
    """Each arm's audit plans `subjects_needed` for this true ratio. The default is 1."""
    confidence: float = 0.95
    """Every interval has this confidence level. The default is 0.95."""
    checks: list[StudyCheck] = Field(list(get_args(StudyCheck)))
    """The study looks for these sources of bias, where they apply. By default it looks for all."""

    @field_validator("sensitive", "criteria", mode="before")
    @classmethod
    def _one_is_a_list(cls, names: object) -> object:
        return one_or_many(names)

    @field_validator("positive", mode="before")
    @classmethod
    def _positive_is_one_value(cls, positive: object) -> object:
        return one_positive(positive)

    @field_validator("criterion", "criteria")
    @classmethod
    def _criteria_are_about_classes(cls, given: T) -> T:
        for name in [name for name in CRITERIA if CRITERIA[name].needs_regression]:
            if name in (given if isinstance(given, list) else [given]):
                raise ValueError(f"{name} is about a regression, and a study trains classifiers")
        return given

    @field_validator("criterion")
    @classmethod
    def _criterion_is_about_decisions(cls, name: CriterionName) -> CriterionName:
        if CRITERIA[name].needs_scores:
            raise ValueError(
                f"{name} is about scores, and arms are tuned and compared on their decisions. List "
                "it in `criteria` to have each arm audited for it"
            )
        return name

    @model_validator(mode="before")
    @classmethod
    def _no_field_is_only_an_audits(cls, fields: Any) -> Any:
        refuse_audit_fields(fields if isinstance(fields, dict) else (), cls.model_fields)
        return fields
