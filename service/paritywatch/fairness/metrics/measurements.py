"""Every rate of one grouping's groups, for each class that counts as positive in turn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.fairness.inputs import Observations
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.group_counts import Clusters, Sample
from paritywatch.fairness.metrics.rate_intervals import (
    Contrast,
    contrast,
    contrast_each,
    measure_each,
)
from paritywatch.fairness.metrics.rates import RATES, UNLABELED, RateName
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.values import Codes, spelling


@dataclass(frozen=True)
class View:
    """The groups' counts and rates, with one class against the rest."""

    counts: Counts
    names: list[RateName]
    rates: Contrast
    """With a row for each of `names`."""
    unlabeled: Contrast
    """The share of rows without a label."""

    @classmethod
    def of(cls, sample: Sample, names: list[RateName], reference: int) -> Self:
        *rates, unlabeled = measure_each([*(RATES[n].formula for n in names), UNLABELED], sample)
        return cls(
            sample.rows,
            names,
            contrast_each(rates, sample.clusters, reference),
            contrast(unlabeled, sample.clusters, reference),
        )


@dataclass(frozen=True)
class Measurements:
    grouping: Grouping
    rows: list[int]
    subjects: list[int]
    shared_subjects: int
    """How many subjects are in more than one group."""
    whole: View
    """In a multi-class audit, this has accuracy alone."""
    classes: dict[str, View]

    @classmethod
    def of(cls, seen: Observations, grouping: Grouping, clusters: Clusters | None) -> Self:
        groups, size = grouping.groups.codes, len(grouping.groups.names)

        def view(cells: Codes, names: Iterable[RateName]) -> View:
            sample = Sample.of(cells, groups, size, seen.weights, clusters)
            return View.of(sample, list(names), grouping.reference or 0)

        if seen.spec.classes:
            whole = view(_right_or_wrong(seen), ["accuracy"])
        else:
            whole = view(cells_of(seen.labels, seen.decisions), RATES)
        classes = {name: view(cells, RATES) for name, cells in _each_class(seen)}
        rows = np.sum(whole.counts, axis=0).astype(int).tolist()
        if clusters is None:
            return cls(grouping, rows, rows, 0, whole, classes)
        shared = int(np.sum(np.bincount(clusters.subject) > 1)) if clusters.shared else 0
        return cls(grouping, rows, clusters.sizes.tolist(), shared, whole, classes)

    def views(self, rate: RateName) -> dict[str | None, View]:
        """Where a rate is compared: once, or else for each class."""
        return {None: self.whole} if rate in self.whole.names else dict(self.classes.items())


def _right_or_wrong(seen: Observations) -> Codes:
    """Every labeled row as a positive, which the model found if it gave the right class."""
    if seen.labels is None:
        return cells_of(None, np.zeros(len(seen.decisions), bool))
    return cells_of(np.where(seen.labels < 0, seen.labels, 1), seen.decisions == seen.labels)


def _each_class(seen: Observations) -> Iterator[tuple[str, Codes]]:
    known = seen.labels
    for code, name in enumerate(seen.spec.classes or ()):
        labels = None if known is None else np.where(known < 0, known, known == code)
        yield spelling(name), cells_of(labels, seen.decisions == code)
