"""The Transformer of Yoon et al. (2022), which reads streams of sequences."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Rows
from paritywatch.limits import Limits
from paritywatch.shard_format import Detector
from paritywatch.studies.data.streams import Stream, lengths
from paritywatch.studies.learners.definition import Architecture, Cost, Learner, Setup
from paritywatch.studies.learners.mlp import Perceptron

SCORING_ENTRY_POINT = "paritywatch_workers.training.detector.loop:score"
SEQUENCE_WORK = 10_000_000
"""Fetching one sequence, with its share of a batch's overhead, takes this many multiplications."""
STRIDE = 4
"""One token holds this many steps."""


class DepressionDetector(Learner[Stream]):
    """Its weights have the names that they have in the torch module."""

    entry_point = "paritywatch_workers.training.detector.loop:train"
    capabilities = Perceptron.capabilities | {"a length policy"}
    reads_sequences = has_epochs = True
    underfit_hint = Perceptron.underfit_hint

    def inputs(self, sources: Sequence[Stream], train: Rows) -> NDArray[np.int64]:
        """Return only the lengths, since training reads the values from the dataset's file."""
        return lengths(sources)

    def architecture(self, setup: Setup[Stream]) -> Architecture:
        """Return the detector that the spec asks for, on these streams."""
        assert setup.length_policy
        detector = Detector(
            streams=[stream.name for stream in setup.sources],
            features=[stream.width for stream in setup.sources],
            length_policy=setup.length_policy,
            **setup.model.model_dump(include={"width", "heads", "layers", "length"}),
        )
        return Architecture(detector=detector)

    def cost(self, setup: Setup[Stream], limits: Limits) -> Cost:
        """Count 12·width² weights in an encoder layer, 4 of them for attention, and no biases."""
        model, streams, count = setup.model, setup.sources, len(setup.sources)
        joined = count * model.width
        own = count * (1 + 12 * model.layers + 4 * (count > 1)) * model.width**2
        convolutions = STRIDE * sum(stream.width for stream in streams) * model.width
        weights = convolutions + own + 12 * model.layers * joined**2
        hint = "Lower model.width or model.layers, or name fewer model.streams."
        limits.enforce("network_weights", weights, "The network has {} weights", hint)

        steps = lengths(streams).max(axis=1) if setup.length_policy == "masked" else model.length
        tokens = np.ceil(steps / STRIDE)
        attention = 2 * tokens**2 * joined * (2 * model.layers + count - 1)
        work = float(3 * np.mean(tokens * weights + attention)) + SEQUENCE_WORK
        return Cost(weights, count, setup.training.epochs * work)


LEARNER = DepressionDetector()
