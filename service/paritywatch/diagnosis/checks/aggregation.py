"""This check looks for features whose relation to the label differs by group or when pooled."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.diagnosis.checks.definition import FEATURES, CheckDefinition
from paritywatch.diagnosis.effects import Bounds, CheckResult, Effect, Side, Tolerance, compare
from paritywatch.diagnosis.estimates import aucs
from paritywatch.diagnosis.levels import quantile_codes
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import stratified_sample
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.stats.partition import Partition

_GROUP_ROWS = 50_000
_CATEGORIES = 8
_ROWS_IN_A_LEVEL, _LEVELS = 20, 20


class _Variable(NamedTuple):
    """A numeric feature, or one category of a feature, as ordered levels."""

    column: str
    words: str
    levels: Codes
    labels: Codes
    """A label is also -1 where the feature is missing."""


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare each feature's AUC for the label between groups, and with that of all rows."""
    most = data.spec.tolerances.auc_gap
    effects: list[Effect] = []
    sampled = []
    for attribute in data.attributes:
        labeled = np.where(data.labels < 0, -1, attribute.codes)
        rows = stratified_sample(labeled, _GROUP_ROWS)
        if len(rows) < np.count_nonzero(labeled >= 0):
            sampled.append(len(rows))
        groups = attribute.take(rows)
        variables = [v for f in data.features_besides(attribute) for v in _variables(f, data, rows)]
        for level in groups.others():
            effects += _gaps(groups, level, variables, most)
        effects += (e for variable in variables for e in _reversals(groups, variable, most / 2))
    reason = "" if effects else "No feature other than the sensitive ones has values to compare."
    return CheckResult(effects, inconclusive_reason=reason, sampled_rows=max(sampled, default=None))


def _variables(feature: Feature, data: DiagnosisInputs, rows: Rows) -> Iterator[_Variable]:
    column, labels = feature.column, np.where(feature.missing[rows], -1, data.labels[rows])
    if isinstance(feature, Numbers):
        bins = int(np.clip(len(rows) // _ROWS_IN_A_LEVEL, 4, _LEVELS))
        levels = np.maximum(quantile_codes(feature.values[rows], bins), 0).astype(np.int8)
        yield _Variable(column, repr(column), levels, labels)
        return
    codes = feature.codes[rows]
    # With two categories, the second carries no further information.
    for code, name in enumerate(feature.names[: _CATEGORIES if len(feature.names) > 2 else 1]):
        if len(feature.names) > 1:
            yield _Variable(column, f"{name!r} in {column!r}", np.int8(1) * (codes == code), labels)


def _gaps(groups: Partition, level: int, each: list[_Variable], most: float) -> Iterator[Effect]:
    names = [groups.names[groups.reference], groups.names[level]]
    rows = np.flatnonzero(np.isin(groups.codes, [groups.reference, level]))
    sides = (groups.codes[rows] == level).astype(np.int8)
    pair = Partition(groups.column, names, sides, groups.subjects[rows])
    for variable in each:
        levels, labels = variable.levels[rows], variable.labels[rows]
        measured = aucs(pair, levels, labels, partial(_overlap_weights, levels, sides, labels))
        what = f"AUC of {variable.words} for the label"
        yield from compare("auc_gap", what, measured, Tolerance.gap(most), column=variable.column)


def _overlap_weights(levels: Codes, sides: Codes, labels: Codes) -> Floats:
    """Return overlap weights, which give two groups the same distribution of levels.

    Each row counts by the other group's share of its level. Without them, the group with the wider
    range has the higher AUC.
    """
    cells = 2 * levels.astype(np.intp) + sides
    counts = np.bincount(cells[labels >= 0], minlength=2 * (int(levels.max()) + 1)).reshape(-1, 2)
    others: Floats = counts[:, ::-1] / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return others.take(cells)


def _reversals(groups: Partition, variable: _Variable, most: float) -> Iterator[Effect]:
    """Yield cases of Simpson's paradox, where 0.5 lies between a group's AUC and the pooled one."""
    column, feature, levels, labels = variable
    if abs(centered := _centered_auc(levels, labels)) <= most:
        return
    pooled = Side(aucs(Partition.whole("all groups", groups.subjects), levels, labels), 0)
    within = aucs(groups, levels, labels)
    for group in range(len(groups.names)):
        if centered * _centered_auc(levels, np.where(groups.codes == group, labels, -1)) < 0:
            own, tolerance = Side(within, group), Tolerance.above(most, 0)
            words = (
                f"How far the AUCs of {feature} for {groups.describe(group)} and for all "
                "groups lie on opposite sides of 0.5"
            )
            at = partial(_reversal_size, *((pooled, own) if centered > 0 else (own, pooled)))
            effect = Effect("reversal", words, at, tolerance, [own, pooled], column=column)
            yield effect.for_group(groups, group)


def _centered_auc(levels: Codes, labels: Codes) -> float:
    """Return the AUC minus 0.5, without the cost of an interval."""
    zeros, ones = (np.bincount(levels[labels == side], minlength=_LEVELS) for side in (0, 1))
    pairs = zeros.sum() * ones.sum()
    return float(ones @ (zeros.cumsum() - zeros / 2) / pairs - 0.5) if pairs else 0


def _reversal_size(above: Side, below: Side, confidence: float) -> Bounds:
    """Return the smaller of the two AUCs' distances from 0.5."""
    up, (value, low, high) = ([end - 0.5 for end in side.at(confidence)] for side in (above, below))
    return Bounds(*map(min, up, (-value, -high, -low)))


CHECK = CheckDefinition(
    "aggregation",
    run,
    requirements=[FEATURES],
    question="a feature relates to the label differently by group",
    found="A feature relates to the label differently by group, so one rule for everyone may fit "
    "some groups badly.",
    clear="Each feature relates to the label in the same way in every group.",
    advice="Let the model treat the feature differently by group, with an interaction or a model "
    "for each group. Rebalancing only moves the misfit from one group to another.",
    mitigations=["model_by_group"],
)
