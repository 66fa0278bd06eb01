"""This module turns scores into decisions, alike for a table's scores and a model's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Floats, Mask
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.fairness.decisions import threshold_for_top


@dataclass(frozen=True)
class DecisionRule:
    """A threshold, and the side of it on which a score is a positive decision."""

    threshold: float
    lower_is_positive: bool

    @classmethod
    def of(cls, spec: DiagnosisSpec, scores: Floats | None) -> Self:
        """Take the spec's threshold or, with `top`, the one that selects that many scores."""
        if spec.top is None or scores is None:
            return cls(spec.threshold, spec.lower_is_positive)
        sign = -1 if spec.lower_is_positive else 1
        threshold = threshold_for_top(sign * scores[~np.isnan(scores)], spec.top)
        return cls(sign * threshold, spec.lower_is_positive)

    def __call__(self, scores: Floats) -> Mask:
        """Mark the scores that are a positive decision."""
        return scores <= self.threshold if self.lower_is_positive else scores >= self.threshold
