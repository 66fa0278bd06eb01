"""A feature that relates to the label differently by group, or otherwise when groups are pooled."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.diagnosis.checks.definition import FEATURES, Definition
from paritywatch.diagnosis.effects import Bounds, Effect, Examination, Side, Tolerance, compare
from paritywatch.diagnosis.estimates import aucs
from paritywatch.diagnosis.levels import quantile_codes
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import draw_from_each
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.stats.partition import Partition

_GROUP_ROWS = 50_000
_CATEGORIES = 8
_ROWS_IN_A_LEVEL, _LEVELS = 20, 20


class _Signal(NamedTuple):
    """A feature of numbers, or one category of a feature, as ordered levels."""

    column: str
    words: str
    levels: Codes
    labels: Codes
    """-1 where the feature is missing, too."""


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    most = data.spec.tolerances.auc_gap
    effects: list[Effect] = []
    sampled = []
    for attribute in data.attributes:
        labeled = np.where(data.labels < 0, -1, attribute.codes)
        rows = draw_from_each(labeled, _GROUP_ROWS)
        if len(rows) < np.count_nonzero(labeled >= 0):
            sampled.append(len(rows))
        groups = attribute.take(rows)
        signals = [s for f in data.features_besides(attribute) for s in _signals(f, data, rows)]
        for part in groups.others():
            effects += _gaps(groups, part, signals, most)
        effects += (e for signal in signals for e in _reversals(groups, signal, most / 2))
    doubt = "" if effects else "No feature but the sensitive ones has values to compare."
    return Examination(effects, doubt=doubt, sampled_rows=max(sampled, default=None))


def _signals(feature: Feature, data: DiagnosisInputs, rows: Rows) -> Iterator[_Signal]:
    column, labels = feature.column, np.where(feature.missing[rows], -1, data.labels[rows])
    if isinstance(feature, Numbers):
        parts = int(np.clip(len(rows) // _ROWS_IN_A_LEVEL, 4, _LEVELS))
        levels = np.maximum(quantile_codes(feature.values[rows], parts), 0).astype(np.int8)
        yield _Signal(column, repr(column), levels, labels)
        return
    codes = feature.codes[rows]
    # Of two categories, one says it all.
    for code, name in enumerate(feature.names[: _CATEGORIES if len(feature.names) > 2 else 1]):
        if len(feature.names) > 1:
            yield _Signal(column, f"{name!r} in {column!r}", np.int8(1) * (codes == code), labels)


def _gaps(groups: Partition, part: int, signals: list[_Signal], most: float) -> Iterator[Effect]:
    names = [groups.names[groups.reference], groups.names[part]]
    rows = np.flatnonzero(np.isin(groups.codes, [groups.reference, part]))
    sides = (groups.codes[rows] == part).astype(np.int8)
    pair = Partition(groups.column, names, sides, groups.subjects[rows])
    for signal in signals:
        levels, labels = signal.levels[rows], signal.labels[rows]
        measured = aucs(pair, levels, labels, partial(_overlap, levels, sides, labels))
        what = f"AUC of {signal.words} for the label"
        yield from compare("auc_gap", what, measured, Tolerance.gap(most), column=signal.column)


def _overlap(levels: Codes, sides: Codes, labels: Codes) -> Floats:
    """Weights that give two groups the same mix of levels: each row counts by the other group's
    share of its level. Without them, the group with the wider range has the higher AUC."""
    cells = 2 * levels.astype(np.intp) + sides
    counts = np.bincount(cells[labels >= 0], minlength=2 * (int(levels.max()) + 1)).reshape(-1, 2)
    others: Floats = counts[:, ::-1] / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return others.take(cells)


def _reversals(groups: Partition, signal: _Signal, most: float) -> Iterator[Effect]:
    """Simpson's paradox: a group's AUC and that of all rows lie on opposite sides of one half."""
    lean = _lean(signal.levels, signal.labels)
    if abs(lean) <= most:
        return
    whole = Partition.whole("all groups", groups.subjects)
    pooled = Side(aucs(whole, signal.levels, signal.labels), 0)
    within = aucs(groups, signal.levels, signal.labels)
    for part, group in enumerate(groups.names):
        if lean * _lean(signal.levels, np.where(groups.codes == part, signal.labels, -1)) < 0:
            own = Side(within, part)
            yield Effect(
                "reversal",
                f"How far the AUCs of {signal.words} for {groups.describe(part)} and for all "
                "groups lie on opposite sides of 0.5",
                partial(_apart, *((pooled, own) if lean > 0 else (own, pooled))),
                Tolerance.above(most, 0),
                [own, pooled],
                groups.column,
                group,
                signal.column,
            )


def _lean(levels: Codes, labels: Codes) -> float:
    """The AUC less one half, without the cost of an interval."""
    zeros, ones = (np.bincount(levels[labels == side], minlength=_LEVELS) for side in (0, 1))
    pairs = zeros.sum() * ones.sum()
    return float(ones @ (zeros.cumsum() - zeros / 2) / pairs - 0.5) if pairs else 0


def _apart(above: Side, below: Side, level: float) -> Bounds:
    """The smaller of the two distances from one half."""
    up, (value, low, high) = above.at(level).less(0.5), below.at(level).less(0.5)
    return Bounds(*map(min, up, (-value, -high, -low)))


CHECK = Definition(
    "aggregation",
    examine,
    needs=[FEATURES],
    question="a feature relates to the label differently by group",
    found="A feature relates to the label differently by group, so one rule for everyone may fit "
    "some groups badly.",
    clear="Each feature relates to the label in the same way in every group.",
    advice="Let the model treat the feature differently by group, with an interaction or a model "
    "for each group. Rebalancing only moves the misfit from one group to another.",
    mitigations=["model_by_group"],
)
