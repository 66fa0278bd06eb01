"""This module tests a check's effects against their tolerances, and describes them as evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from paritywatch.arrays import DECIMALS
from paritywatch.diagnosis.codes import EvidenceStatus
from paritywatch.diagnosis.effects import Bounds, Effect, Side, Tolerance
from paritywatch.diagnosis.report import Evidence, EvidenceSide
from paritywatch.reporting.estimate import Estimate, finite
from paritywatch.reporting.format import confidence_level, number
from paritywatch.stats.multiplicity import bonferroni

_ORDER: list[EvidenceStatus] = ["found", "inconclusive", "clear", "context"]


class Tested(NamedTuple):
    """An effect with its uncorrected interval and its status."""

    effect: Effect
    bounds: Bounds
    status: EvidenceStatus


def evaluate_effects(effects: Sequence[Effect], confidence: float, checks: int) -> list[Tested]:
    """Give each effect a status, and sort them with the strongest evidence first.

    By Bonferroni's correction, each of the `checks` gets an equal share of the false alarm rate,
    and divides it among its effects. `clear` needs no correction, since all effects must be clear.
    """
    tests = sum(effect.tests for effect in effects if effect.tolerance)
    corrected = bonferroni(1 - confidence, checks * max(tests, 1))
    tested = []
    for effect in effects:
        bounds = effect.at(confidence)
        tested.append(Tested(effect, bounds, _status(effect, bounds, corrected)))
    return sorted(tested, key=lambda t: (_ORDER.index(t.status), t.effect.summarizes, -_size(t)))


def _status(effect: Effect, bounds: Bounds, corrected: float) -> EvidenceStatus:
    tolerance = effect.tolerance
    if tolerance is None:
        return "context"
    # Rounding puts 12 of 20 against 15 of 20 on the edge 0.8, and not just outside it.
    value, low, high = (round(end, DECIMALS) for end in bounds)
    if tolerance.low <= low and high <= tolerance.high:
        return "clear"
    # A ratio to a rate of 0 has no value, but its lower end can still be above the tolerance.
    if (value > tolerance.high or low > tolerance.high) and low > tolerance.null:
        return "found" if effect.at(corrected).low > tolerance.null else "inconclusive"
    if value < tolerance.low and high < tolerance.null:
        return "found" if effect.at(corrected).high < tolerance.null else "inconclusive"
    return "inconclusive"


def _size(tested: Tested) -> float:
    """Return the effect's size relative to its tolerance, so that measures can be compared."""
    tolerance, (value, low, _) = tested.effect.tolerance, tested.bounds
    value = low if math.isnan(value) else value
    if tolerance is None or math.isnan(value):
        return -math.inf
    if tolerance.is_ratio:
        size = (math.log(value) if value > 0 else -math.inf) / math.log(tolerance.high)
    else:
        size = value / (tolerance.high or 1)
    return size if math.isinf(tolerance.low) else abs(size)


def evidence_of(tested: Tested, confidence: float) -> Evidence:
    """Describe a tested effect for the report."""
    effect, bounds, status = tested
    tolerance = effect.tolerance or Tolerance(-math.inf, math.inf, 0)
    sides = [_side(side, confidence) for side in effect.sides]
    amount = _amount(bounds, tolerance, confidence)
    detail = " against ".join(filter(None, map(_side_in_words, sides)))
    description = f"{effect.words}: {amount}{f', from {detail}' if detail else ''}. {effect.remark}"
    return Evidence(
        measure=effect.measure,
        attribute=effect.attribute,
        group=effect.group,
        column=effect.column,
        effect=Estimate.of(*bounds),
        tolerated_low=finite(tolerance.low),
        tolerated_high=finite(tolerance.high),
        status=status,
        description=description.strip(),
        sides=sides,
    )


def _side(side: Side, confidence: float) -> EvidenceSide:
    measured, level = side
    return EvidenceSide(
        name=measured.partition.names[level],
        count=None if measured.counts is None else round(measured.counts[level]),
        total=round(measured.totals[level]),
        subjects=round(measured.subjects[level]),
        value=Estimate.of(*side.at(confidence)),
    )


def _amount(bounds: Bounds, tolerance: Tolerance, confidence: float) -> str:
    if math.isnan(bounds.low):
        return "cannot be measured on these rows"
    edges = (tolerance.low, tolerance.high)
    value, low, high = (number(end, edges, missing="undefined") for end in bounds)
    if bounds.low == bounds.high:
        return value
    return f"{value} ({confidence_level(confidence)} interval {low} to {high})"


def _side_in_words(side: EvidenceSide) -> str:
    if side.count is not None:
        return f"{side.count:,} of {side.total:,}"
    value = side.value.value
    return "" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
