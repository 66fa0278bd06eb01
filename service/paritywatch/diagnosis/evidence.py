"""From measured effects to judged evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from paritywatch.arrays import DECIMALS
from paritywatch.diagnosis.codes import EvidenceStatus
from paritywatch.diagnosis.effects import Bounds, Effect, Side, Tolerance
from paritywatch.diagnosis.report import Evidence, EvidenceSide
from paritywatch.reporting.estimate import Estimate, finite
from paritywatch.reporting.format import confidence_level, number
from paritywatch.stats.multiplicity import bonferroni

_ORDER: list[EvidenceStatus] = ["found", "inconclusive", "clear", "context"]


@dataclass(frozen=True)
class Judged:
    effect: Effect
    bounds: Bounds
    status: EvidenceStatus


def judge(effects: Sequence[Effect], confidence: float, checks: int) -> list[Judged]:
    """The effects with their statuses, the most telling first.

    By Bonferroni's rule, each of the `checks` gets an equal share of the chance of a false alarm,
    and divides it among its effects. `clear` needs no correction, since all effects must be so.
    """
    tries = sum(effect.tries for effect in effects if effect.tolerance)
    corrected = bonferroni(1 - confidence, checks * max(tries, 1))
    judged = []
    for effect in effects:
        bounds = effect.at(confidence)
        judged.append(Judged(effect, bounds, _status(effect, bounds, corrected)))
    return sorted(judged, key=lambda j: (_ORDER.index(j.status), j.effect.summarizes, -_size(j)))


def _status(effect: Effect, bounds: Bounds, corrected: float) -> EvidenceStatus:
    tolerance = effect.tolerance
    if tolerance is None:
        return "context"
    # So that 12 of 20 against 15 of 20 is on the edge 0.8, and not a rounding error outside it.
    value, low, high = (round(end, DECIMALS) for end in bounds)
    if tolerance.low <= low and high <= tolerance.high:
        return "clear"
    # A ratio to a rate of 0 has no value, but its lower end can still be above the tolerance.
    if (value > tolerance.high or low > tolerance.high) and low > tolerance.chance:
        return "found" if effect.at(corrected).low > tolerance.chance else "inconclusive"
    if value < tolerance.low and high < tolerance.chance:
        return "found" if effect.at(corrected).high < tolerance.chance else "inconclusive"
    return "inconclusive"


def _size(judged: Judged) -> float:
    """How far the effect is from harmless, in units that compare across measures."""
    tolerance, (value, low, _) = judged.effect.tolerance, judged.bounds
    value = low if math.isnan(value) else value
    if tolerance is None or math.isnan(value):
        return -math.inf
    if tolerance.is_ratio:
        size = (math.log(value) if value > 0 else -math.inf) / math.log(tolerance.high)
    else:
        size = value / (tolerance.high or 1)
    return size if math.isinf(tolerance.low) else abs(size)


def evidence_of(judged: Judged, confidence: float) -> Evidence:
    effect = judged.effect
    tolerance = effect.tolerance or Tolerance(-math.inf, math.inf, 0)
    sides = [_side(side, confidence) for side in effect.sides]
    amount = _amount(judged.bounds, tolerance, confidence)
    detail = " against ".join(filter(None, map(_side_in_words, sides)))
    description = f"{effect.words}: {amount}{f', from {detail}' if detail else ''}. {effect.remark}"
    return Evidence(
        measure=effect.measure,
        attribute=effect.attribute,
        group=effect.group,
        column=effect.column,
        effect=Estimate.of(*judged.bounds),
        tolerated_low=finite(tolerance.low),
        tolerated_high=finite(tolerance.high),
        status=judged.status,
        description=description.strip(),
        sides=sides,
    )


def _side(side: Side, confidence: float) -> EvidenceSide:
    measured, part = side
    return EvidenceSide(
        name=measured.partition.names[part],
        count=None if measured.counts is None else round(measured.counts[part]),
        total=round(measured.totals[part]),
        subjects=round(measured.subjects[part]),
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
