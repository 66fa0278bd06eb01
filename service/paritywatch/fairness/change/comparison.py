"""What changes from a baseline to another model, in fairness and in each group's performance."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from paritywatch.fairness.change.pairing import PairedRate, Pairing
from paritywatch.fairness.change.report import (
    AttributeChange,
    Change,
    ChangeVerdict,
    ComparisonChange,
    GroupChange,
    RateChange,
    RateChanges,
)
from paritywatch.fairness.inputs import Observations
from paritywatch.fairness.metrics.counts import Counts, Floats, cells_of
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import Estimate, finite
from paritywatch.fairness.verdicts.band import (
    Standard,
    ends,
    judge,
    rounded_difference,
    rounded_ratio,
)
from paritywatch.fairness.verdicts.comparisons import standard_of
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.groups import Groups
from paritywatch.stats.intervals import Interval

_PERFORMANCE = cast("list[RateName]", list(RateChanges.model_fields))


def change(before: Observations, after: Observations, *, tried: int = 1) -> Change:
    """Compare two sets of binary decisions on the same rows.

    `tried` is how many models are compared with this baseline. Only from an object to itself is
    the change exactly 0: two models that agree on these rows may yet differ on others.
    """
    everyone = Groups(("overall",), np.zeros(len(before.decisions), np.int8))
    return Change(
        overall=_Step(before, after, everyone).group_changes()[0],
        attributes=[_attribute(before, after, grouping, tried) for grouping in before.groupings],
    )


def within_band(
    rows: Observations, grouping: Grouping, criterion: CriterionName
) -> list[bool | None]:
    """Each of the criterion's comparisons by its value alone, which costs only a count."""
    groups, reference = grouping.groups, grouping.reference or 0
    cells = cells_of(rows.labels, rows.decisions)
    counts = Counts.of(cells, groups.codes, len(groups.names), rows.weights)
    standard = standard_of(CRITERIA[criterion], rows.spec)
    return [
        _within(value, standard.band)
        for rate in CRITERIA[criterion].rates
        for group, value in enumerate(_judged(RATES[rate](counts), reference, standard))
        if group != reference
    ]


def _attribute(
    before: Observations, after: Observations, grouping: Grouping, tried: int
) -> AttributeChange:
    labeled, reference = before.labels is not None, grouping.reference
    criteria = [name for name, each in CRITERIA.items() if labeled or not each.needs_labels]
    compared = [rate for name in criteria for rate in CRITERIA[name].rates]
    step = _Step(before, after, grouping.groups, compared)
    return AttributeChange(
        columns=list(grouping.columns),
        reference=None if reference is None else grouping.groups.names[reference],
        groups=step.group_changes(),
        comparisons=[
            comparison
            for name in criteria
            if reference is not None
            for comparison in step.comparisons(name, reference, tried)
        ],
    )


class _Step:
    """From one model to the other, in one division of the rows."""

    def __init__(
        self,
        before: Observations,
        after: Observations,
        groups: Groups,
        compared: Sequence[RateName] = (),
    ) -> None:
        self.before, self.after, self.groups = before, after, groups
        pairing = Pairing.of(before, after, groups.codes, len(groups.names))
        self.rates = pairing.rates(list(dict.fromkeys([*_PERFORMANCE, *compared])))

    def group_changes(self) -> list[GroupChange]:
        confidence, names = self.before.spec.confidence, self.groups.names
        was, now = self.before.decisions, self.after.decisions
        rows = self.groups.rows()
        selected, rejected = (
            Groups(names, self.groups.codes[moved]).rows() for moved in (now > was, now < was)
        )
        rates = {name: self._rate_changes(self.rates[name], confidence) for name in _PERFORMANCE}
        return [
            GroupChange(
                name=name,
                rows=int(rows[group]),
                newly_selected=int(selected[group]),
                newly_rejected=int(rejected[group]),
                rates=RateChanges(**{rate: changes[group] for rate, changes in rates.items()}),
            )
            for group, name in enumerate(names)
        ]

    def _rate_changes(self, rate: PairedRate, confidence: float) -> list[RateChange]:
        before, after = (values.tolist() for values in rate.values)
        differences = self._estimates(rate.difference(confidence))
        return [
            RateChange(before=finite(was), after=finite(now), difference=difference)
            for was, now, difference in zip(before, after, differences, strict=True)
        ]

    def comparisons(
        self, criterion: CriterionName, reference: int, tried: int
    ) -> Iterator[ComparisonChange]:
        spec, rates = self.before.spec, CRITERIA[criterion].rates
        standard = standard_of(CRITERIA[criterion], spec)
        by_ratio, band = not standard.on_difference, list(standard.band)
        others = [group for group in range(len(self.groups.names)) if group != reference]
        corrected = 1 - (1 - spec.confidence) / max(tried * len(others) * len(rates), 1)
        for name in rates:
            rate = self.rates[name]
            before, after = (_judged(values, reference, standard) for values in rate.values)
            levels = spec.confidence, corrected
            gains, strict = map(self._estimates, rate.gains(reference, levels, by_ratio=by_ratio))
            for group in others:
                yield ComparisonChange(
                    criterion=criterion,
                    group=self.groups.names[group],
                    rate=name,
                    judged_on="ratio" if by_ratio else "difference",
                    band=band,
                    before=finite(before[group]),
                    after=finite(after[group]),
                    within_band_before=_within(before[group], band),
                    within_band_after=_within(after[group], band),
                    gain=gains[group],
                    verdict=_verdict(strict[group]),
                )

    def _estimates(self, interval: Interval) -> list[Estimate]:
        numbers = np.where(np.isnan(interval.value), np.nan, interval)
        if self.before is self.after:
            numbers[1:] = numbers[0]
        return [Estimate.of(*map(rounded_difference, each)) for each in numbers.T.tolist()]


def _judged(rate: Floats, reference: int, standard: Standard) -> list[float]:
    """Each group's ratio or difference. A ratio to a rate of 0 is infinite, unless both are 0."""
    if standard.on_difference:
        return [rounded_difference(value) for value in (rate - rate[reference]).tolist()]
    with np.errstate(divide="ignore", invalid="ignore"):
        return [rounded_ratio(value) for value in (rate / rate[reference]).tolist()]


def _within(value: float, band: Sequence[float]) -> bool | None:
    return None if math.isnan(value) else judge(value, value, band) == "fair"


def _verdict(gain: Estimate) -> ChangeVerdict:
    if gain.value is None:
        return "undefined"
    low, high = ends(gain)
    return "fairer" if low > 0 else "less_fair" if high < 0 else "inconclusive"
