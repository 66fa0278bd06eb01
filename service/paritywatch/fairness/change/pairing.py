"""Two models' rates on the same subjects, and how sure the step from one to the other is.

Each model's intervals are the audit's own. Pairing adds how closely the two move together from one
sample of subjects to the next, which a jackknife shows and MOVER takes as a correlation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.fairness.inputs import Observations
from paritywatch.fairness.metrics.counts import Counts, Floats, cells_of
from paritywatch.fairness.metrics.group_counts import Clusters, Sample
from paritywatch.fairness.metrics.rate_intervals import Contrast, Measure, contrast, measure_each
from paritywatch.fairness.metrics.rates import RATES, Rate, RateName, divide
from paritywatch.inputs.values import Codes
from paritywatch.stats import intervals
from paritywatch.stats.intervals import Interval

_SHRINKAGE = 2
"""A correlation that rests on k subjects is multiplied by k / (k + this). For independent rows and
a rate of one half, that is Newcombe's continuity correction for paired proportions."""
_ROUNDING = 1e-24
_ANY_LEVEL = 0.5
"""For reading a value, or the relative widths of intervals."""
_KINDS = 2 * len(Counts._fields)
"""Of row: its cell under the first model, and its decision under the second."""


@dataclass(frozen=True)
class Pairing:
    """Both models' counts for each group, and for each unit that the jackknife leaves out.

    A unit is a cluster. Without subjects it is a row, and one unit stands for all rows of its kind.
    """

    samples: tuple[Sample, Sample]
    units: tuple[Counts, Counts]
    group: Codes
    copies: Floats
    """How many alike each unit stands for."""

    @classmethod
    def of(cls, before: Observations, after: Observations, groups: Codes, size: int) -> Self:
        weights = before.weights
        clusters = None if before.subjects is None else Clusters.of(before.subjects, groups, size)
        cells = [cells_of(before.labels, model.decisions) for model in (before, after)]
        first, second = (Sample.of(cell, groups, size, weights, clusters) for cell in cells)
        if clusters and first.cluster_weights and second.cluster_weights:
            units = first.cluster_weights, second.cluster_weights
            return cls((first, second), units, clusters.group, np.ones(len(clusters.group)))

        keys = (groups.astype(np.intp) + 1) * _KINDS + 2 * cells[0] + cells[1] % 2
        copies = np.bincount(keys)
        present = np.flatnonzero(copies[_KINDS:]) + _KINDS
        squares = copies if weights is None else np.bincount(keys, weights**2)
        weight = np.sqrt(squares[present] / copies[present])
        group, kind = np.divmod(present - _KINDS, _KINDS)
        each = np.arange(len(kind))
        units = (
            Counts.of(kind // 2, each, len(each), weight),
            Counts.of(kind // 4 * 2 + kind % 2, each, len(each), weight),
        )
        return cls((first, second), units, group, copies[present].astype(np.float64))

    def rates(self, names: Sequence[RateName]) -> dict[RateName, "PairedRate"]:
        formulas = [RATES[name].formula for name in names]
        measured = zip(*(measure_each(formulas, sample) for sample in self.samples), strict=True)
        return {
            name: PairedRate(self, measures, self._influences(RATES[name]))
            for name, measures in zip(names, measured, strict=True)
        }

    def _influences(self, rate: Rate) -> list[Floats]:
        influences = []
        for sample, remainder in zip(self.samples, self._remainders, strict=True):
            influence = np.nan_to_num(rate(sample.weights)[self.group] - rate(remainder))
            squared = influence**2
            variance = self.total(squared)
            subjects = divide(variance**2, self.total(squared**2))
            scale = np.sqrt(divide(subjects / (subjects + _SHRINKAGE), variance))
            influences.append(influence * np.where(variance > _ROUNDING, scale, 0)[self.group])
        return influences

    @cached_property
    def _remainders(self) -> list[Counts]:
        """For each model, the counts of a unit's group without that unit."""
        return [
            Counts(*(np.array(sample.weights)[:, self.group] - units))
            for sample, units in zip(self.samples, self.units, strict=True)
        ]

    def total(self, values: Floats) -> Floats:
        """From a value for each unit to their sum in each group."""
        sums = np.bincount(self.group, self.copies * values, len(self.samples[0].rows.tp))
        return sums.astype(np.float64)

    def shared(self, own: Floats, other: Floats, reference: int) -> Floats | float:
        """For each group, the sum over subjects of `own` there times `other` in the reference."""
        clusters = self.samples[0].clusters
        if clusters is None or not clusters.shared:
            return 0
        in_reference = self.group == reference
        by_subject = np.zeros(clusters.subject.max() + 1)
        by_subject[clusters.subject[in_reference]] = other[in_reference]
        return self.total(own * by_subject[clusters.subject])


@dataclass(frozen=True)
class PairedRate:
    """One rate in each group, under the first model and the second."""

    pairing: Pairing
    measures: Sequence[Measure]
    influences: list[Floats]
    """Of each unit, scaled so that their products sum to a correlation in each group."""

    @cached_property
    def values(self) -> list[Floats]:
        return [rate.at(_ANY_LEVEL).value for rate in self.measures]

    @cached_property
    def correlation(self) -> Floats:
        return self.pairing.total(self.influences[0] * self.influences[1])

    def difference(self, confidence: float) -> Interval:
        """The second model's rate minus the first's."""
        before, after = (rate.at(confidence) for rate in self.measures)
        return intervals.difference(after, before, self.correlation)

    def gains(self, reference: int, levels: Sequence[float], *, by_ratio: bool) -> list[Interval]:
        """How much nearer to the reference each group is under the second model, at each level."""
        models = [contrast(m, self.pairing.samples[0].clusters, reference) for m in self.measures]
        correlation = self._disparity_correlation(reference, by_ratio=by_ratio)

        def disparity(model: Contrast, level: float) -> Interval:
            return _disparity(model, reference, level) if by_ratio else model.difference(level)

        first, second = models
        gains = [_gain(disparity(first, at), disparity(second, at), correlation) for at in levels]
        # A ratio's disparity is at most 1 in size, and so is the step between two.
        return [Interval(*np.clip(gain, -1, 1)) for gain in gains] if by_ratio else gains

    def _disparity_correlation(self, reference: int, *, by_ratio: bool) -> Floats:
        """By the delta method, with the widths of the intervals in place of standard errors."""
        own, others = [], []
        for value, low, high in (rate.at(_ANY_LEVEL) for rate in self.measures):
            width = np.where(np.isfinite(high), high - low, np.nan)
            own.append(width * (value[reference] if by_ratio else 1))
            others.append(width[reference] * (value if by_ratio else 1))

        def covariance(i: int, j: int) -> Floats:
            alike = np.ones_like(self.correlation) if i == j else self.correlation
            first, second = self.influences[i], self.influences[j]
            return np.asarray(
                own[i] * own[j] * alike
                + others[i] * others[j] * alike[reference]
                - own[i] * others[j] * self.pairing.shared(first, second, reference)
                - own[j] * others[i] * self.pairing.shared(second, first, reference)
            )

        spread = np.sqrt(np.maximum(covariance(0, 0) * covariance(1, 1), 0))
        return np.nan_to_num(divide(covariance(0, 1), spread))


def _gain(a: Interval, b: Interval, correlation: Floats) -> Interval:
    """|a| − |b|, which is positive only if a − b and a + b have one sign.

    So a gain is sure only if the move is real and does not end as far beyond parity as it began.
    """
    moved = intervals.difference(a, b, correlation)
    summed = intervals.difference(a, Interval(-b.value, -b.high, -b.low), -correlation)
    low = np.maximum(np.minimum(moved.low, summed.low), -np.maximum(moved.high, summed.high))
    high = np.minimum(np.maximum(moved.high, -summed.low), np.maximum(-moved.low, summed.high))
    return Interval(np.abs(a.value) - np.abs(b.value), low, high)


def _disparity(model: Contrast, reference: int, confidence: float) -> Interval:
    """The ratio on a scale from −1 to 1: the difference of two rates, as a share of the higher."""
    rate = model.rate(confidence).value
    _, *ends = model.ratio(confidence)
    low, high = (np.minimum(end, 1) - 1 / np.maximum(end, 1) for end in ends)
    return Interval(divide(rate - rate[reference], np.maximum(rate, rate[reference])), low, high)
