"""Similar people whom the model treats differently."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from paritywatch.arrays import Floats
from paritywatch.diagnosis.checks.definition import FEATURES, OUTPUT, Definition
from paritywatch.diagnosis.effects import Bounds, Effect, Examination, Side, Tolerance, level_of
from paritywatch.diagnosis.estimates import shares, with_doubled_variance
from paritywatch.diagnosis.neighbors import Pairs, similar_pairs
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.report import PairMember, UnlikePair
from paritywatch.stats.partition import Partition

_LISTED = 10
_ROUNDING = 0.01
"""Scores may always differ by this much."""
_BOUNDARY = 0.5
"""A sharp boundary parts some close pairs, about 0.32 for each standard deviation of distance when
it runs through the middle of normal features. This allows for that, with a margin."""
_TOO_LENIENT = 0.5
"""If most pairs are allowed a larger gap than this, even random outputs would pass."""


class _Outputs(NamedTuple):
    values: Floats
    """For each row, from 0 to 1."""
    gaps: Floats
    """For each pair, as is `allowed`."""
    allowed: Floats


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    if not data.weights:
        return Examination([], doubt="No feature but the sensitive ones says who is similar.")
    scores, note = _on_unit_scale(data.scores)
    known = (data.decisions >= 0) & (True if scores is None else ~np.isnan(scores))
    if len(np.unique(data.subjects[known])) < 2:
        return Examination([], doubt="Fewer than two subjects have an output of the model.")
    pairs = similar_pairs(data, np.flatnonzero(known))
    reach = data.spec.lipschitz * pairs.distance
    # However gentle the scores' slope, a boundary parts as many pairs.
    boundary_reach = np.maximum(reach, pairs.distance)
    partitions = pairs.partitions
    harm = Tolerance.up_to(data.spec.tolerances.unlike_share)

    def outputs(values: Floats, allowed: Floats) -> _Outputs:
        gaps = np.abs(values[pairs.first] - values[pairs.second])
        return _Outputs(values, gaps, np.minimum(allowed, 1))

    def is_harmful(effects: list[Effect]) -> bool:
        return any(effect.at(data.spec.confidence).value > harm.high for effect in effects)

    listed = decisions = outputs(data.decisions.astype(np.float64), _BOUNDARY * boundary_reach)
    effects: list[Effect] = []
    if not data.one_decision:
        effects += (e for parts in partitions for e in _excess(parts, decisions, harm))
    if scores is not None:
        scored = outputs(scores, np.maximum(reach, _ROUNDING))
        unlike = [e for parts in partitions for e in _unlike(parts, scored, harm)]
        if is_harmful(unlike) or not is_harmful(effects):
            listed = scored
        effects += unlike
    if not data.one_decision:
        agreeing = Side(with_doubled_variance(shares(partitions[0], decisions.gaps == 0)), 0)
        words = "Share of similar pairs with the same decision"
        effects.append(level_of("consistency", words, agreeing, None))

    doubt = (
        "Even the most similar people here differ so much that nearly any gap is allowed. Give "
        "fewer features a weight. Lower `lipschitz` to judge scores more strictly."
    )
    asked = len(np.unique(pairs.first))
    if asked < known.sum():
        note += f" Neighbors were sought among {pairs.candidates:,} rows."
    return Examination(
        effects,
        note.strip(),
        data.one_decision.message
        if data.one_decision
        else doubt
        if np.median(boundary_reach) > _TOO_LENIENT
        else "",
        sampled_rows=asked if asked < known.sum() else None,
        pairs=_worst(data, pairs, listed),
    )


def _on_unit_scale(scores: Floats | None) -> tuple[Floats | None, str]:
    if scores is None or (np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1):
        return scores, ""
    known = pl.Series(scores, nan_to_null=True)
    ranks = (known.rank().to_numpy() - 0.5) / known.count()
    return ranks, "The scores are not probabilities, so their percentiles were compared."


def _whose(parts: Partition, part: int) -> str:
    return f", for {parts.describe(part)}" if parts.column else ""


def _unlike(parts: Partition, scores: _Outputs, harm: Tolerance) -> Iterator[Effect]:
    unlike = with_doubled_variance(shares(parts, scores.gaps > scores.allowed + 1e-12))
    for part in range(len(parts.names)):
        words = "Share of similar pairs whose scores differ by more than their distance allows"
        yield level_of("unlike_scores", words + _whose(parts, part), Side(unlike, part), harm)


def _excess(parts: Partition, decisions: _Outputs, harm: Tolerance) -> Iterator[Effect]:
    parted = with_doubled_variance(shares(parts, decisions.gaps > 0))
    allowed = parts.clusters.total(parts.by_cluster(decisions.allowed))
    for part in range(len(parts.names)):
        words = "Share of similar pairs with different decisions, less what their distance allows"
        side = Side(parted, part)
        effect = level_of("excess_disagreement", words + _whose(parts, part), side, harm)
        yield replace(effect, at=partial(_less, side, allowed[part] / max(parted.totals[part], 1)))


def _less(side: Side, allowed: float, level: float) -> Bounds:
    return side.at(level).less(allowed)


def _worst(data: DiagnosisInputs, pairs: Pairs, outputs: _Outputs) -> list[UnlikePair]:
    """No subject is listed twice, or one odd person would fill the list."""
    excess = outputs.gaps - outputs.allowed
    worst: list[UnlikePair] = []
    listed: set[int] = set()
    for pair in np.argsort(-excess, kind="stable"):
        if excess[pair] <= 1e-12 or len(worst) == _LISTED:
            break
        rows = sorted([pairs.first[pair], pairs.second[pair]], key=lambda r: -outputs.values[r])
        if listed.isdisjoint(subjects := data.subjects[rows].tolist()):
            listed.update(subjects)
            worst.append(
                UnlikePair(
                    first=_member(data, int(rows[0])),
                    second=_member(data, int(rows[1])),
                    distance=pairs.distance[pair],
                    gap=outputs.gaps[pair],
                    allowed=outputs.allowed[pair],
                )
            )
    return worst


def _member(data: DiagnosisInputs, row: int) -> PairMember:
    return PairMember(
        location=data.table.locate(row),
        subject=data.ids and data.ids.names[int(data.subjects[row])],
        groups=[a.names[a.codes[row]] if a.codes[row] >= 0 else None for a in data.attributes],
        output=float((data.decisions if data.scores is None else data.scores)[row]),
    )


CHECK = Definition(
    "awareness",
    examine,
    needs=[FEATURES, OUTPUT],
    question="similar people are treated alike",
    found="Similar people are treated differently. The model may be erratic, or may use something "
    "that the distance leaves out.",
    clear="Similar people are treated alike.",
    advice="Read the worst pairs. If they really differ, say so in `feature_weights`. If not, "
    "regularize the model, or take out the input that parts them.",
    mitigations=["smooth_model", "remove_feature"],
)
