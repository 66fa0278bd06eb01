"""The rows that score better than the median, from which a scoring rate follows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Mask, cross_tabulate
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.inputs.groups import Groups


@dataclass(frozen=True)
class MedianSplit:
    """The median of all scores, on their own scale, and the rows that are strictly beyond it."""

    median: float
    beyond: Mask

    @classmethod
    def of(cls, inputs: AuditInputs) -> Self | None:
        """Split the rows, if the spec is one from which Local Law 144's tables can be made."""
        spec, scores = inputs.spec, inputs.scores
        if scores is None or not len(scores) or not spec.intersections:
            return None
        assert inputs.sorted_scores is not None
        low, high = inputs.sorted_scores.values[[(len(scores) - 1) // 2, len(scores) // 2]]
        # No score lies between the two middle ones, so the lower of them splits as the median does.
        return cls(spec.score_sign * float(low / 2 + high / 2) + 0.0, scores > low)

    def counts(self, groups: Groups) -> list[int]:
        """Count each group's rows that are beyond the median."""
        counts = cross_tabulate(self.beyond.view(np.int8), groups.codes, (2, len(groups.names)))
        return list(map(int, counts[1]))
