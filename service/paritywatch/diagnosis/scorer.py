"""What a diagnosis needs of a model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from paritywatch.arrays import Mask
from paritywatch.errors import InputError
from paritywatch.table import Table


@runtime_checkable
class Decided(Protocol):
    """The answer of a model that has its own decision rule, such as a threshold for each group."""

    @property
    def decisions(self) -> Sequence[bool]: ...


class Scorer(Protocol):
    """A stored model as it is, or a client of a deployed one."""

    def columns(self) -> Sequence[str]:
        """Every column that can affect a decision."""

    def predict(self, table: Table, /) -> ArrayLike | Decided:
        """For each row a decision, or a score that is positive from the spec's `threshold` up."""


def decide(scorer: Scorer, table: Table, threshold: float) -> Mask:
    answer = scorer.predict(table)
    outputs = np.asarray(answer.decisions if isinstance(answer, Decided) else answer)
    if outputs.shape != (table.rows,) or outputs.dtype.kind not in "bif" or np.isnan(outputs).any():
        raise InputError(
            f"The model did not answer each of {table.rows:,} rows with one number. Make it give "
            "one score for every row, in order."
        )
    return outputs if outputs.dtype == np.bool_ else outputs >= threshold
