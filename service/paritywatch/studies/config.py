"""The parts of a study's spec: its model, training, protocol and arms."""

from itertools import product
from typing import Annotated, Any, ClassVar, Final, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from paritywatch.frames import column_key
from paritywatch.schema import Input
from paritywatch.shard_format import LengthPolicy

DETECTOR: Final = "depression_detector"
ModelKind = Literal["mlp", "logistic", "depression_detector"]
ArmKind = Literal[
    "baseline",
    "mixup",
    "reweighting",
    "reject_option",
    "group_label_reweighting",
    "group_thresholds",
    "fairness_penalty",
    LengthPolicy,
]
Favor = Literal["minority", "majority"]

Epochs = Annotated[int, Field(ge=1, le=100_000)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
LearningRate = Annotated[float, Field(gt=0, le=1e6)]


def _hide_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class Mergeable(Input):
    """Only the fields that were sent replace a preset's. The schema therefore names no defaults:
    a generated client would send them all."""

    model_config = ConfigDict(json_schema_extra=_hide_defaults)


class Choice(Mergeable):
    """One of several kinds, with settings that only some of them take."""

    SETTINGS: ClassVar[dict[str, tuple[str, ...]]]
    """The kinds that take each setting."""

    kind: str

    def checked(self) -> Self:
        """Refuse a setting that would have no effect. Call it once the kind is final."""
        for name in self._foreign_settings():
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(
                    f"`{name}` is a setting of {' and '.join(self.SETTINGS[name])}, "
                    f"not of {self.kind}. Leave it out, or change `kind`"
                )
        return self

    def _foreign_settings(self) -> list[str]:
        return [name for name, kinds in self.SETTINGS.items() if self.kind not in kinds]

    # A return annotation would replace the fields in the schema of replies.
    @model_serializer(mode="wrap")
    def _own_settings(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        foreign = self._foreign_settings()
        return {name: value for name, value in serialize(self).items() if name not in foreign}


class ModelChoice(Choice):
    """The network. Every kind ends in two outputs and a softmax."""

    SETTINGS: ClassVar = {"hidden": ("mlp",)} | dict.fromkeys(
        ["width", "heads", "layers", "length", "length_policy", "streams"], (DETECTOR,)
    )

    kind: ModelKind = "mlp"
    """By default `mlp`. A `depression_detector` reads sequences, and the others read columns."""
    hidden: list[Annotated[int, Field(ge=1, le=16_384)]] = Field([3], min_length=1, max_length=32)
    """For `mlp`: the ReLU units in each hidden layer. By default one layer of 3."""
    width: int = Field(256, ge=2, le=16_384)
    """For `depression_detector`: the numbers in each stream's tokens. By default 256."""
    heads: int = Field(8, ge=1, le=256)
    """For `depression_detector`: attention heads, which must divide `width`. By default 8."""
    layers: int = Field(1, ge=1, le=48)
    """For `depression_detector`: the depth of each encoder. By default 1."""
    length: int = Field(596, ge=1, le=100_000)
    """For `depression_detector`: the steps that `truncate` and `resample` give. By default 596."""
    length_policy: LengthPolicy = "truncate"
    """For `depression_detector`. `truncate`, the default, cuts at `length` and pads with zeros;
    `masked` reads whole sequences; `resample` stretches or shrinks each to `length`."""
    streams: list[str] | None = Field(None, min_length=1)
    """For `depression_detector`: the streams to read. By default all."""

    @field_validator("hidden", mode="before")
    @classmethod
    def _one_is_a_list(cls, units: object) -> object:
        return [units] if type(units) is int else units

    def checked(self) -> Self:
        super().checked()
        if self.width % self.heads:
            raise ValueError(
                f"a `width` of {self.width} cannot be shared among {self.heads} `heads`. Make it a "
                "multiple of that"
            )
        if self.streams and len(set(map(column_key, self.streams))) < len(self.streams):
            raise ValueError("`streams` names a stream twice")
        return self


class TrainingSettings(Mergeable):
    """Adam on the cross-entropy, in shuffled batches."""

    epochs: Epochs = 100
    """By default 100."""
    batch_size: BatchSize = 16
    """By default 16."""
    learning_rate: LearningRate = 1e-4
    """By default 0.0001."""


class TrainingGrid(Mergeable):
    """Values to try in place of those in `training`. Each fold takes the combination that gives
    the baseline the lowest loss on that fold's tuning rows, and uses it for all arms."""

    epochs: list[Epochs] = Field([], max_length=20)
    """By default only `training.epochs`."""
    batch_size: list[BatchSize] = Field([], max_length=20)
    """By default only `training.batch_size`."""
    learning_rate: list[LearningRate] = Field([], max_length=20)
    """By default only `training.learning_rate`."""

    def around(self, training: TrainingSettings) -> list[TrainingSettings]:
        """Every combination. A setting that lists no values keeps that of `training`."""
        axes = {name: dict.fromkeys(values) for name, values in self if values}
        return [
            training.model_copy(update=dict(zip(axes, values, strict=True)))
            for values in product(*axes.values())
        ]


class ProtocolChoice(Choice):
    """Which rows train and which are held out. A subject is never on both sides."""

    SETTINGS: ClassVar = {"folds": ("subject_k_fold",), "column": ("given_split",)}

    kind: Literal["leave_one_subject_out", "subject_k_fold", "given_split"] = (
        "leave_one_subject_out"
    )
    """By default the kind whose setting is given or else `leave_one_subject_out`, which becomes
    `subject_k_fold` if no subject is named."""
    folds: int = Field(5, ge=2, le=100)
    """For `subject_k_fold`. By default 5."""
    column: str = "split"
    """For `given_split`: the column that holds `train`, `valid` or `test`. By default `split`."""

    @model_validator(mode="before")
    @classmethod
    def _a_setting_implies_its_kind(cls, fields: Any) -> Any:
        """Here, so that it is known before a preset's protocol of another kind is merged in."""
        for name, (kind,) in cls.SETTINGS.items():
            if isinstance(fields, dict) and name in fields:
                return {"kind": kind} | fields
        return fields


class ArmChoice(Choice):
    """One way to train and decide."""

    SETTINGS: ClassVar = {
        "favor": ("mixup", "reweighting", "reject_option"),
        "alpha": ("mixup",),
        "tau": ("reject_option",),
        "two_sided": ("reject_option",),
        "min_sensitivity": ("group_thresholds",),
        "strengths": ("fairness_penalty",),
    }

    kind: ArmKind
    """The method. `truncate`, `masked` and `resample` are the baseline with that length policy."""
    favor: Favor = "minority"
    """For the paper's three methods. The majority is the group with most training rows, and every
    other group is a minority. By default `minority`."""
    name: str = Field(
        default_factory=lambda arm: (
            arm.get("kind", "") + "_majority" * (arm["favor"] == "majority")
        ),
        pattern=r"^[a-z][a-z0-9_]{0,49}$",
    )
    """By default the kind, plus `_majority` where it favors that."""
    alpha: float = Field(0.4, ge=0.01, le=100)
    """For `mixup`: λ is drawn from Beta(alpha, alpha). By default 0.4."""
    tau: float = Field(0.6, ge=0.5, le=1)
    """For `reject_option`: a favored row with 1 − τ ≤ score ≤ τ is positive. By default 0.6."""
    two_sided: bool = False
    """For `reject_option`: the other groups' rows in that region become negative."""
    min_sensitivity: float = Field(0, ge=0, le=1)
    """For `group_thresholds`: a floor on each group's true positive rate."""
    strengths: list[Annotated[float, Field(gt=0, le=1000)]] = Field(
        [0.03, 0.1, 0.3, 1, 3], min_length=1, max_length=20
    )
    """For `fairness_penalty`: the penalty's weights, each a point on the trade-off curve. Each fold
    takes the most accurate that meets `target` on its tuning rows. By default 0.03 to 3."""
