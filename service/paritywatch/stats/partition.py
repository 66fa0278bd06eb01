"""Rows divided into levels that are compared, such as groups, periods or sites."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.arrays import Amounts, Codes, Floats, Mask, Rows, cross_tabulate
from paritywatch.stats.clusters import Clusters


@dataclass(frozen=True)
class Partition:
    """Each row's level, subject and weight: what an estimator needs to know beside the values."""

    column: str
    names: Sequence[str]
    codes: Codes
    """Each row's position in `names`, or -1."""
    subjects: Codes
    """Each row's subject, numbered from 0. Independent rows have a number each."""
    reference: int = 0
    weights: Floats | None = None

    @classmethod
    def whole(cls, name: str, subjects: Codes) -> Self:
        """Put all rows into one level."""
        return cls("", [name], np.zeros(len(subjects), np.int8), subjects)

    @cached_property
    def clusters(self) -> Clusters:
        """The rows of each subject in each level."""
        return Clusters.of(self.subjects, self.codes, len(self.names))

    @cached_property
    def repeats(self) -> bool:
        """Whether any subject has several rows."""
        return bool(np.bincount(self.subjects).max(initial=0) > 1)

    def take(self, rows: Rows) -> Self:
        """Keep only these rows."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, codes=self.codes[rows], subjects=self.subjects[rows], weights=weights)

    def by_subject(self) -> Self:
        """Make an unweighted partition with one row for each cluster."""
        clusters = self.clusters
        return replace(self, codes=clusters.group, subjects=clusters.subject, weights=None)

    def describe(self, level: int) -> str:
        """Name a level for a message."""
        return f"{self.names[level]!r} in {self.column!r}"

    def others(self) -> Iterator[int]:
        """Yield every level but the reference."""
        return (level for level in range(len(self.names)) if level != self.reference)

    def one_vs_rest_levels(self) -> Iterator[int]:
        """Yield the levels to compare with all the rest. Of two levels, one is enough."""
        return self.others() if len(self.names) == 2 else iter(range(len(self.names)))

    def membership(self, level: int) -> Codes:
        """Mark the level's rows with 1, other levels' with 0, and rows of no level with -1."""
        return np.where(self.codes < 0, -1, self.codes == level).astype(np.int8)

    def by_cluster(self, values: Amounts | Mask) -> Floats:
        """Sum the rows' weighted values in each cluster."""
        return self.clusters.sums(values if self.weights is None else values * self.weights)

    def rows_among(self, rows: Mask) -> Floats:
        """Count the marked rows of each level."""
        return cross_tabulate(rows.astype(np.int8), self.codes, (2, len(self.names)))[1, :]

    def subjects_among(self, rows: Mask) -> Floats:
        """Count the subjects of each level that have a marked row."""
        clusters = self.clusters
        marked = np.zeros(len(clusters.group), bool)
        marked[clusters.of_row[rows & (self.codes >= 0)]] = True
        return clusters.total(marked)
