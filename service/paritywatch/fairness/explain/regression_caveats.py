"""Caveats about a regression's columns, and about means whose intervals cannot be trusted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.fairness.explain.wording import labeled, list_groups
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.labeling import find_dependence, is_stark
from paritywatch.fairness.metrics.means import row_values
from paritywatch.fairness.quantities import Quantities, mean_absolute_deviation
from paritywatch.fairness.report import Group
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.format import number, percent, quantity

_PROVEN_SUBJECTS = 30
"""The fewest labeled subjects in a group for which the coverage of a mean is promised."""
_OFFSET, _DISTANCE = 0.5, 2
"""Predictions may be in other units if their mean error, or their mean absolute error, is surely
this many times the outcome's spread."""


def on_regression(inputs: AuditInputs, overall: Group, judgment: Judgment) -> Iterator[Caveat]:
    """Yield the caveats that only a regression with outcomes has."""
    if inputs.quantities is None:
        return
    yield from _off_scale(inputs.spec, inputs.quantities, overall)
    yield from _reversed(inputs.spec, overall)
    yield from _labels_depend_on_score(inputs)
    yield from _few_outcomes(judgment)
    yield from _errors_follow_spread(judgment)


def _off_scale(spec: AuditSpec, quantities: Quantities, overall: Group) -> Iterator[Caveat]:
    if overall.errors is None or not (spread := quantities.spread):
        return
    signed, absolute = overall.errors.mean_error, overall.errors.mean_absolute_error
    low, high = ends(signed)
    if max(low, -high) > _OFFSET * spread or ends(absolute)[0] > _DISTANCE * spread:
        yield Caveat(
            "prediction_off_scale",
            f"{spec.prediction!r} may not be in the units of {spec.label!r}, since its mean error "
            f"is {quantity(signed.value, signed=True)} and its mean absolute error is "
            f"{quantity(absolute.value)}",
            f"To predict the median for everyone would miss by {quantity(spread)}. If the column "
            "is a risk score or a logarithm, its errors mean nothing: name it as `score`, which is "
            "judged by sufficiency alone.",
        )


def _reversed(spec: AuditSpec, overall: Group) -> Iterator[Caveat]:
    bins = overall.outcomes.by_score if overall.outcomes else []
    if bins and ends(bins[0].mean_outcome)[0] > ends(bins[-1].mean_outcome)[1]:
        yield Caveat(
            "scores_reversed",
            f"{spec.label!r} falls as {spec.score_column!r} rises, so which group is served worse "
            "may be the wrong way round",
            "A regression's score must rise with its outcome. Negate the column if it does not.",
        )


def _labels_depend_on_score(inputs: AuditInputs) -> Iterator[Caveat]:
    """With decisions, `Labeling` has looked for this and corrected it."""
    labels, scores = inputs.labels, inputs.scores
    if inputs.spec.makes_decisions or labels is None or scores is None:
        return
    if (known := labels >= 0).all() or not known.any():
        return
    median = np.median(scores)
    upper = scores > median if median < scores.max() else scores == median
    found = find_dependence(replace(inputs, decisions=upper), known)
    if found is not None and is_stark(found):
        side = "lower" if inputs.spec.lower_is_positive else "higher"
        yield Caveat(
            "labels_depend_on_decision",
            f"{percent(found.share)} of the rows with {side} {inputs.spec.score_column!r}"
            f"{f' in {found.where}' if found.where else ''} have an outcome, against "
            f"{percent(found.other_share)} of the rest, so the errors may not hold for everyone",
            "If a decision sets whose outcome is measured, give its `threshold` or `top`, and the "
            "measures are corrected for it.",
        )


def _few_outcomes(judgment: Judgment) -> Iterator[Caveat]:
    gaps = (gap for gap in judgment.deciding_gaps if gap.is_of_means)
    compared = {(gap.measured, side): None for gap in gaps for side in (gap.group, gap.other)}
    few = [
        (measured, group)
        for measured, group in compared
        if measured.means and measured.means.labeled_subjects[group] < _PROVEN_SUBJECTS
    ]
    if few:
        yield Caveat(
            "few_outcomes",
            f"{list_groups(few)} {'has' if len(few) == 1 else 'have'} outcomes for fewer than "
            f"{_PROVEN_SUBJECTS} subjects, so the intervals may be too narrow",
            "So few people can miss the rare large values that a mean depends on. Add subjects, or "
            "set `min_subjects` so that small groups do not decide the verdict.",
        )


def _errors_follow_spread(judgment: Judgment) -> Iterator[Caveat]:
    """Outcomes that vary more are harder to predict, whatever the model."""
    for gap in judgment.deciding_gaps:
        if gap.rate != "mean_absolute_error" or not judgment.survives(gap) or gap.spec.strata:
            continue
        rows = gap.view.rows.pair(gap.group, gap.other)
        outcomes, weights = row_values("mean_outcome_at_equal_score", rows), rows.label_weights
        own, other = (
            mean_absolute_deviation(np.where(rows.groups == side, outcomes, np.nan), weights)
            for side in (0, 1)
        )
        if own and other and gap.band.contains(gap.judged[0] * other / own):
            yield Caveat(
                "error_gap_matches_spread",
                f"the errors of {labeled(gap, gap.group)} are {gap.band.write(gap.judged[0])} "
                f"times those of {gap.names[1]!r}, and its outcomes vary {number(own / other)} "
                "times as much",
                "The model explains about the same share of both, so the gap does not by itself "
                "show a fault in the model. Its predictions are still less exact for one group.",
                minor=True,
            )
            return
