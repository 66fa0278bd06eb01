"""The rows of one binary problem, divided into the groups of one attribute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Floats, Mask, Rows, cross_tabulate, divide
from paritywatch.fairness.metrics.counts import CELLS
from paritywatch.fairness.metrics.labeling import LabelCorrection
from paritywatch.fairness.metrics.rates import UNLABELED, Formula, Proportion, proportions_in
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.partition import Partition
from paritywatch.stats.proportions import ContingencyTable
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.sorted_values import SortedValues
from paritywatch.stats.statistic import Statistic


@dataclass(frozen=True)
class GroupedRows:
    """All that a rate depends on. Each array has an entry for each row."""

    groups: Codes
    size: int
    """The number of groups."""
    cells: Codes
    """Each row's position in `Counts`."""
    scores: Floats | None
    weights: Floats | None
    subjects: Codes | None
    """None if the rows are independent."""
    strata: Codes | None
    correction: LabelCorrection | None
    only_label: int | None
    outcomes: Floats | None = None
    """A regression's outcomes, which are NaN where the row has no label."""
    predictions: Floats | None = None
    """A regression's predictions, in the outcome's units."""

    def take(self, rows: Rows) -> Self:
        """Keep only these rows."""

        def taken(array: NDArray[Any] | None) -> Any:
            return None if array is None else array[rows]

        arrays = (
            "groups",
            "cells",
            "scores",
            "weights",
            "subjects",
            "strata",
            "outcomes",
            "predictions",
        )
        correction = self.correction and LabelCorrection(
            self.correction.weights[rows], self.correction.unknowable[rows]
        )
        return replace(self, correction=correction, **{n: taken(getattr(self, n)) for n in arrays})

    def labeled(self) -> Self:
        """Keep only the rows that have a label."""
        known = self.labels >= 0
        return self if known.all() else self.take(np.flatnonzero(known))

    def pair(self, group: int, other: int) -> Self:
        """Keep two groups, and number them 0 and 1."""
        both = self.take(np.flatnonzero((self.groups == group) | (self.groups == other)))
        return replace(both, groups=(both.groups == other).view(np.int8), size=2)

    @cached_property
    def labels(self) -> Codes:
        """Each row's label: 1, 0, or -1 if it has none."""
        return self.cells // 2 - 1

    @cached_property
    def clusters(self) -> Clusters | None:
        """The rows of each subject in each group, or None if the rows are independent."""
        return None if self.subjects is None else Clusters.of(self.subjects, self.groups, self.size)

    @cached_property
    def partition(self) -> Partition:
        """The groups, for an estimator of any value that the labeled rows have."""
        subjects = np.arange(len(self.groups)) if self.subjects is None else self.subjects
        return Partition("", [""] * self.size, self.groups, subjects, weights=self.label_weights)

    @property
    def label_weights(self) -> Floats | None:
        """The weights of the rows in a rate that needs labels."""
        return self.weights if self.correction is None else self.correction.weights

    def weights_in(self, proportion: Proportion) -> Floats | None:
        """Return the weights of the rows in a proportion."""
        return self.label_weights if proportion.needs_labels else self.weights

    def tabulate(self, weights: Floats | None) -> ContingencyTable:
        """Count the rows, with these weights, on the axes (cell, group)."""
        shape = CELLS, self.size
        return ContingencyTable.of(self.cells, self.groups, shape, weights, self.clusters)

    @cached_property
    def table(self) -> ContingencyTable:
        """The rows with their own weights. The sums of clusters are too large to keep here."""
        return ContingencyTable.of(self.cells, self.groups, (CELLS, self.size), self.weights)

    @cached_property
    def label_table(self) -> ContingencyTable:
        """The rows with the weights that they have in a rate that needs labels."""
        if self.correction is None:
            return self.table
        return ContingencyTable.of(self.cells, self.groups, (CELLS, self.size), self.label_weights)

    def ranking(self, scores: SortedValues | None = None) -> Ranking:
        """Rank the labeled rows by score, as one group. Their sorted `scores` save a sort."""
        if self.scores is None:
            raise ValueError("These rows have no scores.")
        scores = scores or SortedValues.of(self.scores)
        return Ranking.of_sorted(scores, self.labels, self.label_weights, self.subjects)

    def proportions(self, needed: Sequence[Proportion]) -> dict[Proportion, Statistic]:
        """Estimate proportions in each group, each with the weights that it calls for."""
        found: dict[Proportion, Statistic] = {}
        corrected = [p for p in needed if p.needs_labels and self.correction is not None]
        plain = [p for p in needed if p not in corrected]
        for table, some in ((self.table, plain), (self.label_table, corrected)):
            if some:
                summed = table.with_clusters(self.cells, self.weights_in(some[0]), self.clusters)
                found |= zip(some, summed.proportions([p.cells for p in some]), strict=True)
        return found

    def denominator_shares(self, proportion: Proportion) -> Floats:
        """Return the share of each group's rows that are in a proportion's denominator."""
        cells, weights = list(proportion.denominator), self.table.weights
        # Labeled rows stand for the unlabeled ones, unless some kind of row is never labeled.
        if proportion.needs_labels and not self.unknown_cells.any():
            weights = self.label_table.weights.copy()
            weights[list(UNLABELED.cells[0])] = 0
        return divide(weights[cells].sum(axis=0), weights.sum(axis=0))

    def unknown(self, formula: Formula) -> Mask:
        """Tell in which groups missing labels leave a rate unknown."""
        proportions = [each for each in proportions_in(formula) if each.needs_labels]
        return np.asarray(
            self.unknown_cells[[c for p in proportions for c in p.denominator]].any(0)
        )

    @cached_property
    def unknown_cells(self) -> Mask:
        """Which counts cannot be known, on the axes (cell, group)."""
        unknown = np.zeros(
            (CELLS // 2, 2, self.size), bool
        )  # The axes are (label, decision, group).
        if self.correction is not None:
            unknowable = self.correction.unknowable.astype(np.float64)
            unknown |= cross_tabulate(self.cells % 2, self.groups, (2, self.size), unknowable) > 0
        if self.only_label is not None:
            unknown[2 - self.only_label] = True
        return unknown.reshape(CELLS, self.size)
