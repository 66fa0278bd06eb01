"""Every rate of one grouping's groups, for each class that counts as positive in turn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import CELLS, Counts, cells_of
from paritywatch.fairness.metrics.rate_intervals import estimate_rates
from paritywatch.fairness.metrics.rates import RATES, UNLABELED, RateName
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.values import spelling
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.contrasts import Contrast, contrast, contrast_each
from paritywatch.stats.proportions import ContingencyTable


@dataclass(frozen=True)
class OneVsRestRates:
    """The groups' counts and rates, with one class against the rest."""

    counts: Counts
    names: list[RateName]
    rates: Contrast
    """It has a row for each of `names`."""
    unlabeled: Contrast
    """The share of rows without a label."""

    @classmethod
    def of(cls, table: ContingencyTable, names: list[RateName], reference: int) -> Self:
        """Estimate the named rates, and compare each group with the reference."""
        *rates, unlabeled = estimate_rates([*(RATES[n].formula for n in names), UNLABELED], table)
        return cls(
            Counts(*table.rows),
            names,
            contrast_each(rates, reference),
            contrast(unlabeled, reference),
        )


@dataclass(frozen=True)
class Measurements:
    """All that an audit measures in the groups of one sensitive attribute."""

    grouping: Grouping
    rows: list[int]
    subjects: list[int]
    shared_subjects: int
    """How many subjects are in more than one group."""
    whole: OneVsRestRates
    """In a multi-class audit, this has accuracy alone."""
    classes: dict[str, OneVsRestRates]

    @classmethod
    def of(cls, inputs: AuditInputs, grouping: Grouping, clusters: Clusters | None) -> Self:
        """Count and estimate. Without `clusters`, the rows are independent."""
        groups, size = grouping.groups.codes, len(grouping.groups.names)

        def view(cells: Codes, names: Iterable[RateName]) -> OneVsRestRates:
            table = ContingencyTable.of(cells, groups, (CELLS, size), inputs.weights, clusters)
            return OneVsRestRates.of(table, list(names), grouping.reference or 0)

        if inputs.spec.classes:
            whole = view(_right_or_wrong(inputs), ["accuracy"])
        else:
            whole = view(cells_of(inputs.labels, inputs.decisions), RATES)
        classes = {name: view(cells, RATES) for name, cells in _each_class(inputs)}
        rows = np.sum(whole.counts, axis=0).astype(int).tolist()
        if clusters is None:
            return cls(grouping, rows, rows, 0, whole, classes)
        shared = int(np.sum(np.bincount(clusters.subject) > 1)) if clusters.shared else 0
        return cls(grouping, rows, clusters.sizes.tolist(), shared, whole, classes)

    def views(self, rate: RateName) -> dict[str | None, OneVsRestRates]:
        """Return where a rate is compared: once under the key None, or else for each class."""
        return {None: self.whole} if rate in self.whole.names else dict(self.classes.items())


def _right_or_wrong(inputs: AuditInputs) -> Codes:
    """Treat every labeled row as a positive, which is found if it gets the right class."""
    if inputs.labels is None:
        return cells_of(None, np.zeros(len(inputs.decisions), bool))
    return cells_of(
        np.where(inputs.labels < 0, inputs.labels, 1), inputs.decisions == inputs.labels
    )


def _each_class(inputs: AuditInputs) -> Iterator[tuple[str, Codes]]:
    known = inputs.labels
    for code, name in enumerate(inputs.spec.classes or ()):
        labels = None if known is None else np.where(known < 0, known, known == code)
        yield spelling(name), cells_of(labels, inputs.decisions == code)
