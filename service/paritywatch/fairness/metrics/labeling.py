"""Which rows have a label, and what that leaves known about the rates that need labels.

If outcomes are mostly checked after a positive decision, the labeled rows overstate sensitivity.
That is verification bias. Begg and Greenes (1983) correct it by weighting each labeled row by the
inverse of its chance of a label, given its group, its decision and any score.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, divide
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.inputs.groups import Groups
from paritywatch.stats import intervals
from paritywatch.stats.calibration_bins import quantile_edges
from paritywatch.stats.estimators import proportion
from paritywatch.stats.multiplicity import bonferroni
from paritywatch.stats.partition import Partition

_ALPHA = 0.01
"""The chance of correcting rates whose labels are missing completely at random."""
_SCORE_BINS = 10
_LABELS_IN_A_BIN = 20


@dataclass(frozen=True)
class LabelCorrection:
    """The weights that make the labeled rows of each group stand for all of its rows."""

    weights: Floats
    """Each row's weight in a rate that needs labels. It is 0 for a row without one."""
    unknowable: Mask
    """The rows for which no labeled row stands, since none shares their group and decision."""


@dataclass(frozen=True)
class Dependence:
    """The clearest case in which the chance of a label depends on the decision."""

    where: str | None
    """The group and its column, or None if it is all rows."""
    decision: int
    share: float
    """The share of rows with this decision that have a label."""
    other_share: float
    """The same among the rows with any other decision."""
    on_baseline: bool = False
    """Whether the decision is the baseline's, as when the older model chose whom to follow up."""


@dataclass(frozen=True)
class Labeling:
    """How an audit's labels are missing."""

    inputs: AuditInputs
    """The rows, with the decisions that were made when the labels were gathered."""
    only_label: int | None = None
    """The label of every labeled row, if a binary audit has only one."""
    dependence: Dependence | None = None

    @classmethod
    def of(cls, inputs: AuditInputs) -> Self:
        """Examine an audit's labels."""
        labels = inputs.labels
        if not inputs.spec.makes_decisions:
            return cls(inputs)
        if labels is None or (highest := int(labels.max(initial=-1))) < 0:
            return cls(inputs)
        only = None if inputs.spec.classes or (labels == 1 - highest).any() else highest
        if labels.min() >= 0:
            return cls(inputs, only)
        dependence = find_dependence(inputs, labels >= 0)
        if only is not None and dependence and min(dependence.share, dependence.other_share) > 0:
            # Where only events are recorded, a model with any skill labels one decision more.
            dependence = None
        if only is None and inputs.baseline_decisions is not None:
            earlier = cls.of(
                replace(
                    inputs,
                    decisions=inputs.baseline_decisions,
                    scores=inputs.baseline_scores,
                    baseline_decisions=None,
                )
            )
            if (found := earlier.dependence) and _explains_better(found, dependence):
                return replace(earlier, dependence=replace(found, on_baseline=True))
        return cls(inputs, only, dependence)

    def correction(self, groups: Groups) -> LabelCorrection | None:
        """Return the correction for these groups, or None if the labels need none."""
        return None if self.dependence is None else self.inverse_probability(groups)

    def inverse_probability(self, groups: Groups) -> LabelCorrection:
        """Return the correction for these groups, whether or not the labels seem to need one."""
        inputs = self.inputs
        labeled = np.zeros(len(groups.codes), bool) if inputs.labels is None else inputs.labels >= 0
        weights = np.ones(len(labeled)) if inputs.weights is None else inputs.weights
        cells = (groups.codes.astype(np.intp) + 1) * _decisions(inputs) + inputs.decisions
        if inputs.scores is not None:
            cells = _split_by_score(cells, inputs.scores, labeled)
        everyone, known = (
            np.bincount(cells, w).astype(float) for w in (weights, weights * labeled)
        )
        factors = divide(everyone, known)[cells]
        if self.only_label is not None:
            factors = 1 + 0 * factors
        return LabelCorrection(np.nan_to_num(factors) * weights * labeled, np.isnan(factors))

    def corrected(self, model: AuditInputs, groups: Groups) -> AuditInputs:
        """Return a model's rows as rates that need labels must see them in these groups.

        They have the correction's weights, or else no labels if some rates cannot be known.
        """
        correction = self.correction(groups)
        if self.only_label is not None or (
            correction and correction.unknowable[groups.codes >= 0].any()
        ):
            return replace(model, labels=None)
        return model if correction is None else replace(model, weights=correction.weights)


def _split_by_score(cells: Codes, scores: Floats, labeled: Mask) -> Codes:
    """Split each cell by score, since outcomes are often sought more where the score is higher.

    A bin with too few labeled rows to stand for the rest is merged with its neighbor.
    """
    split = cells.astype(np.intp) * _SCORE_BINS
    for cell in np.flatnonzero(np.bincount(cells, labeled) >= 2 * _LABELS_IN_A_BIN):
        own = cells == cell
        known, edges, placed = np.sort(scores[own & labeled]), [], 0
        for edge in quantile_edges(np.sort(scores[own]), _SCORE_BINS):
            below = int(known.searchsorted(edge))
            if min(below - placed, len(known) - below) >= _LABELS_IN_A_BIN:
                edges.append(edge)
                placed = below
        split[own] += np.searchsorted(edges, scores[own], "right")
    return split


def _decisions(inputs: AuditInputs) -> int:
    return len(inputs.spec.classes or (False, True))


def find_dependence(inputs: AuditInputs, labeled: Mask) -> Dependence | None:
    """Test whether the labeled share differs by decision, in all rows and in each group."""
    everyone: tuple[list[str | None], Codes] = [None], np.zeros(len(labeled), np.int8)
    partitions = [everyone]
    for grouping in inputs.groupings[: len(inputs.spec.sensitive)]:
        names: list[str | None] = [f"{n!r} ({grouping.name})" for n in grouping.groups.names]
        partitions.append((names, grouping.groups.codes))
    decisions = range(_decisions(inputs)) if inputs.spec.classes else [1]
    level = bonferroni(_ALPHA, len(decisions) * sum(len(names) for names, _ in partitions))
    subjects = np.arange(len(labeled)) if inputs.subjects is None else inputs.subjects
    found = []
    for names, groups in partitions:
        for decision in decisions:
            codes = np.where(
                groups < 0, -1, 2 * groups.astype(np.intp) + (inputs.decisions == decision)
            )
            cells = Partition("", [""] * 2 * len(names), codes, subjects, weights=inputs.weights)
            shares = proportion(cells, labeled).at(level)
            other, own = (intervals.Interval(*(end[side::2] for end in shares)) for side in (0, 1))
            _, low, high = intervals.difference(own, other)
            sure = (low > 0) | (high < 0)
            if names == [None] and not inputs.spec.classes:
                # However few the rows, no label at all for one decision leaves rates unknown.
                sure |= np.minimum(own.value, other.value) == 0
            found += [
                Dependence(names[at], decision, float(own.value[at]), float(other.value[at]))
                for at in np.flatnonzero(sure)
            ]
    stark = [each for each in found if each.where is None and is_stark(each)]
    return min(stark or found, key=_evenness, default=None)


def is_stark(dependence: Dependence) -> bool:
    """Tell whether one decision's chance of a label is under four fifths of the other's."""
    return _evenness(dependence) < 0.8


def _explains_better(baseline: Dependence, own: Dependence | None) -> bool:
    """Tell whether the labels follow the baseline's decisions more closely than the model's."""
    closer = own is None or _evenness(baseline) < _evenness(own)
    return baseline.where is None and is_stark(baseline) and closer


def _evenness(dependence: Dependence) -> float:
    low, high = sorted([dependence.share, dependence.other_share])
    return low / high
