"""A multi-layer perceptron with ReLUs, as the paper trains on tables."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.inputs.features import Feature
from paritywatch.limits import Limits
from paritywatch.shard_format import Weights
from paritywatch.studies.data.encoding import count_inputs
from paritywatch.studies.learners.definition import Architecture, Cost, Setup, TableLearner

EXAMPLE_WORK = 200
"""Fetching one example takes as long as this many multiplications."""


@dataclass(frozen=True)
class Perceptron(TableLearner):
    """Its weights are `LAYER.weight`, of shape (outputs, inputs), and `LAYER.bias`."""

    has_hidden_layers: bool

    entry_point = "paritywatch_workers.training.perceptrons:train"
    capabilities = frozenset({"sample weights", "blended examples", "a custom loss"})
    has_epochs = True
    underfit_hint = (
        "Try more training.epochs, another training.learning_rate or more informative features."
    )

    def architecture(self, setup: Setup[Feature]) -> Architecture:
        """Return the hidden layers that the spec asks for."""
        return Architecture(setup.model.hidden if self.has_hidden_layers else ())

    def cost(self, setup: Setup[Feature], limits: Limits) -> Cost:
        """Count three multiplications for each weight: one forward and two backward."""
        inputs = count_inputs(setup.sources)
        layers = pairwise([inputs, *self.architecture(setup).hidden, 1])
        weights = sum((ins + 1) * outs for ins, outs in layers)
        hint = "Lower model.hidden."
        limits.enforce("network_weights", weights, "The network has {} weights", hint)
        return Cost(weights, inputs, setup.training.epochs * (3 * weights + EXAMPLE_WORK))

    def logits(self, weights: Weights, inputs: Floats) -> Floats:
        """Apply the layers in turn, with a ReLU between each two."""
        values = inputs
        for layer in range(len(weights) // 2):
            values = np.maximum(values, 0) if layer else values
            values = values @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
        return values[:, 0]


LEARNER = Perceptron(has_hidden_layers=True)
