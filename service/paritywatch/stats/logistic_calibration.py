"""Calibration-in-the-large and the calibration slope, from regressions on the scores' log odds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from paritywatch.arrays import Amounts, Codes, Floats, Mask, Rows, Runs, divide
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import Jackknife, effective_size
from paritywatch.stats.logistic import fit_logistic
from paritywatch.stats.ranking import Ranking

_PARTS = 500
_WIDTH = 0.05
"""Rows are pooled only within one of `_PARTS` equal parts of a group, and this much log odds."""
_NEGLIGIBLE = 1e-9
"""A smaller share of a group's weight, or gap in log odds, is taken for rounding error."""


@dataclass(frozen=True)
class _Cells:
    """Rows of one group, one label and nearly one score, pooled so that a fit is quick."""

    ranking: Ranking
    lengths: Codes
    """Cells come in pairs, one for each label. Each pair pools a run of this many rows."""
    group: Codes
    label: Floats
    log_odds: Floats
    """The mean over the cell's rows. It is infinite for scores of 0 and 1."""
    weight: Floats
    squared_weight: Floats

    @classmethod
    def of(cls, ranking: Ranking) -> Self:
        pieces = [_run_starts(ranking.scores[rows]) + rows.start for rows in ranking.group_slices()]
        starts = np.concatenate([np.empty(0, np.intp), *pieces])
        lengths = np.diff(starts, append=len(ranking.scores))
        runs, positive = Runs(lengths), ranking.labels == 1
        sides = [ranking.weighted(side.view(np.int8)) for side in (~positive, positive)]

        def summed(values: Iterable[Amounts]) -> Floats:
            return np.column_stack(list(map(runs.sums, values))).ravel()

        weight = summed(sides)
        squared = weight if ranking.weights is None else summed(side**2 for side in sides)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_odds = 1 - ranking.scores
            np.log(np.divide(ranking.scores, log_odds, out=log_odds), out=log_odds)
            means = summed(log_odds * side for side in sides) / weight
        # Infinity times a weight of 0 is no number, so those cells take their first row's value.
        first = log_odds[starts].repeat(2)
        means = np.where(weight > 0, np.where(np.isinf(first), first, means), 0)
        group = np.arange(len(pieces)).repeat([2 * len(each) for each in pieces])
        label = np.arange(len(group), dtype=np.float64) % 2
        return cls(ranking, lengths, group, label, means, weight, squared)

    @cached_property
    def of_row(self) -> Rows:
        """Each ranked row's cell."""
        cells = np.arange(0, len(self.group), 2).repeat(self.lengths)
        cells += self.ranking.labels
        return cells

    def total(self, values: Floats) -> Floats:
        """Sum the cells' values in each group."""
        return np.bincount(self.group, values, len(self.ranking.sizes)).astype(np.float64)

    def mean(self, values: Floats, weights: Floats) -> Floats:
        """Average the cells' values in each group."""
        return divide(self.total(values * weights), self.total(weights))

    def shares(self, weights: Floats, fitted: Mask) -> Floats:
        """Scale the weights to sum to 1 in each group that is `fitted`, and to 0 in the rest."""
        return weights / np.where(fitted, self.total(weights), np.inf)[self.group]

    @cached_property
    def finite(self) -> tuple[Floats, Floats]:
        """The log odds and the weights, both 0 for scores of 0 and 1."""
        inside = np.isfinite(self.log_odds)
        return np.where(inside, self.log_odds, 0), self.weight * inside

    @cached_property
    def subjects(self) -> Floats:
        """How many subjects have rows with each label, on the axes (label, group)."""
        ranking = self.ranking
        if ranking.subjects is None:
            positive = np.array([ranking.labels[rows].sum() for rows in ranking.group_slices()])
            return np.array([ranking.sizes - positive, positive], np.float64)
        return np.array([ranking.clusters.total(each > 0) for each in ranking.label_weights])


def _run_starts(scores: Floats) -> Rows:
    """Divide one group's ascending scores into runs to pool. Scores of 0 and 1 have their own."""
    lowest, end = scores.searchsorted([np.nextafter(0, 1), 1])
    starts = [np.arange(0, len(scores), len(scores) // _PARTS + 1), np.array([lowest, end])]
    if lowest < end:
        low, high = np.floor(logit(scores[[lowest, end - 1]]) / _WIDTH)
        starts.append(scores.searchsorted(expit(np.arange(low + 1, high + 1) * _WIDTH)))
    found = np.unique(np.concatenate(starts))
    return found[found < len(scores)]


def intercept_and_slope(ranking: Ranking, confidence: float) -> tuple[Interval, Interval]:
    """Estimate each group's calibration-in-the-large and calibration slope.

    Both are NaN where the likelihood has no maximum: with one label only or, for the slope, where
    the scores are constant or separate the labels.
    """
    cells = _Cells.of(ranking)
    return _intercept(cells, confidence), _slope(cells, confidence)


def _intercept(cells: _Cells, confidence: float) -> Interval:
    """Find the shift in log odds that makes the expected positives equal the observed ones.

    No shift moves a score of 0 or 1, so the other rows must make up for those rows' errors.
    """
    log_odds, weight = cells.finite
    certain = cells.log_odds == np.inf
    target = divide(cells.total(cells.weight * (cells.label - certain)), cells.total(weight))
    exists = (np.minimum(target, 1 - target) > _NEGLIGIBLE) & (cells.subjects > 0).all(axis=0)
    target = np.where(exists, target, 0.5)
    start = np.where(exists, logit(target) - cells.mean(log_odds, weight), 0)
    ones, shares = np.ones_like(weight), cells.shares(weight, exists)
    fit = fit_logistic(ones[None], log_odds, target[cells.group], shares, cells.group, start[None])
    value = np.where(exists, fit[0], np.nan)
    return _interval(cells, value, expit(value[cells.group] + cells.log_odds), ones, confidence)


def _slope(cells: _Cells, confidence: float) -> Interval:
    """Regress the label on the log odds, leaving out scores of 0 and 1."""
    log_odds, weight = cells.finite
    prevalence = cells.mean(cells.label, weight)
    exists = _labels_overlap(cells) & (np.minimum(prevalence, 1 - prevalence) > _NEGLIGIBLE)
    centered = log_odds - np.nan_to_num(cells.mean(log_odds, weight))[cells.group]
    scale = np.sqrt(cells.mean(centered**2, weight))
    scale = np.where(scale > _NEGLIGIBLE, scale, 1)
    design = np.array([np.ones_like(weight), centered / scale[cells.group]])
    start = np.array([logit(np.where(exists, prevalence, 0.5)), np.zeros(len(scale))])
    fit = fit_logistic(design, 0, cells.label, cells.shares(weight, exists), cells.group, start)
    fitted = expit((fit[:, cells.group] * design).sum(axis=0))
    # About this center the slope's error is independent of the intercept's.
    center = cells.mean(log_odds, weight * fitted * (1 - fitted))
    predictor = (log_odds - center[cells.group]) * (weight > 0)
    return _interval(cells, np.where(exists, fit[1] / scale, np.nan), fitted, predictor, confidence)


def _labels_overlap(cells: _Cells) -> Mask:
    """Tell whether each label has a score above one of the other label's, in each group."""
    log_odds, weight = cells.finite
    present = weight > 0
    where = cells.label[present].astype(np.intp), cells.group[present]
    lowest = np.full((2, len(cells.ranking.sizes)), np.inf)
    highest = -lowest
    np.minimum.at(lowest, where, log_odds[present])
    np.maximum.at(highest, where, log_odds[present])
    return np.asarray((highest > lowest[::-1] + _NEGLIGIBLE).all(axis=0))


def _interval(
    cells: _Cells, value: Floats, fitted: Floats, predictor: Floats, confidence: float
) -> Interval:
    """Return Student's interval for the coefficient of `predictor`, from a one-step jackknife.

    The variance is never below the logistic model's own, since a few subjects can agree with the
    fit by chance. With few events it leans toward that of subjects whose rows all agree.
    """
    gradient = (cells.label - fitted) * predictor
    information = fitted * (1 - fitted) * predictor**2
    total = cells.total(cells.weight * information)
    total = np.where(total > _NEGLIGIBLE**2 * cells.total(cells.weight), total, np.nan)
    positive, negative = (
        divide(cells.total(cells.squared_weight * side), cells.total(cells.weight * side))
        for side in (cells.label, 1 - cells.label)
    )
    typical_weight = (1 - fitted) * positive[cells.group] + fitted * negative[cells.group]
    modeled = cells.total(cells.weight * information * typical_weight) / total**2
    ranking = cells.ranking
    if ranking.subjects is None:
        own = np.nan_to_num(divide(cells.squared_weight, cells.weight)) * information
        influence = np.nan_to_num(divide(gradient, total[cells.group] - own))
        variance = np.maximum(modeled, cells.total(cells.squared_weight * influence**2))
    else:
        sums = (ranking.per_cluster(each.take(cells.of_row)) for each in (gradient, information))
        jackknife = Jackknife.of(np.zeros(len(value)), next(sums), next(sums), ranking.clusters)
        n_rows = divide(total**2, cells.total(cells.squared_weight * information**2))
        prevalence = cells.mean(cells.label, cells.weight)
        # The design effect is restated as a proportion's variance, to be treated as one's is.
        restated = divide(jackknife.variance, modeled) * prevalence * (1 - prevalence) / n_rows
        n_eff = effective_size(prevalence, restated, jackknife.min_n_eff, n_rows)
        variance = modeled * divide(n_rows, n_eff)
    freedom = cells.subjects.min(axis=0) - 1
    margin = stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variance)
    margin = np.where(np.isnan(margin), np.inf, margin)
    value = np.where(np.isnan(total), np.nan, value)
    return Interval(value, value - margin, value + margin)
