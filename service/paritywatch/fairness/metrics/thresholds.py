"""How the ratios between groups would move if the threshold were another."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, code_type, cross_tabulate, divide
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA, PAPER_CRITERIA
from paritywatch.fairness.metrics.grouped_rows import GroupedRows
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import ThresholdCurve
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import DIGITS
from paritywatch.reporting.estimate import finite

_STEPS = 20
_RATES = list(dict.fromkeys(rate for name in PAPER_CRITERIA for rate in CRITERIA[name].rates))
"""The first is the selection rate, which alone needs no labels."""


@dataclass(frozen=True)
class ThresholdGrid:
    """Round thresholds across the range of the scores."""

    thresholds: list[float]
    """They ascend, on the scale on which a higher score is more positive."""
    reached: Codes
    """For each row, how many of the thresholds its score reaches."""
    spec: AuditSpec

    @classmethod
    def of(cls, inputs: AuditInputs) -> Self | None:
        """Choose the thresholds, among them the one in use.

        There are none without scores and decisions. Nor are there any with strata, where an
        unadjusted curve would contradict the adjusted comparison beside it.
        """
        if not inputs.spec.makes_decisions or inputs.strata is not None or not inputs.sorted_scores:
            return None
        in_use = [] if inputs.threshold in (None, math.inf) else [inputs.threshold or 0.0]
        thresholds = sorted({*_grid(inputs.sorted_scores.values), *in_use})
        return cls(thresholds, inputs.sorted_scores.reached(np.array(thresholds)), inputs.spec)

    @property
    def given_thresholds(self) -> list[float]:
        """The thresholds on the scale of the table's own scores, in ascending order."""
        if self.spec.lower_is_positive:
            return [0.0 - threshold for threshold in reversed(self.thresholds)]
        return self.thresholds

    def curves(self, measured: Measurements, reference: int) -> list[ThresholdCurve]:
        """Follow the ratio of each rate behind the paper's criteria across the thresholds."""
        rows, order = measured.whole.rows, self.spec.score_sign
        plain = self._counts(rows, rows.weights)
        labeled = self._counts(rows, rows.label_weights) if rows.correction else plain
        ratios = {}
        for name in _RATES[: None if self.spec.label else 1]:
            rate = RATES[name](plain if name == "selection_rate" else labeled)
            rate[rows.unknown(RATES[name].formula)] = np.nan
            ratios[name] = divide(rate, rate[reference]).round(DIGITS)[:, ::order].tolist()
        return [
            ThresholdCurve(group=name, rate=rate, ratios=list(map(finite, ratios[rate][group])))
            for group, name in enumerate(measured.grouping.groups.names)
            for rate in ratios
            if group != reference
        ]

    def _counts(self, rows: GroupedRows, weights: Floats | None) -> Counts:
        """Count on the axes (group, threshold)."""
        levels = len(self.thresholds) + 1
        size = rows.size * levels
        units = np.maximum(rows.groups.astype(code_type(size)) * levels + self.reached, -1)
        by_label = cross_tabulate(rows.labels + 1, units, (3, size), weights).reshape(3, -1, levels)
        rejected = by_label.cumsum(-1)[..., :-1]
        selected = by_label[..., ::-1].cumsum(-1)[..., -2::-1]
        return Counts(*(cell for pair in zip(rejected, selected, strict=True) for cell in pair))


def _grid(scores: Floats) -> list[float]:
    """Return the scores themselves if they are few, or else round numbers across the middle 98%.

    The scores ascend. No threshold is so low that it would select every row.
    """
    rises = scores[1:] != scores[:-1]
    if np.count_nonzero(rises) <= _STEPS:
        return [float(score) for score in scores[1:][rises]]
    tail = len(scores) // 100
    low, high = scores[[tail, -1 - tail]].tolist()
    if low == high:
        low, high = float(scores[0]), float(scores[-1])
    finest = max(high / _STEPS - low / _STEPS, 1e-300)
    exponent = math.floor(math.log10(finest))
    step = next(step for step in (1, 2, 5, 10) if float(f"{step}e{exponent}") >= finest)
    width = float(f"{step}e{exponent}")
    multiples = range(math.floor(low / width), math.floor(high / width) + 2)
    # Parsed from text, so that 3 × 0.1 is the same number as a score of 0.3.
    round_numbers = (float(f"{multiple * step}e{exponent}") for multiple in multiples)
    return [number for number in round_numbers if low < number <= high]
