"""Rows divided into parts that are compared: groups, periods, sources or a column's levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.columns.values import Codes
from paritywatch.fairness.counts import Floats
from paritywatch.fairness.sample import Clusters


@dataclass(frozen=True)
class Division:
    column: str
    names: tuple[str, ...]
    codes: Codes
    """Each row's position in `names`, or -1."""
    reference: int
    clusters: Clusters
    """The rows of each subject in each part."""
    repeats: bool
    """Whether any subject has several rows."""

    @classmethod
    def of(
        cls, column: str, names: Sequence[str], codes: Codes, subjects: Codes, reference: int = 0
    ) -> Self:
        repeats = bool(np.bincount(subjects).max(initial=0) > 1)
        clusters = Clusters.of(subjects, codes, len(names))
        return cls(column, tuple(names), codes, reference, clusters, repeats)

    @classmethod
    def whole(cls, name: str, subjects: Codes) -> Self:
        return cls.of("", [name], np.zeros(len(subjects), np.int8), subjects)

    def others(self) -> Iterator[int]:
        """Every part but the reference."""
        return (part for part in range(len(self.names)) if part != self.reference)

    def by_cluster(self, values: Floats) -> Floats:
        """The sum of each cluster's values."""
        slots = self.clusters.of_row.astype(np.intp) + 1
        return np.bincount(slots, values, len(self.clusters.group) + 1)[1:].astype(np.float64)
