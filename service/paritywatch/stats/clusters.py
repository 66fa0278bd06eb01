"""The rows of each subject in each group, which are the independent units of a sample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.arrays import Amounts, Codes, Floats, Mask, Runs, code_type, sums_by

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
        """Find the clusters, given each row's subject and its group among `size` groups."""
        people = int(subjects.max(initial=0)) + 1
        home = np.full(people, -1, groups.dtype)
        home[subjects] = groups
        if np.array_equal(home.take(subjects), groups):
            # The usual case, in which the rows need no sorting.
            subject = np.argsort(home, kind="stable")[np.count_nonzero(home < 0) :]
            subject = subject.astype(code_type(people))
            position = np.full(people, -1, code_type(people))
            position[subject] = np.arange(len(subject))
            of_row, group, shared = position.take(subjects), home[subject], False
        else:
            keys = groups.astype(code_type(size * people + people)) * people + subjects
            keys[groups < 0] = -1
            keys, of_row = _numbered(keys, size * people)
            group, subject = np.divmod(keys, people)
            shared = bool(np.bincount(subject).max(initial=0) > 1)
        return cls(of_row, subject, group, np.bincount(group, minlength=size), shared)

    def sums(self, values: Amounts | Mask) -> Floats:
        """Sum the rows' values in each cluster."""
        return sums_by(self.of_row, values, len(self.group))

    def total(self, values: Amounts | Mask) -> Floats:
        """Sum the clusters' values in each group."""
        return self._runs.sums(values)

    @cached_property
    def _runs(self) -> Runs:
        return Runs(self.sizes)

    def spread(self, values: Floats) -> Floats:
        """Repeat each group's value for each of its clusters."""
        return values.repeat(self.sizes)

    def in_group(self, values: Floats, group: int) -> Floats:
        """Give each cluster the value of its subject's cluster in that group, or else 0."""
        member, by_subject = self.group == group, np.zeros(self.subject.max() + 1)
        by_subject[self.subject[member]] = values[member]
        return by_subject[self.subject]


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
