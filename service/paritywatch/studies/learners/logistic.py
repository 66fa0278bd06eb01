"""Logistic regression."""

from paritywatch.inputs.features import Feature
from paritywatch.studies.learners.definition import Architecture, Setup
from paritywatch.studies.learners.mlp import Perceptron


class Logistic(Perceptron):
    """Logistic regression is trained and stored as a perceptron."""

    def architecture(self, setup: Setup[Feature]) -> Architecture:
        """Return a shape with no hidden layer."""
        return Architecture()


LEARNER = Logistic()
