"""Rows divided into parts that are compared: groups, periods, sources or a column's levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.diagnosis.features import Mask, Rows
from paritywatch.fairness.metrics.counts import Floats
from paritywatch.fairness.metrics.group_counts import Clusters
from paritywatch.inputs.values import Codes


def sums_by(codes: Codes, values: Floats | Codes | Mask, size: int = 0) -> Floats:
    """The sum of each code's values, for at least `size` codes. Those of -1 count nowhere."""
    return np.bincount(codes.astype(np.intp) + 1, values, size + 1)[1:].astype(np.float64)


@dataclass(frozen=True)
class Division:
    column: str
    names: tuple[str, ...]
    codes: Codes
    """Each row's position in `names`, or -1."""
    reference: int
    subjects: Codes
    """Each row's."""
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
        return cls(column, tuple(names), codes, reference, subjects, clusters, repeats)

    @classmethod
    def whole(cls, name: str, subjects: Codes) -> Self:
        return cls.of("", [name], np.zeros(len(subjects), np.int8), subjects)

    def take(self, rows: Rows) -> Self:
        return self.of(
            self.column, self.names, self.codes[rows], self.subjects[rows], self.reference
        )

    def describe(self, part: int) -> str:
        return f"{self.names[part]!r} in {self.column!r}"

    def others(self) -> Iterator[int]:
        """Every part but the reference."""
        return (part for part in range(len(self.names)) if part != self.reference)

    def telling(self) -> Iterator[int]:
        """The parts to set against the rest. Of two, one says it all."""
        return self.others() if len(self.names) == 2 else iter(range(len(self.names)))

    def membership(self, part: int) -> Codes:
        """1 for the part's rows, 0 for those of other parts and -1 for those of none."""
        return np.where(self.codes < 0, -1, self.codes == part).astype(np.int8)

    def by_cluster(self, values: Floats | Mask) -> Floats:
        """The sum of each cluster's values."""
        return sums_by(self.clusters.of_row, values, len(self.clusters.group))

    def rows_among(self, rows: Mask) -> Floats:
        """How many of those rows each part has."""
        return sums_by(self.codes, rows, len(self.names))

    def subjects_among(self, rows: Mask) -> Floats:
        """How many subjects each part has in those rows."""
        return self.clusters.total(np.sign(self.by_cluster(rows)))
