"""What a diagnosis needs of a model."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from paritywatch.table import Table


class Scorer(Protocol):
    """A stored model, or a client of a deployed one."""

    def columns(self) -> Sequence[str]:
        """Every column that can affect a score."""

    def predict(self, table: Table, /) -> NDArray[np.floating[Any]]:
        """One score for each row. At or above the spec's `threshold`, the decision is positive."""
