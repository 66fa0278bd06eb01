"""This module measures how far each group's rates lie from the reference's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.codes import GapRate
from paritywatch.diagnosis.effects import Bounds, pick
from paritywatch.diagnosis.estimates import LevelEstimates, proportions
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.stats.contrasts import contrast
from paritywatch.stats.multiplicity import bonferroni
from paritywatch.stats.partition import Partition

_WIDEST_NEGLIGIBLE = 0.05
"""An interval that reaches beyond this, or beyond half of the rate, leaves room for harm."""
_TRIVIAL = 0.02
"""A difference that is surely above this share of the rate is never called negligible."""


@dataclass(frozen=True, eq=False)
class Rates:
    """One rate in every group of a sensitive column."""

    name: GapRate
    outcomes: Codes
    """Each row has 1 if it is in the numerator, 0 if only in the denominator, and otherwise -1."""
    measured: LevelEstimates


@dataclass(frozen=True, eq=False)
class Difference:
    """One group's rate minus the reference's."""

    data: DiagnosisInputs
    rates: Rates
    group: int

    @property
    def attribute(self) -> Partition:
        """Return the groups of the sensitive column."""
        return self.rates.measured.partition

    @property
    def pair(self) -> list[int]:
        """List the group and then the reference."""
        return [self.group, self.attribute.reference]

    def at(self, confidence: float) -> Bounds:
        """Return the difference with its interval."""
        against = contrast(self.rates.measured.statistic, self.attribute.reference)
        return pick(against.difference, self.group, confidence)

    @cached_property
    def bounds(self) -> Bounds:
        """Return the difference with its interval at the spec's confidence."""
        return self.at(self.data.spec.confidence)

    def rate_of(self, level: int) -> Bounds:
        """Return one group's own rate."""
        return pick(self.rates.measured.statistic.at, level, self.data.spec.confidence)

    @property
    def behind_and_ahead(self) -> list[int]:
        """List the two groups, with the one that is worse off first.

        Labels have the direction that decisions have.
        """
        rate = RATES["selection_rate" if self.rates.name == "prevalence" else self.rates.name]
        higher_is_better = rate.favorable(self.data.spec.effect) == "higher"
        return self.pair if (self.bounds.value < 0) == higher_is_better else self.pair[::-1]

    @property
    def with_more_errors(self) -> int | None:
        """Return the group on which the model errs more, or None if the rate counts no errors."""
        if (better := RATES[self.rates.name].better) is None:
            return None
        return self.pair[(self.bounds.value < 0) != (better == "higher")]

    def people_in(self, level: int) -> float:
        """Count a group's people in the denominator. One with several rows may be there in part."""
        clusters, measured = self.attribute.clusters, self.rates.measured
        share = measured.totals[level] / np.count_nonzero(self.attribute.codes == level)
        return float(clusters.sizes[level] * share)

    def in_people(self, amount: Bounds) -> Bounds:
        """Express the difference, or a part of it, in people of the group that is worse off."""
        scale = np.copysign(self.people_in(self.behind_and_ahead[0]), self.bounds.value)
        value, *ends = (round(float(scale * end), 1) for end in amount)
        return Bounds(value, *sorted(ends))

    def is_negligible(self, amount: Bounds) -> bool:
        """Tell whether the difference, or a part of it, is surely too small to matter.

        The limits shrink with the rarer outcome, since two points can double a rate of misses.
        """
        rates = [self.rate_of(level).value for level in self.pair]
        rarer = min(np.mean(rates), 1 - np.mean(rates))
        nearest, furthest = max(amount.low, -amount.high, 0), max(-amount.low, amount.high)
        if furthest <= self.data.spec.negligible:
            return True
        return bool(furthest <= min(_WIDEST_NEGLIGIBLE, rarer / 2) and nearest <= _TRIVIAL * rarer)


def measure(data: DiagnosisInputs) -> list[Difference]:
    """Compare every group with its reference, on each rate that the inputs allow."""
    rates = [
        Rates(name, outcomes, proportions(attribute, outcomes))
        for name, outcomes in _outcomes(data)
        for attribute in data.attributes
    ]
    return [Difference(data, r, group) for r in rates for group in r.measured.partition.others()]


def significant(data: DiagnosisInputs, differences: list[Difference]) -> list[Difference]:
    """Keep the differences that survive Bonferroni's correction, with the gravest first.

    The rate that the decision's effect makes decisive comes first. Within it, a difference counts
    by the smaller of its two groups, or a handful of favored people would outrank every large gap.
    """
    corrected, least = bonferroni(1 - data.spec.confidence, len(differences)), data.spec.negligible
    decisive = {"assistive": "true_positive_rate", "punitive": "false_positive_rate", None: None}

    def is_sure(difference: Difference) -> bool:
        _, low, high = difference.at(corrected)
        return low > least or high < -least

    def gravity(difference: Difference) -> tuple[bool, float]:
        people = abs(difference.bounds.value) * min(map(difference.people_in, difference.pair))
        return difference.rates.name == decisive[data.spec.effect], people

    return sorted(filter(is_sure, differences), key=gravity, reverse=True)


def _outcomes(data: DiagnosisInputs) -> Iterator[tuple[GapRate, Codes]]:
    """Yield the decisions' rates or, before there is a model, the labels' rate."""
    if not data.spec.has_output:
        yield "prevalence", data.labels
    elif not data.one_decision:
        yield "selection_rate", data.decisions
        if not data.selective_labels:
            yield "true_positive_rate", np.where(data.labels == 1, data.decisions, -1)
            yield "false_positive_rate", np.where(data.labels == 0, data.decisions, -1)
