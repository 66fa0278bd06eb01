"""The group that each rate is compared with."""

import math

from paritywatch.fairness.metrics.measurements import Measurements, PairEstimates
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
    reference, favorable = measured.grouping.reference or 0, RATES[rate].favorable(spec.effect)
    if spec.compare == "reference" or favorable is None:
        return reference
    view, groups = measured.views(rate)[class_name], large_enough(measured, spec)
    if spec.strata or rate == "outcome_at_equal_score":
        # Adjusted rates exist only in pairs, so each group is placed against the largest.
        values = [
            0 if group == reference else _lead(view.compare(rate, group, reference)(0.5))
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


def _lead(pair: PairEstimates) -> float:
    """Return a number from −1 to 1 that rises with the ratio, and is 0 at parity."""
    total = abs(pair.own[0]) + abs(pair.other[0])
    return pair.difference[0] / total if total else 0
