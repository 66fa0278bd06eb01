"""The group that each rate is compared with."""

import math

import numpy as np

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.pairs import Bounds, PairEstimates
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.spec import AuditSpec

_SMALL = 0.02
"""A group under this share of the people is ranked by the less favorable end of its interval, so
that it sets the standard for the rest only if it is surely ahead."""


def large_enough(measured: Measurements, spec: AuditSpec) -> list[int]:
    """Return the groups that can decide a verdict. An empty one has nobody to be unfair to."""
    least = max(spec.min_subjects, 1)
    return [group for group, subjects in enumerate(measured.subjects) if subjects >= least]


def reference_for(
    measured: Measurements, rate: RateName, class_name: str | None, spec: AuditSpec
) -> int:
    """Return the attribute's reference, or the group that a rate treats best if the spec asks.

    A tie goes to the larger group. A rate that is better in neither direction keeps the reference.
    """
    reference, favorable = measured.grouping.reference or 0, spec.favorable(rate)
    if spec.compare == "reference" or favorable is None:
        return reference
    view, groups = measured.views(rate)[class_name], large_enough(measured, spec)
    sign = 1 if favorable == "higher" else -1
    if spec.strata or RATES[rate].at_equal_score:
        # Adjusted rates exist only in pairs, so each group is placed against the largest.
        bounds = [
            (0, 0, 0)
            if group == reference
            else _lead(rate, view.compare(rate, group, reference)(spec.confidence))
            for group in groups
        ]
    else:
        bounds = np.array(view.statistic(rate).at(spec.confidence)).T[groups].tolist()
    values = [
        value
        if measured.subjects[group] >= _SMALL * sum(measured.subjects)
        else low
        if sign > 0
        else high
        for group, (value, low, high) in zip(groups, bounds, strict=True)
    ]
    ranked = [
        (sign * value, measured.rows[group], -group)
        for value, group in zip(values, groups, strict=True)
        if not math.isnan(value)
    ]
    return -max(ranked)[2] if ranked else reference


def _lead(rate: RateName, pair: PairEstimates) -> Bounds:
    """Return an estimate that is 0 at parity, and rises with the ratio or a signed mean's gap."""
    if math.isinf(RATES[rate].bounds[0]):
        return pair.difference
    total = abs(pair.own[0]) + abs(pair.other[0]) or 1
    value, low, high = pair.difference
    return value / total, low / total, high / total
