"""Training rows, counted by group and label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Rows
from paritywatch.shard_format import EXAMPLE, TrainingExamples


@dataclass(frozen=True)
class Cells:
    """These are the labeled rows of one training split, which is all that an arm may learn from."""

    rows: Rows
    labels: Codes
    codes: Codes
    """This holds each row's group, or -1 if that is unknown."""
    groups: int

    @cached_property
    def cell(self) -> NDArray[np.intp]:
        """Return 1 + 2·group + label for each row, or 0 if its group is unknown."""
        return np.where(self.codes >= 0, 1 + 2 * self.codes.astype(np.intp) + self.labels, 0)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """Return each group's negatives and positives, of shape (groups, 2)."""
        return np.bincount(self.cell, minlength=1 + 2 * self.groups)[1:].reshape(-1, 2)

    @property
    def sizes(self) -> NDArray[np.intp]:
        """Return the number of rows in each group."""
        return np.asarray(self.counts.sum(axis=1))

    def examples(self) -> TrainingExamples:
        """Return one unblended example of weight 1 for each row."""
        examples = np.ones(len(self.rows), EXAMPLE)
        examples["row"] = examples["partner"] = self.rows
        examples["target"], examples["cell"] = self.labels, self.cell
        return examples
