"""Labeled rows in the order of their scores. One sort serves every way of grouping them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.arrays import Amounts, Codes, Floats, code_type
from paritywatch.stats.clusters import Clusters


@dataclass(frozen=True)
class Ranking:
    """Rows sorted by group, and within a group by ascending score."""

    rows: Codes
    """Each row's index before sorting."""
    scores: Floats
    labels: Codes
    weights: Floats | None
    subjects: Codes | None
    sizes: Codes
    """How many rows each group has."""

    @classmethod
    def of(
        cls, scores: Floats, labels: Codes, weights: Floats | None, subjects: Codes | None
    ) -> Self:
        """Rank the rows as one group, leaving out those without a label."""
        order = scores.argsort()
        if labels.min(initial=0) < 0:
            order = order[labels.take(order) >= 0]
        rows = np.arange(len(scores), dtype=code_type(len(scores)))
        whole = cls(rows, scores, labels, weights, subjects, np.array([len(order)]))
        return whole._take(order)

    def divided(self, groups: Codes, size: int) -> Self:
        """Divide the ranking by each original row's group. Rows of no group are left out."""
        codes = groups[self.rows]
        unknown, *sizes = np.bincount(codes + 1, minlength=size + 1)
        order = codes.argsort(kind="stable")[unknown:]
        return replace(self, sizes=np.array(sizes, np.intp))._take(order)

    def _take(self, order: Codes) -> Self:
        return replace(
            self,
            rows=self.rows.take(order),
            scores=self.scores.take(order),
            labels=self.labels.take(order),
            weights=None if self.weights is None else self.weights.take(order),
            subjects=None if self.subjects is None else self.subjects.take(order),
        )

    @cached_property
    def groups(self) -> Codes:
        """Each row's group."""
        size = len(self.sizes)
        return np.arange(size, dtype=code_type(size)).repeat(self.sizes)

    @cached_property
    def clusters(self) -> Clusters:
        """The rows of each subject in each group. Without subjects, each row is a cluster."""
        size, groups = len(self.sizes), self.groups
        if self.subjects is None:
            each = np.arange(len(groups), dtype=code_type(len(groups)))
            return Clusters(each, each, groups, self.sizes, shared=False)
        return Clusters.of(self.subjects, groups, size)

    def group_slices(self) -> list[slice]:
        """Return the span of each group's rows."""
        ends = np.cumsum(self.sizes).tolist()
        return list(map(slice, [0, *ends], ends))

    def count_between(self, edges: Floats) -> Codes:
        """Count the rows on the axes (group, bin), where each edge starts another bin."""
        below = [self.scores[rows].searchsorted(edges) for rows in self.group_slices()]
        starts = np.array(below, np.intp).reshape(len(self.sizes), len(edges))
        return np.diff(starts, prepend=0, append=self.sizes[:, None])

    def weighted(self, values: Amounts) -> Amounts:
        """Multiply each row's value by its weight."""
        return values if self.weights is None else values * self.weights

    def per_cluster(self, values: Amounts) -> Amounts:
        """Sum the rows' weighted values in each cluster."""
        if self.subjects is None:
            return self.weighted(values)
        sums = np.bincount(self.clusters.of_row, self.weighted(values), len(self.clusters.group))
        return sums.astype(np.float64, copy=False)
