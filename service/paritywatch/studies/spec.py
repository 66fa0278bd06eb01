"""A study's whole spec, whose fields must agree with each other and with its model."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from paritywatch.fairness.metrics.criteria import DEFAULT_CRITERIA
from paritywatch.fairness.spec import AuditSpec
from paritywatch.frames import column_key
from paritywatch.inputs.roles import (
    DEFAULT_THRESHOLD,
    ColumnRoles,
    Confidence,
    RatioBand,
    check_features,
    suggests_subject,
)
from paritywatch.mitigation.budget import fills_budget
from paritywatch.mitigation.options import check_target
from paritywatch.shard_format import LengthPolicy
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import (
    ArmChoice,
    ArmKind,
    Choice,
    TrainingSettings,
)
from paritywatch.studies.learners import LEARNERS
from paritywatch.studies.learners.definition import Learner, Setup
from paritywatch.studies.overrides import MAX_ARMS, StudyOverrides

_ID_HEADER = re.compile(r"(?i:(^|[\W_])id)$|[^\W_]Id$|[a-z\d]ID$")
"""This matches record_id, RecordId and recordID, but not lipid or COVID."""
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
        return fills_budget(self.top, self.budget, self.miss_cost, self.effect)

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
        if len(others) > MAX_ARMS:
            raise ValueError(
                f"a study has at most {MAX_ARMS} arms beside the baseline. Run the rest in another"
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
