"""Calibration-in-the-large and the calibration slope, from regressions on the scores' log odds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from paritywatch.arrays import Codes, Floats, Mask, divide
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
    of_row: Codes
    group: Codes
    label: Floats
    log_odds: Floats
    """The mean over the cell's rows. It is infinite for scores of 0 and 1."""
    weight: Floats
    squared_weight: Floats

    @classmethod
    def of(cls, ranking: Ranking) -> Self:
        with np.errstate(divide="ignore"):
            log_odds = np.log(ranking.scores / (1 - ranking.scores))
        steps = np.floor(log_odds * (1 / _WIDTH))
        first = np.ones(len(steps), bool)
        np.not_equal(steps[1:], steps[:-1], out=first[1:])
        for rows in ranking.group_slices():
            first[rows][:: (rows.stop - rows.start) // _PARTS + 1] = True
        starts = np.flatnonzero(first)
        size = 2 * len(starts)
        of_row = np.arange(0, size, 2).repeat(np.diff(starts, append=len(first)))
        of_row += ranking.labels
        weight = np.bincount(of_row, ranking.weights, size).astype(np.float64)
        squared = weight
        if ranking.weights is not None:
            squared = np.bincount(of_row, ranking.weights**2, size).astype(np.float64)
        sums = np.bincount(of_row, ranking.weighted(log_odds), size)
        means = sums / np.where(weight > 0, weight, 1)
        group = ranking.groups[starts].repeat(2).astype(np.intp)
        label = np.arange(size, dtype=np.float64) % 2
        return cls(ranking, of_row, group, label, means, weight, squared)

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
