"""Logistic regression, which is trained and stored as a perceptron with no hidden layer."""

from paritywatch.studies.learners.mlp import Perceptron

LEARNER = Perceptron(has_hidden_layers=False)
