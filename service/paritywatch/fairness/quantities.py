"""The numeric outcomes and predictions of a regression, and the labels that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from paritywatch.arrays import Codes, Floats, Mask
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.numbers import read_against
from paritywatch.table import Table

_LARGEST = 1e30
"""Intervals need the sixth power of an error, which must not overflow."""


@dataclass(frozen=True)
class Quantities:
    """A regression's columns, with an entry for each row that is used."""

    outcomes: Floats
    """These are NaN where the outcome is unknown."""
    predictions: Floats | None
    """None if the model gives only a score, which is not in the outcome's units."""
    weights: Floats | None
    threshold: float | None
    """The last outcome that is a positive label. None if no decisions are audited."""

    @classmethod
    def of(
        cls,
        outcomes: Floats,
        predictions: Floats | None,
        decisions: Codes | Mask,
        weights: Floats | None,
        spec: AuditSpec,
    ) -> Self:
        """Count as positive the rows that a perfect model would select.

        Those are the outcomes that reach a prediction's threshold. With `top`, or a score on its
        own scale, they are the highest outcomes, in the share that the model selects.
        """
        threshold, known = None, ~np.isnan(outcomes)
        if spec.makes_decisions and spec.top is None and spec.score is None:
            threshold = spec.threshold
        elif spec.makes_decisions and known.any():
            sign = spec.score_sign
            share = float(np.average(decisions, weights=weights))
            known_weights = None if weights is None else weights[known]
            threshold = sign * _nearest_cut(sign * outcomes[known], share, known_weights) + 0.0
        return cls(outcomes, predictions, weights, threshold)

    def labels(self, *, lower_is_positive: bool) -> Codes:
        """Return 1 where the outcome reaches the threshold, -1 where it is unknown, and else 0."""
        labels = -np.isnan(self.outcomes).view(np.int8)
        if self.threshold is not None:
            reaches = np.less_equal if lower_is_positive else np.greater_equal
            labels += reaches(self.outcomes, self.threshold)
        return labels

    @cached_property
    def spread(self) -> float:
        """The outcome's spread in all rows, on which signed differences are judged."""
        return mean_absolute_deviation(self.outcomes, self.weights)

    @cached_property
    def never_negative(self) -> bool:
        """Whether a ratio of two mean outcomes has a meaning."""
        return not (self.outcomes < 0).any()


def read_quantity(table: Table, name: str, spec: AuditSpec) -> Floats:
    """Read a regression's label or prediction, with NaN where a cell is empty."""
    numbers = read_against(table, name, [spec.threshold])
    problem = "which is too large for an outcome. Correct the cell, or leave it empty."
    table.refuse_cells(name, pl.Series(np.abs(numbers) > _LARGEST), problem)
    return numbers


def mean_absolute_deviation(values: Floats, weights: Floats | None) -> float:
    """Return the mean distance from the median, leaving out NaN. Without values, it is 0."""
    if not (known := ~np.isnan(values)).any():
        return 0
    values, weights = values[known], None if weights is None else weights[known]
    median = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    return float(np.average(np.abs(values - median), weights=weights))


def _nearest_cut(values: Floats, share: float, weights: Floats | None) -> float:
    """Return the value that the share of rows nearest to `share` reaches, though not all rows."""
    distinct, places = np.unique(values, return_inverse=True)
    reaching = np.bincount(places, weights)[::-1].cumsum()
    misfit = np.abs(reaching / reaching[-1] - share)[: max(len(distinct) - 1, 1)]
    return float(distinct[::-1][misfit.argmin()])
