"""One rate of one group against the same rate of another, and the verdict on it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.fairness.metrics.measurements import Measurements, View
from paritywatch.fairness.metrics.pairs import Bounds, PairAt, PairEstimates
from paritywatch.fairness.metrics.rates import RATES, Proportion, RateName
from paritywatch.fairness.report import Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import (
    FairnessBand,
    judge,
    rounded_difference,
    rounded_ratio,
)
from paritywatch.reporting.estimate import UNDEFINED, Estimate


@dataclass(frozen=True, eq=False)
class Gap:
    """A rate in `group` against that in `other`. Both are positions among an attribute's groups."""

    measured: Measurements
    rate: RateName
    class_name: str | None
    group: int
    other: int
    band: FairnessBand
    spec: AuditSpec
    at: PairAt

    @classmethod
    def of(
        cls,
        measured: Measurements,
        rate: RateName,
        class_name: str | None,
        pair: tuple[int, int],
        band: FairnessBand,
        spec: AuditSpec,
    ) -> Self:
        """Estimate the gap between a pair of groups."""
        at = measured.views(rate)[class_name].compare(rate, *pair)
        return cls(measured, rate, class_name, *pair, band, spec, at)

    @property
    def view(self) -> View:
        """The rates among which this one is."""
        return self.measured.views(self.rate)[self.class_name]

    @property
    def names(self) -> tuple[str, str]:
        """The names of the group and of the other."""
        names = self.measured.grouping.groups.names
        return names[self.group], names[self.other]

    @property
    def subjects(self) -> tuple[int, int]:
        """The numbers of subjects in the group and in the other."""
        return self.measured.subjects[self.group], self.measured.subjects[self.other]

    @property
    def is_of_means(self) -> bool:
        """Whether it compares a regression's measure, in the outcome's units."""
        return RATES[self.rate].is_mean

    @property
    def negligible(self) -> float:
        """The difference that is too small to matter. A rate without bounds has none.

        In a regression it is in the outcome's units, so there only the means have one.
        """
        if self.spec.task == "regression":
            return self.spec.negligible if self.is_of_means else 0
        return self.spec.negligible if RATES[self.rate].bounds[1] == 1 else 0

    @property
    def has_ratio(self) -> bool:
        """Whether the rate is never negative, even if its difference is what is judged."""
        if self.measured.means is not None and self.is_of_means:
            return self.measured.means.has_ratio(self.rate)
        return self.band.judged_on == "ratio"

    @cached_property
    def estimates(self) -> PairEstimates:
        """Both rates, their ratio and their difference, at the spec's confidence."""
        return self.at(self.spec.confidence)

    @cached_property
    def judged(self) -> Bounds:
        """The ratio or the difference, whichever the band applies to."""
        value, low, high = self._judged(self.estimates)
        gap = rounded_difference(self.estimates.difference[0])
        if self.band.judged_on == "difference":
            return gap, low, high
        # Against a rate of 0 the ratio has no value, yet it is outside any band.
        return math.inf if gap > 0 and math.isnan(value) else rounded_ratio(value), low, high

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict at the spec's confidence."""
        return self.verdict_at(self.spec.confidence)

    def verdict_at(self, confidence: float) -> Verdict:
        """Judge the interval against the band, and the difference against `negligible`."""
        if self.band.edges[0] == self.band.edges[1]:  # An outcome that never varies sets no scale.
            return "undefined"
        estimates = self.at(confidence)
        _, low, high = self._judged(estimates)
        verdict = judge(low, high, self.band.edges)
        if not self.negligible or verdict in ("fair", "undefined"):
            return verdict
        _, low, high = estimates.difference
        size = judge(low, high, (-self.negligible, self.negligible))
        return size if size == "fair" or verdict == "unfair" else "inconclusive"

    def unfair_at(self, confidence: float) -> bool:
        """Tell whether the verdict is still `unfair` at a higher confidence."""
        return self.verdict == "unfair" and self.verdict_at(confidence) == "unfair"

    def differs_at(self, confidence: float) -> bool:
        """Tell whether the interval at a confidence excludes parity."""
        _, low, high = self._judged(self.at(confidence))
        return low > self.band.parity or high < self.band.parity

    @property
    def within_band(self) -> bool | None:
        """Whether the value alone is in the band, or None if there is no value."""
        return self.band.contains(self.judged[0])

    @property
    def sure_distance(self) -> float:
        """The distance from parity to the interval's nearer end, below 0 if it includes parity."""
        low, high = map(self.band.from_parity, self.judged[1:])
        return max(low, -high)

    @property
    def possible_distance(self) -> float:
        """The distance from parity to the interval's farther end."""
        low, high = map(self.band.from_parity, self.judged[1:])
        return max(-low, high)

    @property
    def behind_and_ahead(self) -> tuple[int, int] | None:
        """The group that is served worse and then the other, or None if neither is."""
        favorable = self.spec.favorable(self.rate)
        difference = rounded_difference(self.estimates.difference[0])
        if favorable is None or not abs(difference) > 0:
            return None
        ahead = (difference > 0) == (favorable == "higher")
        return (self.other, self.group) if ahead else (self.group, self.other)

    def shortfall(self) -> Estimate:
        """Estimate how many people of the group that is behind would gain at the other's rate."""
        rate, sides = RATES[self.rate], self.behind_and_ahead
        if sides is None or not isinstance(rate.formula, Proportion):
            return UNDEFINED
        share = self.view.rows.denominator_shares(rate.formula)[sides[0]]
        difference = self.estimates.difference
        people = self._people(self.measured.subjects[sides[0]] * share, rate.formula, *sides)
        people = math.copysign(people, difference[0])
        value, *ends = (round(people * each, 1) for each in difference)
        return Estimate.of(value, *sorted(ends))

    def _people(self, by_share: float, rate: Proportion, behind: int, ahead: int) -> float:
        """Count the people of a group to whom a gap in a rate applies.

        `by_share` is the group's people times the share of its rows in the rate's denominator. That
        is too few if a person is in it at some visits only, and too many if some strata have nobody
        to compare with.
        """
        rows, people = self.view.rows, by_share
        if rows.subjects is None and rows.strata is None and self.spec.weight is None:
            return people
        own = np.flatnonzero(rows.groups == behind)
        own = own[np.isin(rows.cells[own], rate.denominator)]
        if self.spec.weight is not None:  # Its weighted share is of a population, and not of these.
            people = len(own if rows.subjects is None else np.unique(rows.subjects[own]))
        elif rows.subjects is not None and self.spec.unit == "row":
            people = max(people, len(np.unique(rows.subjects[own])))
        if rows.strata is not None:
            people *= float(np.isin(rows.strata[own], rows.strata[rows.groups == ahead]).mean())
        return people

    def _judged(self, estimates: PairEstimates) -> Bounds:
        return estimates.ratio if self.band.judged_on == "ratio" else estimates.difference
