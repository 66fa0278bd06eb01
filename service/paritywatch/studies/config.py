"""The sections of a study's spec: its model, training, protocol and arms."""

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
ModelKind = Literal["mlp", "logistic", "boosted_trees", "depression_detector"]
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
    """Only the fields that a request sends replace those of a preset.

    The schema therefore names no defaults, since a generated client would send them all.
    """

    model_config = ConfigDict(json_schema_extra=_hide_defaults)


class Choice(Mergeable):
    """A choice is one of several kinds, with settings that only some of those kinds take."""

    SETTINGS: ClassVar[dict[str, tuple[str, ...]]]
    """This lists the kinds that take each setting."""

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
    """This chooses the kind of model and its size."""

    SETTINGS: ClassVar = {
        "hidden": ("mlp",),
        **dict.fromkeys(
            ["trees", "leaves", "min_leaf_rows", "learning_rate", "feature_share"],
            ("boosted_trees",),
        ),
        **dict.fromkeys(
            ["width", "heads", "layers", "length", "length_policy", "streams"], (DETECTOR,)
        ),
    }

    kind: ModelKind = "mlp"
    """The default is `mlp`. A `depression_detector` reads sequences, and the others read
    columns."""
    hidden: list[Annotated[int, Field(ge=1, le=16_384)]] = Field([3], min_length=1, max_length=32)
    """An `mlp` has this many ReLU units in each hidden layer. The default is one layer of 3."""
    trees: int = Field(100, ge=1, le=10_000)
    """A model of `boosted_trees` adds up this many trees. The default is 100."""
    leaves: int = Field(31, ge=2, le=4096)
    """Each of the `boosted_trees` has at most this many leaves. The default is 31."""
    min_leaf_rows: int = Field(20, ge=1, le=1_000_000)
    """Each leaf of the `boosted_trees` holds at least this many training rows. The default is
    20."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """Each of the `boosted_trees` is shrunk by this factor. The default is 0.1. A network's
    learning rate is in `training`."""
    feature_share: float = Field(0.5, gt=0, le=1)
    """Each split of the `boosted_trees` chooses among this share of the features, which the seed
    draws. The default is 0.5."""
    width: int = Field(256, ge=2, le=16_384)
    """A `depression_detector` embeds each token in this many dimensions. The default is 256."""
    heads: int = Field(8, ge=1, le=256)
    """A `depression_detector` has this many attention heads, which must divide `width`. The default
    is 8."""
    layers: int = Field(1, ge=1, le=48)
    """A `depression_detector` has this many layers in each encoder. The default is 1."""
    length: int = Field(596, ge=1, le=100_000)
    """A `depression_detector` reads this many steps under `truncate` and `resample`. The default is
    596."""
    length_policy: LengthPolicy = "truncate"
    """This says how a `depression_detector` reads sequences. `truncate`, the default, cuts at
    `length` and pads with zeros; `masked` reads whole sequences; `resample` stretches or shrinks
    each to `length`."""
    streams: list[str] | None = Field(None, min_length=1)
    """A `depression_detector` reads these streams. By default it reads all of them."""

    @field_validator("hidden", mode="before")
    @classmethod
    def _one_is_a_list(cls, units: object) -> object:
        return [units] if type(units) is int else units

    def checked(self) -> Self:
        """Also refuse heads that do not divide the width, and a stream that is named twice."""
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
    """A network is trained with Adam on the cross-entropy, in shuffled batches."""

    epochs: Epochs = 100
    """Training makes this many passes over the examples. The default is 100."""
    batch_size: BatchSize = 16
    """Each step of training takes this many examples. The default is 16."""
    learning_rate: LearningRate = 1e-4
    """This is Adam's learning rate. The default is 0.0001."""


class TrainingGrid(Mergeable):
    """A grid lists values to try in place of those in `training`.

    Each fold takes the combination that gives the baseline the lowest loss on that fold's tuning
    rows, and uses it for all arms.
    """

    epochs: list[Epochs] = Field([], max_length=20)
    """By default, only `training.epochs` is tried."""
    batch_size: list[BatchSize] = Field([], max_length=20)
    """By default, only `training.batch_size` is tried."""
    learning_rate: list[LearningRate] = Field([], max_length=20)
    """By default, only `training.learning_rate` is tried."""

    def around(self, training: TrainingSettings) -> list[TrainingSettings]:
        """Return every combination. A setting that lists no values keeps that of `training`."""
        axes = {name: dict.fromkeys(values) for name, values in self if values}
        return [
            training.model_copy(update=dict(zip(axes, values, strict=True)))
            for values in product(*axes.values())
        ]


class ProtocolChoice(Choice):
    """The protocol says which rows train and which are held out. A subject is never in both."""

    SETTINGS: ClassVar = {"folds": ("subject_k_fold",), "column": ("given_split",)}

    kind: Literal["leave_one_subject_out", "subject_k_fold", "given_split"] = (
        "leave_one_subject_out"
    )
    """The default is the kind whose setting is given. If none is, it is `leave_one_subject_out`, or
    `subject_k_fold` when no subject is named."""
    folds: int = Field(5, ge=2, le=100)
    """`subject_k_fold` makes this many folds. The default is 5."""
    column: str = "split"
    """`given_split` reads `train`, `valid` or `test` from this column. The default is `split`."""

    @model_validator(mode="before")
    @classmethod
    def _a_setting_implies_its_kind(cls, fields: Any) -> Any:
        """Infer the kind now, before a preset's protocol of another kind is merged in."""
        for name, (kind,) in cls.SETTINGS.items():
            if isinstance(fields, dict) and name in fields:
                return {"kind": kind} | fields
        return fields


class ArmChoice(Choice):
    """An arm is one way to train the model and to decide from its scores."""

    SETTINGS: ClassVar = {
        "favor": ("mixup", "reweighting", "reject_option"),
        "alpha": ("mixup",),
        "tau": ("reject_option",),
        "two_sided": ("reject_option",),
        "min_sensitivity": ("group_thresholds",),
        "strengths": ("fairness_penalty",),
    }

    kind: ArmKind
    """This names the method. `truncate`, `masked` and `resample` are the baseline with that length
    policy."""
    favor: Favor = "minority"
    """`mixup`, `reweighting` and `reject_option` favor this side, by default the `minority`. The
    majority is the group with most training rows, and every other group is a minority."""
    name: str = Field(
        default_factory=lambda arm: (
            arm.get("kind", "") + "_majority" * (arm["favor"] == "majority")
        ),
        pattern=r"^[a-z][a-z0-9_]{0,49}$",
    )
    """The default name is the kind, followed by `_majority` if the arm favors the majority."""
    alpha: float = Field(0.4, ge=0.01, le=100)
    """`mixup` draws λ from Beta(alpha, alpha). The default is 0.4."""
    tau: float = Field(0.6, ge=0.5, le=1)
    """`reject_option` makes a favored row positive if 1 − τ ≤ score ≤ τ. Around a threshold other
    than 0.5, that region reaches the same share of the way to 0 and to 1. The default is 0.6."""
    two_sided: bool = False
    """If true, `reject_option` also makes the other groups' rows in that region negative."""
    min_sensitivity: float = Field(0, ge=0, le=1)
    """`group_thresholds` keeps each group's true positive rate at or above this."""
    strengths: list[Annotated[float, Field(gt=0, le=1000)]] = Field(
        [0.03, 0.1, 0.3, 1, 3], min_length=1, max_length=20
    )
    """`fairness_penalty` tries each of these weights in the loss. Each fold takes the most accurate
    that meets `target` on its tuning rows. The default is five values from 0.03 to 3."""
