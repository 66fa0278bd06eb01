"""The messages between a worker and its training process: a shard, its progress and its result.

A shard is the share of a study that one job trains. Every choice about the data (folds, scaling,
mixing and weights) is made before it is written, so the training process only fits what it is
given. Both sides import this module, which therefore needs only NumPy.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

SHARD, RESULT, CHECKPOINT = "shard.npz", "result.npz", "checkpoint.npz"
SEQUENCES = "sequences.bin"
DEVICE = "PARITYWATCH_DEVICE"
"""This environment variable tells the training process where networks train."""
GPU_UNUSABLE = "cpu, since no GPU could be used: "
"""A result's device is this, followed by the fault, if training had to pass a GPU over."""

EXAMPLE = np.dtype(
    [
        ("row", np.int32),
        ("partner", np.int32),
        ("share", np.float32),
        ("target", np.float32),
        ("weight", np.float32),
        ("cell", np.int16),
    ]
)
"""An example blends `share` of a row with the rest of its partner. Its cell is
1 + 2·group + label, or 0 if its group is unknown."""

TrainingExamples = NDArray[np.void]
Floats = NDArray[np.floating[Any]]
Weights = dict[str, NDArray[Any]]
LengthPolicy = Literal["truncate", "masked", "resample"]

T = TypeVar("T")


class TrainingError(Exception):
    """Training failed in a way that the user can fix, and the message says how."""


class StaleFileError(ValueError):
    """A file is damaged, or was written for other work or by another release."""


class Status(TypedDict, total=False):
    """The training process prints a line of JSON with one of these keys."""

    progress: float
    error: str


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """In a training set, each example blends a row of `inputs` with a partner row."""

    inputs: Floats
    """The shape is (rows, features). A detector reads another file, and has only lengths here."""
    examples: TrainingExamples
    """Each has the fields of `EXAMPLE`."""

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def width(self) -> int:
        """Return the number of inputs in a row."""
        return int(self.inputs.shape[1])

    def features(self) -> Floats:
        """Return the blended inputs of every example."""
        features: Floats = self.inputs[self.examples["row"]]
        mixed = self.examples["share"] < 1
        share, partner = self.examples["share"][mixed, None], self.examples["partner"][mixed]
        features[mixed] = share * features[mixed] + (1 - share) * self.inputs[partner]
        return features


@dataclass(frozen=True, eq=False)
class Gaps:
    """The gaps between groups are `signs @ log(terms @ [1, *selection])`.

    `selection` holds the share of each cell's examples that is selected. An example whose cell is 0
    counts in none.
    """

    signs: Floats
    """The shape is (gaps, terms)."""
    terms: Floats
    """The shape is (terms, 1 + cells)."""
    strength: float
    """The loss gains this times the square of each gap, while that is small."""
    threshold: float = 0.5
    """An example is selected if its probability is at least this, and is within `top`."""
    top: float = 1
    """At most this share of the examples is selected."""


@dataclass(frozen=True)
class Detector:
    """This is the shape of one `depression_detector`, in a shard or in a stored model."""

    streams: Sequence[str]
    """These are in the order of the weights."""
    features: Sequence[int]
    """Each stream has this many values in a step."""
    width: int
    heads: int
    layers: int
    length: int
    length_policy: LengthPolicy


@dataclass(frozen=True, eq=False)
class Task:
    """A task is one model to train, with the rows of its inputs to score afterwards."""

    training_set: TrainingSet
    scored: NDArray[np.integer[Any]]
    seed: int
    gaps: Gaps | None = None
    keep_weights: bool = False
    may_diverge: bool = False
    """If true, other settings are tried too, so divergence is a result and not an error."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """These are the settings in the spec's `model`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(Task):
    """This task trains a neural network with Adam."""

    epochs: int
    batch_size: int
    learning_rate: float
    hidden: Sequence[int] = ()
    detector: Detector | None = None

    @property
    def steps(self) -> int:
        """Return the number of batches in an epoch, of which the last may be short."""
        return -(-len(self.training_set) // self.batch_size)


@dataclass(frozen=True)
class ScoringTask:
    """This task scores every sample of a dataset with one stored detector."""

    detector: Detector
    steps: NDArray[np.int64]
    """These are the samples' lengths, of shape (samples, streams)."""
    weights: Weights


@dataclass(frozen=True)
class Trained:
    """This is the output of one task."""

    logits: Floats
    """These are the log-odds of the positive class for each scored row."""
    weights: Weights = field(default_factory=dict)
    diverged: bool = False


@dataclass(frozen=True)
class Context:
    """This tells a shard's entry point where it runs."""

    folder: Path
    on_progress: Callable[[float], None]
    device: str | None = None
    """A caller in the same process names a device. The training process leaves the choice open."""


@dataclass(frozen=True)
class Result:
    """This holds the outputs of a shard's tasks, in their order."""

    fingerprint: str
    device: str
    logits: Floats
    """All tasks' log-odds lie end to end, since thousands of small arrays are slow to store."""
    weights: list[Weights]
    diverged: list[bool]

    @classmethod
    def read(cls, path: Path, fingerprint: str, name: str) -> Self:
        """Read the result of the shard with this fingerprint, or raise `StaleFileError`."""
        result = load(path, cls)
        if result.fingerprint != fingerprint:
            raise StaleFileError(f"{path} is not the result of {name}.")
        return result


@dataclass(frozen=True)
class Shard(Generic[T]):
    """A shard holds the tasks of one run of the training process."""

    fingerprint: str
    entry_point: str
    """This `module:function` takes the shard and a `Context`, and returns `shard.result(...)`."""
    tasks: list[T]

    def result(self, outputs: Sequence[Trained], device: str = "cpu") -> Result:
        """Combine the output of each task into the shard's result."""
        logits = np.concatenate([each.logits for each in outputs])
        weights, diverged = [o.weights for o in outputs], [bool(o.diverged) for o in outputs]
        return Result(self.fingerprint, device, logits, weights, diverged)


_NESTED = (TrainingSet, Gaps, Detector, Task, Network, ScoringTask, Trained)


def save(path: Path, message: object) -> Path:
    """Write a dataclass as JSON beside its arrays, replacing the file atomically.

    An array or a dataclass that the message holds twice is still one object when it is loaded.
    """
    numbers: dict[int, str] = {}
    arrays: dict[str, Any] = {}

    def describe(value: object) -> dict[str, object]:
        number = numbers.setdefault(id(value), str(len(numbers)))
        if isinstance(value, np.ndarray):
            arrays[number] = value
            return {"$id": number}
        return {"$id": number, "$type": type(value).__name__, **vars(value)}

    arrays["message"] = np.frombuffer(json.dumps(message, default=describe).encode(), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_stem(f"unfinished-{path.stem}")
    np.savez(unfinished, allow_pickle=False, **arrays)
    return unfinished.replace(path)


def load(path: Path, kind: type[T]) -> T:
    """Read a message that `save` wrote, or raise `StaleFileError`."""
    types: dict[str, Any] = {each.__name__: each for each in (kind, *_NESTED)}

    def build(fields: dict[str, Any]) -> object:
        number = fields.pop("$id", None)
        if number is not None and number not in objects:
            objects[number] = types[fields.pop("$type")](**fields)
        return objects.get(number, fields)

    try:
        with path.open("rb") as file, np.load(file) as stored:
            objects = dict(stored)
        message: T = json.loads(objects["message"].tobytes(), object_hook=build)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise StaleFileError(f"{path} is damaged, or was written by another release.") from error
    return message
