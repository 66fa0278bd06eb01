"""The group that each rate is compared with."""

import math

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.pairs import PairEstimates
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.spec import AuditSpec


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
    if spec.strata or RATES[rate].at_equal_score:
        # Adjusted rates exist only in pairs, so each group is placed against the largest.
        values = [
            0 if group == reference else _lead(rate, view.compare(rate, group, reference)(0.5))
            for group in groups
        ]
    else:
        values = view.statistic(rate).at(spec.confidence).value[groups].tolist()
    sign = 1 if favorable == "higher" else -1
    ranked = [
        (sign * value, measured.rows[group], -group)
        for value, group in zip(values, groups, strict=True)
        if not math.isnan(value)
    ]
    return -max(ranked)[2] if ranked else reference


def _lead(rate: RateName, pair: PairEstimates) -> float:
    """Return a number that is 0 at parity, and rises with the ratio or a signed mean's gap."""
    if math.isinf(RATES[rate].bounds[0]):
        return pair.difference[0]
    total = abs(pair.own[0]) + abs(pair.other[0])
    return pair.difference[0] / total if total else 0
