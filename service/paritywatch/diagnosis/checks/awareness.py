"""This check tests individual fairness: whether the model treats similar people alike."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl

from paritywatch.arrays import DECIMALS, Floats, Mask
from paritywatch.diagnosis.checks.definition import FEATURES, OUTPUT, CheckDefinition
from paritywatch.diagnosis.effects import CheckResult, Effect, Tolerance, each_level
from paritywatch.diagnosis.estimates import LevelEstimates, proportions, with_doubled_variance
from paritywatch.diagnosis.neighbors import Pairs, similar_pairs
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.report import PairMember, UnlikePair
from paritywatch.stats.partition import Partition

_LISTED = 10
_MIN_ALLOWED_GAP = 0.01
"""Scores may always differ by this much."""
_BOUNDARY = 0.5
"""A sharp boundary separates some close pairs, about 0.32 for each standard deviation of distance
when it runs through the middle of normal features. This allows for that, with a margin."""
_MAX_ALLOWED_GAP = 0.5
"""If most pairs are allowed a larger gap than this, even random outputs would pass."""
_TOO_FAR_APART = (
    "Even the most similar people here differ so much that nearly any gap is allowed. Give "
    "fewer features a weight. Lower `lipschitz` to judge scores more strictly."
)
_EPSILON = 10.0**-DECIMALS


class _Outputs(NamedTuple):
    values: Floats
    """Each row has a value from 0 to 1."""
    gaps: Floats
    """Each pair has a gap, and a gap that is `allowed`."""
    allowed: Floats


def run(data: DiagnosisInputs) -> CheckResult:
    """Estimate how often nearest neighbors' outputs differ by more than their distance allows."""
    if not data.weights:
        return CheckResult.inconclusive("There are only sensitive features to compare people by.")
    scores, note = _on_unit_scale(data.scores)
    known = (data.decisions >= 0) & (True if scores is None else ~np.isnan(scores))
    if np.count_nonzero(np.bincount(data.subjects[known])) < 2:
        return CheckResult.inconclusive("Fewer than two subjects have an output of the model.")
    pairs = similar_pairs(data, known)
    allowed_gap = data.spec.lipschitz * pairs.distance
    # A decision boundary separates as many pairs however gentle the scores' slope is.
    boundary_gap = np.maximum(allowed_gap, pairs.distance)
    partitions = pairs.partitions
    tolerance = Tolerance.up_to(data.spec.tolerances.unlike_share)

    def outputs(values: Floats, allowed: Floats) -> _Outputs:
        gaps = np.abs(values[pairs.first] - values[pairs.second])
        return _Outputs(values, gaps, np.minimum(allowed, 1))

    def exceeds_tolerance(effects: list[Effect]) -> bool:
        return any(effect.at(data.spec.confidence).value > tolerance.high for effect in effects)

    listed = decisions = outputs(data.decisions.astype(np.float64), _BOUNDARY * boundary_gap)
    effects: list[Effect] = []
    if not data.one_decision:
        effects += (e for each in partitions for e in _excess(each, decisions, tolerance))
    if scores is not None:
        scored = outputs(scores, np.maximum(allowed_gap, _MIN_ALLOWED_GAP))
        rates = [_rate(each, scored.gaps > scored.allowed + _EPSILON) for each in partitions]
        what = "Share of similar pairs whose scores differ by more than their distance allows"
        unlike = [e for rate in rates for e in each_level("unlike_scores", what, rate, tolerance)]
        if exceeds_tolerance(unlike) or not exceeds_tolerance(effects):
            listed = scored
        effects += unlike
    if not data.one_decision:
        what = "Share of similar pairs with the same decision"
        effects += each_level("consistency", what, _rate(partitions[0], decisions.gaps == 0), None)

    reason = _TOO_FAR_APART if np.median(boundary_gap) > _MAX_ALLOWED_GAP else ""
    if data.one_decision:
        reason = data.one_decision.message
    queried = len(np.unique(pairs.first))
    if sampled := queried if queried < known.sum() else None:
        note += f" Neighbors were sought among {pairs.candidates:,} rows."
    return CheckResult(effects, note.strip(), reason, sampled, _worst(data, pairs, listed))


def _on_unit_scale(scores: Floats | None) -> tuple[Floats | None, str]:
    if scores is None or (np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1):
        return scores, ""
    known = pl.Series(scores, nan_to_null=True)
    ranks = (known.rank().to_numpy() - 0.5) / known.count()
    return ranks, "The scores are not probabilities, so their percentiles were compared."


def _rate(partition: Partition, marked: Mask) -> LevelEstimates:
    return with_doubled_variance(proportions(partition, marked))


def _excess(partition: Partition, decisions: _Outputs, tolerance: Tolerance) -> Iterator[Effect]:
    rate = _rate(partition, decisions.gaps > 0)
    allowed = partition.clusters.total(partition.by_cluster(decisions.allowed))
    what = "Share of similar pairs with different decisions, less what their distance allows"
    effects = each_level("excess_disagreement", what, rate, tolerance)
    for effect, share in zip(effects, allowed / np.maximum(rate.totals, 1), strict=True):
        yield replace(effect, at=effect.sides[0].transformed(partial(add, -share)))


def _worst(data: DiagnosisInputs, pairs: Pairs, outputs: _Outputs) -> list[UnlikePair]:
    """List the pairs that most exceed their allowed gap.

    A subject is listed only once, or one outlier would fill the list.
    """
    excess = outputs.gaps - outputs.allowed
    worst: list[UnlikePair] = []
    listed: set[int] = set()
    for pair in np.argsort(-excess, kind="stable"):
        if excess[pair] <= _EPSILON or len(worst) == _LISTED:
            break
        rows = sorted([pairs.first[pair], pairs.second[pair]], key=lambda r: -outputs.values[r])
        if listed.isdisjoint(subjects := data.subjects[rows].tolist()):
            listed.update(subjects)
            first, second = (_member(data, int(row)) for row in rows)
            distance, gap, allowed = pairs.distance[pair], outputs.gaps[pair], outputs.allowed[pair]
            worst.append(
                UnlikePair(first=first, second=second, distance=distance, gap=gap, allowed=allowed)
            )
    return worst


def _member(data: DiagnosisInputs, row: int) -> PairMember:
    return PairMember(
        location=data.table.locate(row),
        subject=None,
        groups=[a.names[a.codes[row]] if a.codes[row] >= 0 else None for a in data.attributes],
        output=float((data.decisions if data.scores is None else data.scores)[row]),
    )


CHECK = CheckDefinition(
    "awareness",
    run,
    requirements=[FEATURES, OUTPUT],
    question="similar people are treated alike",
    found="Similar people are treated differently. The model may be erratic, or may use something "
    "that the distance leaves out.",
    clear="Similar people are treated alike.",
    advice="Read the worst pairs. If they really differ, say so in `feature_weights`. If not, "
    "regularize the model, or take out the input that separates them.",
    mitigations=["smooth_model", "remove_feature"],
)
