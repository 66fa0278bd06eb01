"""Every rate of one grouping's groups, for each class that counts as positive in turn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.columns.values import Codes, spelling
from paritywatch.fairness.counts import Counts, cells_of
from paritywatch.fairness.grouping import Grouping
from paritywatch.fairness.observations import Observations
from paritywatch.fairness.rates import RATES, RateName
from paritywatch.fairness.sample import Clusters, Sample
from paritywatch.fairness.uncertainty import Contrast, contrast, measure

GROWTH = 2 ** np.arange(0, 10.1, 0.25)
"""Multiples of the sample at which intervals are projected. The first is the sample as it is."""


@dataclass(frozen=True)
class View:
    """The groups' counts and rates, with one class against the rest."""

    counts: Counts
    rates: dict[RateName, Contrast]
    """The ends of their intervals have the axes (growth, group)."""


@dataclass(frozen=True)
class Measurements:
    grouping: Grouping
    rows: list[int]
    subjects: list[int]
    whole: View
    """In a multi-class audit, this has accuracy alone."""
    classes: dict[str, View]

    @classmethod
    def of(cls, seen: Observations, grouping: Grouping, clusters: Clusters | None) -> Self:
        groups, size = grouping.groups.codes, len(grouping.groups.names)
        growth = GROWTH[: None if size > 1 else 1, None]

        def view(cells: Codes, names: Iterable[RateName]) -> View:
            sample = Sample.of(cells, groups, size, seen.weights, clusters)
            measures = ((name, measure(RATES[name].formula, sample, growth)) for name in names)
            reference = grouping.reference or 0
            return View(sample.rows, {n: contrast(m, clusters, reference) for n, m in measures})

        if seen.spec.classes:
            whole = view(_right_or_wrong(seen), ["accuracy"])
        else:
            whole = view(cells_of(seen.labels, seen.decisions), RATES)
        classes = {name: view(cells, RATES) for name, cells in _each_class(seen)}
        rows = np.sum(whole.counts, axis=0).astype(int).tolist()
        subjects = rows if clusters is None else clusters.sizes.tolist()
        return cls(grouping, rows, subjects, whole, classes)

    def views(self, rate: RateName) -> dict[str | None, View]:
        """Where a rate is compared: once, or else for each class."""
        return {None: self.whole} if rate in self.whole.rates else {**self.classes}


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
