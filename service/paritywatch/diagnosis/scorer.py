"""This module defines the interface through which a diagnosis calls a model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from paritywatch.arrays import Mask
from paritywatch.diagnosis.decision_rule import DecisionRule
from paritywatch.errors import InputError
from paritywatch.table import Table


@runtime_checkable
class Decided(Protocol):
    """The answer of a model that has its own decision rule, such as a threshold for each group."""

    @property
    def decisions(self) -> Sequence[bool]:
        """Return one decision for each row."""


class Scorer(Protocol):
    """A model that a diagnosis can score rows with, such as a stored model or an endpoint.

    Example:
        >>> class VisitsModel:
        ...     def columns(self):
        ...         return ["visits"]
        ...
        ...     def predict(self, table):
        ...         return table.column("visits").to_numpy() / 10
        >>> report = diagnose(prepare(table, spec), scorer=VisitsModel())
    """

    def columns(self) -> Sequence[str]:
        """Return every column that can affect a decision."""

    def predict(self, table: Table, /) -> ArrayLike | Decided:
        """Return each row's decision, or a score that is compared with the spec's `threshold`."""


def decide(scorer: Scorer, table: Table, rule: DecisionRule) -> Mask:
    """Return the model's decisions, refusing an answer that is not one number for each row."""
    answer = scorer.predict(table)
    outputs = np.asarray(answer.decisions if isinstance(answer, Decided) else answer)
    if outputs.shape != (table.rows,) or outputs.dtype.kind not in "bif" or np.isnan(outputs).any():
        raise InputError(
            f"The model did not answer each of {table.rows:,} rows with one number. Make it give "
            "one score for every row, in order."
        )
    return outputs if outputs.dtype == np.bool_ else rule(outputs)
