"""What a network costs to train, closely enough to divide a study into parts of like size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from paritywatch.limits import Limits
from paritywatch.studies.spec import StudySpec
from paritywatch.studies.streams import Stream

EXAMPLE_WORK = 200
"""What fetching a table's example costs, in multiplications."""
SEQUENCE_WORK = 10_000_000
"""The same for a sequence, with its share of what each batch costs in Python."""
STRIDE = 4
"""Steps in one of the detector's tokens."""


@dataclass(frozen=True)
class Cost:
    weights: int
    inputs: int
    """Numbers that a part holds for each row."""
    work: Mapping[str, float]
    """By arm, the multiplications in training on one example once."""


def perceptron_cost(spec: StudySpec, inputs: int, limits: Limits) -> Cost:
    layers = pairwise([inputs, *spec.model.hidden_layers, 1])
    weights = sum((ins + 1) * outs for ins, outs in layers)
    limits.enforce("network_weights", weights, "The network has {} weights", "Lower model.hidden.")
    return Cost(weights, inputs, {arm.name: 3 * weights + EXAMPLE_WORK for arm in spec.arms})


def detector_cost(spec: StudySpec, streams: Sequence[Stream], limits: Limits) -> Cost:
    """An encoder layer has 12·width² weights, of which attention has 4. Biases are left out."""
    model, count = spec.model, len(streams)
    joined = count * model.width
    own = count * (1 + 12 * model.layers + 4 * (count > 1)) * model.width**2
    convolutions = STRIDE * sum(stream.width for stream in streams) * model.width
    weights = convolutions + own + 12 * model.layers * joined**2
    mend = "Lower model.width or model.layers, or name fewer model.streams."
    limits.enforce("network_weights", weights, "The network has {} weights", mend)

    def work(steps: np.ndarray | int) -> float:
        tokens = np.ceil(steps / STRIDE)
        attention = 2 * tokens**2 * joined * (2 * model.layers + count - 1)
        return float(3 * np.mean(tokens * weights + attention)) + SEQUENCE_WORK

    whole = np.max([stream.steps for stream in streams], axis=0)
    steps = {
        a.name: whole if spec.length_policy(a) == "masked" else model.length for a in spec.arms
    }
    return Cost(weights, count, {arm: work(each) for arm, each in steps.items()})
