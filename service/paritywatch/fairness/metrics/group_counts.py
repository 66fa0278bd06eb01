"""One grouping's rows, reduced to what its rates and their uncertainty need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.fairness.metrics.counts import Amounts, Counts, Floats
from paritywatch.fairness.metrics.rates import divide
from paritywatch.inputs.values import Codes, code_type

_DENSE = 10
"""Up to this many possible keys for each row, a table of them all is faster than a sort."""


@dataclass(frozen=True)
class Clusters:
    """A cluster is the rows of one subject in one group. They are ordered by group."""

    of_row: Codes
    """Each row's cluster, or -1 where its group is unknown."""
    subject: Codes
    group: Codes
    sizes: Codes
    """How many clusters each group has."""
    shared: bool
    """Whether a subject is in several groups, which makes their estimates correlated."""

    @classmethod
    def of(cls, subjects: Codes, groups: Codes, size: int) -> Self:
        people = int(subjects.max(initial=0)) + 1
        home = np.full(people, -1, groups.dtype)
        home[subjects] = groups
        if np.array_equal(home[subjects], groups):
            # The usual case, in which the rows need no sorting.
            subject = np.argsort(home, kind="stable")[np.count_nonzero(home < 0) :]
            subject = subject.astype(code_type(people))
            position = np.full(people, -1, code_type(people))
            position[subject] = np.arange(len(subject))
            of_row, group, shared = position[subjects], home[subject], False
        else:
            keys = np.where(groups < 0, -1, groups.astype(np.int64) * people + subjects)
            keys, of_row = _numbered(keys, size * people)
            group, subject = np.divmod(keys, people)
            shared = bool(np.bincount(subject).max(initial=0) > 1)
        return cls(of_row, subject, group, np.bincount(group, minlength=size), shared)

    def split(self, parts: Codes, count: int) -> Self:
        """Given each row's part, with a group for each of `count` parts of each present group, in
        the order (part, group). No row's group may be unknown."""
        size, clusters = len(self.sizes), len(self.group)
        keys = parts.astype(code_type(count * clusters + count)) * clusters + self.of_row
        keys, of_row = _numbered(keys, count * clusters)
        part, whole = np.divmod(keys, max(clusters, 1))
        group = part.astype(code_type(count * size + size)) * size + self.group[whole]
        sizes = np.bincount(group, minlength=count * size)
        return type(self)(of_row, self.subject[whole], group, sizes, shared=True)

    def total(self, values: Amounts | NDArray[np.bool_]) -> Floats:
        """From a value for each cluster to their sum in each group."""
        occupied, starts = self._starts
        totals = np.zeros(len(self.sizes))
        totals[occupied] = np.add.reduceat(values, starts, dtype=np.float64)
        return totals

    def spread(self, values: Floats) -> Floats:
        """From a value for each group to that value in each of its clusters."""
        return values.repeat(self.sizes)

    @cached_property
    def _starts(self) -> tuple[Codes, Codes]:
        """The groups that have clusters, and where each one's begin."""
        occupied = np.flatnonzero(self.sizes)
        return occupied, (np.cumsum(self.sizes) - self.sizes)[occupied]


def _numbered(keys: Codes, bound: int) -> tuple[Codes, Codes]:
    """The distinct keys below `bound` in order, and each key's place among them. -1 stays -1."""
    if bound > _DENSE * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return (distinct[1:], places - 1) if keys.min(initial=0) < 0 else (distinct, places)
    occurs = np.zeros(bound + 1, bool)
    occurs[keys] = True
    distinct = np.flatnonzero(occurs[:-1]).astype(keys.dtype)
    places = np.full(bound + 1, -1, code_type(len(distinct)))
    places[distinct] = np.arange(len(distinct), dtype=places.dtype)
    return distinct, places[keys]


@dataclass(frozen=True)
class Sample:
    """Counts for each group, and with subjects for each cluster too."""

    rows: Counts
    weights: Counts
    squared_weights: Counts
    clusters: Clusters | None
    cluster_weights: Counts | None
    unseen_weight: Floats
    """For each group, what a row of a kind that it lacks might weigh: as much as is typical of its
    heaviest cell. Samples are often weighted by outcome."""

    @classmethod
    def of(
        cls,
        cells: Codes,
        groups: Codes,
        size: int,
        weights: Floats | None = None,
        clusters: Clusters | None = None,
    ) -> Self:
        rows = Counts.of(cells, groups, size)
        by_cluster = None
        if clusters is not None:
            by_cluster = Counts.of(cells, clusters.of_row, len(clusters.group), weights)
        if weights is None:
            return cls(rows, rows, rows, clusters, by_cluster, np.ones(size))
        sums, squares = (Counts.of(cells, groups, size, weights**power) for power in (1, 2))
        heaviest = np.fmax.reduce(divide(np.array(squares), np.array(sums)))
        return cls(rows, sums, squares, clusters, by_cluster, heaviest)
