"""How the ratios between groups would move if the threshold were another."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, code_type, divide
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.criteria import CRITERIA, PAPER_CRITERIA
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import ThresholdCurve
from paritywatch.fairness.verdicts.band import DIGITS
from paritywatch.inputs.grouping import Grouping
from paritywatch.reporting.estimate import finite

_STEPS = 20


@dataclass(frozen=True)
class ThresholdGrid:
    """Round thresholds across the range of the scores."""

    thresholds: list[float]
    reached: Codes
    """For each row, how many of the thresholds its score reaches."""

    @classmethod
    def of(cls, scores: Floats, in_use: float | None) -> Self:
        """Choose the thresholds, among them the one `in_use`."""
        thresholds = sorted({*_grid(scores), *([] if in_use is None else [in_use])})
        reached = np.zeros(len(scores), np.int8)
        for threshold in thresholds:
            reached += (scores >= threshold).view(np.int8)
        return cls(thresholds, reached)

    def curves(self, inputs: AuditInputs, grouping: Grouping) -> list[ThresholdCurve]:
        """Follow the ratio of each rate behind the paper's criteria across the thresholds."""
        reference, counts = grouping.reference or 0, self._counts(inputs, grouping)
        criteria = [CRITERIA[name] for name in PAPER_CRITERIA]
        usable = [c for c in criteria if inputs.labels is not None or not c.needs_labels]
        rates = {name: RATES[name](counts) for criterion in usable for name in criterion.rates}
        ratios = {n: divide(r, r[reference]).round(DIGITS).tolist() for n, r in rates.items()}
        return [
            ThresholdCurve(group=name, rate=rate, ratios=list(map(finite, ratios[rate][group])))
            for group, name in enumerate(grouping.groups.names)
            for rate in ratios
            if group != reference
        ]

    def _counts(self, inputs: AuditInputs, grouping: Grouping) -> Counts:
        """Count on the axes (group, threshold)."""
        groups, levels = grouping.groups.codes, len(self.thresholds) + 1
        size = len(grouping.groups.names) * levels
        units = np.maximum(groups.astype(code_type(size)) * levels + self.reached, -1)
        cells = cells_of(inputs.labels, np.zeros(len(groups), bool))
        # Counted as if all were rejected, which fills every other cell.
        by_label = np.array(Counts.of(cells, units, size, inputs.weights)[::2]).reshape(
            3, -1, levels
        )
        rejected = by_label.cumsum(-1)[..., :-1]
        selected = by_label[..., ::-1].cumsum(-1)[..., -2::-1]
        return Counts(*(cell for pair in zip(rejected, selected, strict=True) for cell in pair))


def _grid(scores: Floats) -> list[float]:
    """Return the scores themselves if they are few, or else round numbers across the middle 98%.

    None is so low that it would select every row.
    """
    if all(len(distinct := np.unique(part)) <= _STEPS + 1 for part in (scores[:1000], scores)):
        return [float(score) for score in distinct[1:]]
    tail = len(scores) // 100
    low, high = np.partition(scores, [tail, -1 - tail])[[tail, -1 - tail]].tolist()
    if low == high:
        low, high = float(scores.min()), float(scores.max())
    finest = max(high / _STEPS - low / _STEPS, 1e-300)
    exponent = math.floor(math.log10(finest))
    step = next(step for step in (1, 2, 5, 10) if float(f"{step}e{exponent}") >= finest)
    width = float(f"{step}e{exponent}")
    multiples = range(math.floor(low / width), math.floor(high / width) + 2)
    # Parsed from text, so that 3 × 0.1 is the same number as a score of 0.3.
    round_numbers = (float(f"{multiple * step}e{exponent}") for multiple in multiples)
    return [number for number in round_numbers if low < number <= high]
