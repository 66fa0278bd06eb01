"""Labeled rows in the order of their scores. One sort serves every way of grouping them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Amounts, Codes, Floats, Rows, code_type, run_sums
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.sorted_values import SortedValues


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
        return cls.of_sorted(SortedValues.of(scores), labels, weights, subjects)

    @classmethod
    def of_sorted(
        cls, scores: SortedValues, labels: Codes, weights: Floats | None, subjects: Codes | None
    ) -> Self:
        """Do as `of` does, for scores that have been sorted already."""
        rows = scores.rows
        whole = cls(
            rows=rows,
            scores=scores.values,
            labels=labels.take(rows),
            weights=None if weights is None else weights.take(rows),
            subjects=None if subjects is None else subjects.take(rows),
            sizes=np.array([len(rows)]),
        )
        if labels.min(initial=0) >= 0:
            return whole
        labeled = np.flatnonzero(whole.labels >= 0)
        return replace(whole, sizes=np.array([len(labeled)]))._take(labeled)

    def divided(self, groups: Codes, size: int) -> Self:
        """Divide the ranking by each original row's group. Rows of no group are left out."""
        codes = groups.take(self.rows)
        order = codes.argsort(kind="stable")
        starts = codes.searchsorted(np.arange(size, dtype=code_type(size)), sorter=order)
        sizes = np.diff(starts, append=len(order))
        return replace(self, sizes=sizes)._take(order[len(order) - sizes.sum() :])

    def _take(self, order: Codes) -> Self:
        return replace(
            self,
            rows=self.rows.take(order),
            scores=self.scores.take(order),
            labels=self.labels.take(order),
            weights=None if self.weights is None else self.weights.take(order),
            subjects=None if self.subjects is None else self.subjects.take(order),
        )

    @property
    def is_simple_sample(self) -> bool:
        """Whether the rows are independent and weigh the same."""
        return self.subjects is None and self.weights is None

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

    def sum_between(self, edges: Floats, values: Amounts) -> Floats:
        """Sum the rows' values on the axes of `count_between`."""
        return run_sums(values, self.count_between(edges))

    def tabulate(self, edges: Floats) -> Floats:
        """Sum 1, the weight and its square, each on the axes (bin, label, group)."""
        counts = self.count_between(edges)
        positive = run_sums(self.labels, counts)
        sums = [[counts - positive, positive]] * 3
        if self.weights is not None:
            sides = [self.weights * (self.labels == label) for label in (0, 1)]
            sums[1:] = ([run_sums(side**power, counts) for side in sides] for power in (1, 2))
        return np.moveaxis(np.array(sums), -1, 1)

    def weighted(self, values: Amounts) -> Amounts:
        """Multiply each row's value by its weight."""
        return values if self.weights is None else values * self.weights

    def per_cluster(self, values: Amounts) -> Amounts:
        """Sum the rows' weighted values in each cluster."""
        if self.subjects is None:
            return self.weighted(values)
        return np.asarray(self.per_label(values).sum(axis=0))

    def per_label(self, values: Amounts | None = None) -> Floats:
        """Sum the rows' weighted values, or their weights, on the axes (label, cluster)."""
        weighted = self.weights if values is None else self.weighted(values)
        return self._sums(self.label_clusters, weighted)

    def per_label_between(self, edges: Floats, *, descending: bool = False) -> Iterator[Floats]:
        """Yield the `label_weights` of one bin at a time, where each edge starts another bin."""
        counts = self.count_between(edges)
        ends = counts.cumsum().reshape(counts.shape)
        bins = list(zip((ends - counts).T.tolist(), ends.T.tolist(), strict=True))

        def in_bin(values: NDArray[Any], starts: list[int], stops: list[int]) -> NDArray[Any]:
            return np.concatenate([values[:0], *(values[s] for s in map(slice, starts, stops))])

        for spans in reversed(bins) if descending else bins:
            weights = None if self.weights is None else in_bin(self.weights, *spans)
            yield self._sums(in_bin(self.label_clusters, *spans), weights)

    def _sums(self, keys: Rows, values: Amounts | None) -> Floats:
        sums = np.bincount(keys, values, 2 * len(self.clusters.group))
        return sums.astype(np.float64, copy=False).reshape(2, -1)

    @cached_property
    def label_weights(self) -> Floats:
        """The rows' weights on the axes (label, cluster)."""
        return self.per_label()

    @cached_property
    def label_clusters(self) -> Rows:
        """Each row's position among the pairs (label, cluster)."""
        keys = self.labels * np.intp(len(self.clusters.group))
        keys += self.clusters.of_row
        return keys
