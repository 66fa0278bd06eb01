"""What an audit's search compares: each deciding rate, and calibration, as a value for each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import expit

from paritywatch.arrays import Codes, Floats, Mask, renumber
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import CELLS
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.means import GroupMeans, row_values
from paritywatch.fairness.metrics.measurements import Measurements, View
from paritywatch.fairness.metrics.rates import RATES, RateName, proportions_in
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.report import MeasureName
from paritywatch.fairness.subgroups.scope import searched_rates
from paritywatch.fairness.subgroups.values import RowValues
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.numbers import are_probabilities
from paritywatch.stats.logistic import fit_logistic
from paritywatch.stats.stratified import quantile_bins

_ROWS_IN_A_BIN = 25
_NEAREST_TO_CERTAIN = 1e-6
_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Measure:
    """A per-row value, with what a report says about it."""

    name: MeasureName
    class_name: str | None
    words: str
    values: RowValues
    kind: Literal["decisions", "scores", "means"]
    """A subgroup is listed once for all measures of one kind."""
    scores: Floats | None = None
    """For calibration, the score of each row that has a value."""


def measures_of(
    inputs: AuditInputs, everyone: Measurements, labeling: Labeling
) -> list[Callable[[], Measure]]:
    """Return a function for each measure that some rows have, and missing labels leave known.

    Each measure holds several arrays as long as the table, so they are made one at a time.
    """
    spec, rates = inputs.spec, searched_rates(inputs.spec.criteria)
    if inputs.scores is not None and inputs.labels is not None:
        rates += CRITERIA["sufficiency"].rates_in(spec.task)

    def measure(rate: RateName, class_name: str | None, view: View) -> Measure:
        values, words = _values(inputs, view, labeling, rate), rate_words(rate, class_name)
        plain = Measure(
            rate, class_name, words, values, "means" if RATES[rate].is_mean else "decisions"
        )
        if RATES[rate].at_equal_score and inputs.scores is not None:
            return _given_the_score(plain, inputs.scores, spec)
        return plain

    return [
        partial(measure, rate, class_name, view)
        for rate in rates
        for class_name, view in everyone.views(rate).items()
        if _in_denominator(view, rate).any() and not view.rows.unknown(RATES[rate].formula).any()
    ]


def _in_denominator(view: View, rate: RateName) -> Mask:
    (share,) = proportions_in(RATES[rate].formula)
    return np.asarray(np.isin(np.arange(CELLS), share.denominator)[view.rows.cells])


def _values(inputs: AuditInputs, view: View, labeling: Labeling, rate: RateName) -> RowValues:
    """Return a rate as a value for each row of its denominator."""
    spec, rows, formula = inputs.spec, view.rows, RATES[rate].formula
    (share,), taken = proportions_in(formula), np.flatnonzero(_in_denominator(view, rate))

    def reweigh(members: Mask) -> Floats | None:
        """Correct for verification bias, which may be in a subgroup and in no named group."""
        sides = members.view(np.int8)
        correction = labeling.inverse_probability(Groups(("rest", "subgroup"), sides))
        divided = replace(rows, groups=sides, size=2, correction=correction)
        return None if divided.unknown(formula).any() else correction.weights

    if isinstance(view, GroupMeans):
        values, lowest = row_values(rate, rows)[taken], 0 if view.has_ratio(rate) else -np.inf
    else:
        values, lowest = np.isin(rows.cells[taken], share.cells[0]).astype(np.float64), 0
    binary, weights = not RATES[rate].is_mean, rows.weights_in(share)
    incomplete = share.needs_labels and inputs.labels is not None and inputs.labels.min() < 0
    return RowValues(
        rows=taken,
        values=values,
        worse=_worse(rate, spec),
        subjects=np.arange(len(taken)) if rows.subjects is None else renumber(rows.subjects[taken]),
        weights=np.ones(len(taken)) if weights is None else weights[taken],
        binary=binary,
        lowest=lowest,
        strata=None if rows.strata is None else rows.strata[taken],
        negligible=0 if binary and spec.task == "regression" else spec.negligible,
        reweigh=reweigh if incomplete else None,
    )


def _given_the_score(measure: Measure, scores: Floats, spec: AuditSpec) -> Measure:
    """Compare outcomes with what probabilities predict, or else with those at equal score."""
    values = measure.values
    own = scores[values.rows]
    if values.binary and are_probabilities(scores) and not (spec.lower_is_positive or spec.strata):
        values = replace(values, expected=_recalibrated(own, values))
        return Measure("calibration", None, "calibration", values, "scores", own)
    values = replace(values, strata=_strata_of_equal_score(own, values.strata))
    return replace(measure, values=values, kind="scores" if values.binary else "means")


def _worse(rate: RateName, spec: AuditSpec) -> Literal["higher", "lower", "either"]:
    """Without an effect, scores or predictions that are too high or too low are both worse."""
    if spec.effect is None and (RATES[rate].at_equal_score or rate == "mean_error"):
        return "either"
    return "lower" if spec.favorable(rate) == "higher" else "higher"


def _strata_of_equal_score(scores: Floats, strata: Codes | None) -> Codes:
    """Return bins of scores, within `strata` if there are any.

    They get narrower with more rows, since a search would otherwise find the columns that say where
    in its bin a score lies.
    """
    own = 1 if strata is None else int(np.count_nonzero(np.bincount(strata)))
    count = max(len(scores) // (_ROWS_IN_A_BIN * own), 5)
    bins = quantile_bins(scores, count)
    return bins if strata is None else renumber(strata.astype(np.intp) * count + bins)


def _recalibrated(scores: Floats, outcomes: RowValues) -> Floats:
    """Return the chance of the outcome that each score stands for among all rows.

    Scores that are too high or too low for everybody single out no subgroup. The curve is logistic
    in log(s), log(1 − s) and s, so it holds scores that are already right.
    """
    design = _orthogonal(_curve_terms(scores))
    # Labels just short of 0 and 1 keep the fit finite where the scores separate them.
    labels = _uncertain(outcomes.values)
    weights, one_group = outcomes.weights / outcomes.weights.sum(), np.zeros(len(scores), np.int8)
    fitted = fit_logistic(design, 0, labels, weights, one_group, np.zeros((len(design), 1)))[:, 0]
    return _uncertain(scores if np.isnan(fitted).any() else expit(fitted @ design))


def _curve_terms(scores: Floats) -> list[Floats | Mask]:
    clipped = _uncertain(scores)
    return [np.log(clipped), np.log1p(-clipped), clipped, scores == 0, scores == 1]


def _uncertain(chances: Floats) -> Floats:
    return chances.clip(_NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)


def _orthogonal(terms: list[Floats | Mask]) -> Floats:
    """Return a basis for a constant and these terms, on the axes (predictor, row).

    The singular values come from the QR factors of a few rows at a time, which saves gigabytes.
    """
    rows = len(terms[0])

    def block(start: int) -> Floats:
        parts = [term[start : start + _ROWS_AT_ONCE] for term in terms]
        return np.column_stack([np.ones(len(parts[0])), *parts])

    starts = range(0, rows, _ROWS_AT_ONCE)
    factors = np.vstack([np.linalg.qr(block(start), mode="r") for start in starts])
    _, lengths, directions = np.linalg.svd(factors, full_matrices=False)
    kept = lengths > lengths[0] * 1e-8
    scaled = directions[kept] * (np.sqrt(rows) / lengths[kept, None])
    design = np.empty((len(scaled), rows))
    for start in starts:
        design[:, start : start + _ROWS_AT_ONCE] = scaled @ block(start).T
    return design
