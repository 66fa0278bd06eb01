"""What a study needs to know of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from numpy.typing import NDArray

from paritywatch.arrays import Floats, Rows
from paritywatch.inputs.features import Feature
from paritywatch.limits import Limits
from paritywatch.shard_format import Detector, LengthPolicy, Network, Task, Weights
from paritywatch.studies.config import ModelChoice, TrainingSettings
from paritywatch.studies.data.encoding import Encoding, Standardized, encode, fit_encodings

Capability = Literal["sample weights", "blended examples", "a custom loss", "a length policy"]
"""An arm may require one of these of a learner."""

Source = TypeVar("Source")


@dataclass(frozen=True)
class Setup(Generic[Source]):
    """This is what one arm trains: a model with its settings, and its features or streams."""

    model: ModelChoice
    training: TrainingSettings
    length_policy: LengthPolicy | None
    sources: Sequence[Source]


class Cost(NamedTuple):
    """This estimates the size of one model, well enough to make shards of similar size."""

    weights: int
    inputs: int
    """A shard holds this many numbers for each row."""
    work: float
    """The whole training takes this many multiplications for each example."""


class Architecture(NamedTuple):
    """A stored model's card says this of a network's shape."""

    hidden: Sequence[int] = ()
    detector: Detector | None = None


class Learner(ABC, Generic[Source]):
    """A learner tells a study how to plan, train and store one kind of model."""

    entry_point: ClassVar[str]
    """The training process calls this `module:function`, which may be in the learner's module."""
    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    reads_sequences: ClassVar = False
    has_epochs: ClassVar = False
    """Without epochs, a spec's `training` and `grid` are refused."""
    underfit_hint: ClassVar = "Try more informative features."

    @abstractmethod
    def cost(self, setup: Setup[Source], limits: Limits) -> Cost:
        """Estimate the cost of one model, or raise `InputError` if it is too large."""

    @abstractmethod
    def inputs(self, sources: Sequence[Source], train: Rows) -> NDArray[Any]:
        """Return the inputs of every row, having fitted any encoding on the `train` rows."""

    def architecture(self, setup: Setup[Source]) -> Architecture:
        """Return the shape of the network, if the model is one."""
        return Architecture()

    def task(self, task: Task, setup: Setup[Source]) -> Task:
        """Add the model's settings to a task."""
        if not self.has_epochs:
            return replace(task, options=setup.model.model_dump())
        shape = self.architecture(setup)._asdict()
        return Network(**vars(task), **setup.training.model_dump(), **shape)


class TableLearner(Learner[Feature]):
    """This kind of learner reads columns, and its stored models predict with NumPy alone."""

    def inputs(self, sources: Sequence[Feature], train: Rows) -> NDArray[Any]:
        """Encode every row with the encodings of the `train` rows."""
        return self.encode(fit_encodings(sources, train), sources)

    def encode(self, encodings: Sequence[Encoding], features: Sequence[Feature]) -> NDArray[Any]:
        """Return the inputs, of shape (rows, inputs): by default standardized and one-hot."""
        return encode(encodings, features)

    def explain_unfamiliar(self, encoding: Encoding) -> str:
        """Say how a category, or a missing number, is treated if no training row had it."""
        if isinstance(encoding, Standardized):
            return f"The training mean, {encoding.mean:.6g}, stands in."
        return "They count as none of its categories."

    @abstractmethod
    def logits(self, weights: Weights, inputs: Floats) -> Floats:
        """Return each row's log-odds under the stored weights of one seed."""
