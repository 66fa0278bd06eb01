"""What a user asks of a study."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import ConfigDict, Field, field_validator, model_validator

from paritywatch.fairness.metrics.criteria import CRITERIA, DEFAULT_CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import Effect
from paritywatch.fairness.spec import AuditSpec
from paritywatch.frames import column_key
from paritywatch.inputs.recoding import ColumnValues
from paritywatch.inputs.roles import (
    DEFAULT_THRESHOLD,
    ColumnRoles,
    Confidence,
    RatioBand,
    Where,
    check_features,
    one_positive,
    suggests_subject,
)
from paritywatch.inputs.values import Value, one_or_many
from paritywatch.mitigation.options import check_target
from paritywatch.shard_format import LengthPolicy
from paritywatch.studies.arms import ARMS
from paritywatch.studies.audit_fields import refuse_audit_fields
from paritywatch.studies.config import (
    ArmChoice,
    ArmKind,
    Choice,
    Mergeable,
    ModelChoice,
    ProtocolChoice,
    TrainingGrid,
    TrainingSettings,
)
from paritywatch.studies.learners import LEARNERS
from paritywatch.studies.learners.definition import Learner, Setup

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

_ID_HEADER = re.compile(r"(?i:(^|[\W_])id)$|[^\W_]Id$|[a-z\d]ID$")
"""This matches record_id, RecordId and recordID, but not lipid or COVID."""
_MAX_ARMS = 20
"""The baseline does not count toward this limit."""
_AUDIT_SETTINGS = {
    "band",
    "confidence",
    "effect",
    "negligible",
    "min_subjects",
    "unlabeled",
    "unit",
    "planned_ratio",
}
"""Each arm's audit takes these from the study as they are, beside the columns' roles."""

T = TypeVar("T")

BASELINE = "baseline"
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
    arms: list[ArmChoice] = Field(PAPER_ARMS, min_length=1, max_length=_MAX_ARMS + 1)
    """The default arms are mixup, reweighting and reject option. The baseline is always run."""
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        [1, 2, 3], min_length=1, max_length=100
    )
    """Each arm is trained once with each seed. The default is 1, 2 and 3."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """The baseline is positive from this probability up. The default is 0.5."""
    top: float | None = Field(None, gt=0)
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
    budget: float | None = Field(None, gt=0)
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

    @field_validator("top", "budget")
    @classmethod
    def _count_is_whole(cls, limit: float | None) -> float | None:
        if limit is not None and limit > 1 and not limit.is_integer():
            raise ValueError("give a share below 1, such as 0.1, or a whole number of rows")
        return limit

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
        if CRITERIA[name].needs_regression:
            raise ValueError(f"{name} is for a regression, which a study does not train")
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


class StudySpec(StudyOverrides, ColumnRoles):
    """A spec says which columns play which role, what is trained, and what counts as fair."""

    label: str
    """This column holds the true outcomes."""
    sensitive: list[str] = Field(min_length=1, max_length=10)
    """The arms mitigate for the groups of the first column. Any others are audited too."""
    band: RatioBand = Field([0.8, 1.2])
    """Ratios between these two count as fair."""
    confidence: Confidence = 0.95
    """Every interval has this confidence level."""

    def columns(self, available: Iterable[str] = ()) -> list[str] | None:
        """Return the columns that the study reads, or None if it reads all of them.

        Pass a table's `available` columns to include those that may be an unnamed subject column,
        so that the study can warn of it.
        """
        if self.features is None:
            return None
        named = [*self.roles(available), *self._split_column(), *self.features, *self.categorical]
        return list(dict.fromkeys([*named, *self.selection_columns()]))

    def roles(self, available: Iterable[str]) -> list[str]:
        """Return the dataset's columns that an audit of the study's predictions reads."""
        return [*self.role_columns(), *self.possible_subjects(available)]

    def features_in(self, available: Sequence[str]) -> list[str]:
        """Return the named features, or else the available columns that have no other role."""
        taken = [*self.roles(()), *self.ids_in(available), *self._split_column(), *self.where]
        keys = set(map(column_key, filter(None, [*taken, self.count])))
        return self.features or [column for column in available if column_key(column) not in keys]

    def ids_in(self, available: Sequence[str]) -> list[str]:
        """Return the columns without a role that are named like an id.

        A model could recognize people, sites or periods by one, even where another column is the
        subject.
        """
        taken = set(map(column_key, [*self.roles(()), *self._split_column()]))
        return [
            name
            for name in available
            if (suggests_subject(name) or _ID_HEADER.search(name)) and column_key(name) not in taken
        ]

    def audit_spec(self, score: str = "score") -> AuditSpec:
        """Return the spec that audits an arm whose scores are in the column `score`."""
        fields = self.after_selection().model_dump(
            include={*ColumnRoles.model_fields, *_AUDIT_SETTINGS}
        )
        deciding = self.criteria or DEFAULT_CRITERIA[self.effect]
        criteria = list(dict.fromkeys([*deciding, self.criterion]))
        return AuditSpec(**fields, score=score, criteria=criteria)

    @property
    def learner(self) -> Learner[Any]:
        """Return the learner that `model.kind` names."""
        return LEARNERS[self.model.kind]

    @property
    def fills_budget(self) -> bool:
        """Tell whether to reach the most true cases that `top` allows, as a mitigation would."""
        by_top = self.top is not None and self.budget in (None, self.top)
        return by_top and self.miss_cost is None and self.effect != "punitive"

    def supports(self, kind: ArmKind) -> bool:
        """Tell whether this kind of arm has a meaning for the study's learner."""
        return ARMS[kind].requires in (None, *self.learner.capabilities)

    def length_policy(self, arm: ArmChoice) -> LengthPolicy | None:
        """Return the arm's length policy or else the model's. A model of columns has none."""
        policy = ARMS[arm.kind].length_policy or self.model.length_policy
        return policy if self.learner.reads_sequences else None

    def setup(self, arm: ArmChoice, settings: TrainingSettings, sources: Sequence[T]) -> Setup[T]:
        """Describe to the learner what an arm trains on these features or streams."""
        return Setup(self.model, settings, self.length_policy(arm), sources)

    def candidates(self) -> list[TrainingSettings]:
        """Return the training settings to choose among, which without a grid are only one."""
        return self.grid.around(self.training)

    def _split_column(self) -> list[str]:
        return [self.protocol.column] if self.protocol.kind == "given_split" else []

    @model_validator(mode="before")
    @classmethod
    def _without_a_subject_rows_go_into_folds(cls, fields: Any) -> Any:
        protocol = fields.get("protocol", {}) if isinstance(fields, dict) else None
        if protocol == {} and fields.get("subject") is None:
            return fields | {"protocol": {"kind": "subject_k_fold"}}
        return fields

    @model_validator(mode="before")
    @classmethod
    def _defaults_follow_the_decision(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("effect") == "punitive":
            fields = {"criterion": "predictive_equality"} | fields
        if isinstance(fields, dict) and fields.get("threshold") is fields.get("top") is None:
            fields = fields | {"threshold": DEFAULT_THRESHOLD}
        return fields

    @field_validator("model", "protocol")
    @classmethod
    def _settings_apply(cls, choice: Choice) -> Choice:
        return choice.checked()

    @field_validator("arms")
    @classmethod
    def _baseline_comes_first(cls, arms: list[ArmChoice]) -> list[ArmChoice]:
        if twice := _repeated(arm.checked().name for arm in arms):
            raise ValueError(f"two arms are called {twice!r}. Give one of them another `name`")
        if any((arm.kind == BASELINE) != (arm.name == BASELINE) for arm in arms):
            raise ValueError("the baseline, and no other arm, has the name 'baseline'")
        others = [arm for arm in arms if arm.name != BASELINE]
        if len(others) > _MAX_ARMS:
            raise ValueError(
                f"a study has at most {_MAX_ARMS} arms beside the baseline. Run the rest in another"
            )
        return [ArmChoice(kind="baseline"), *others]

    @field_validator("seeds")
    @classmethod
    def _seeds_differ(cls, seeds: list[int]) -> list[int]:
        if twice := _repeated(map(str, seeds)):
            raise ValueError(f"{twice} is listed twice, which would only repeat its result")
        return seeds

    @model_validator(mode="after")
    def _target_and_features_are_valid(self) -> Self:
        check_target(self.target, self.band)
        roles = {"label": self.label, "subject": self.subject, "count": self.count}
        check_features(self.features or [], roles)
        if self.features is not None or self.learner.reads_sequences:
            read = [*self.role_columns(), *self._split_column(), *(self.features or ())]
            self.check_values_are_read(read)
        return self

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.top is not None and self.threshold is not None:
            raise ValueError(
                "`top` cannot be combined with `threshold`, since each says which scores are "
                "selected"
            )
        if self.unit == "subject" and self.subject is None:
            raise ValueError("`unit` needs a `subject` column, since it counts each subject once")
        return self

    @model_validator(mode="after")
    def _inputs_suit_the_model(self) -> Self:
        kind, learner = self.model.kind, self.learner
        if learner.reads_sequences and (self.features or self.categorical):
            raise ValueError(
                f"a {kind} reads streams, not columns. Leave out `features` and "
                "`categorical`, and choose its inputs with model.streams"
            )
        if learner.reads_sequences and (self.where or self.count):
            raise ValueError(
                f"a {kind} reads each sample of an archive once, so it takes no "
                f"`{'where' if self.where else 'count'}`. List the samples to use in labels.csv"
            )
        if not learner.has_epochs and self.candidates() != [TrainingSettings()]:
            raise ValueError(
                f"a model of kind {kind} is not trained in epochs. Leave out `training` and "
                "`grid`, and give its settings in `model`"
            )
        for arm in [arm for arm in self.arms if not self.supports(arm.kind)]:
            if "arms" in self.model_fields_set:
                raise ValueError(
                    f"the arm {arm.name!r} needs {ARMS[arm.kind].requires}, which a model of kind "
                    f"{kind} does not take. Leave it out, or change model.kind"
                )
            self.arms.remove(arm)  # Each spec has its own copy of the default.
        return self


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
