"""Every rate of one attribute's groups, for each class that counts as positive in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Rows
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.adjustment import AdjustedPair, at_equal_score
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.grouped_rows import GroupedRows
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.means import GroupMeans
from paritywatch.fairness.metrics.pairs import ListsAt, PairAt, as_lists, pair_estimates
from paritywatch.fairness.metrics.rate_intervals import from_proportions, needed_proportions
from paritywatch.fairness.metrics.rates import RATES, UNLABELED, RateName
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.values import spelling
from paritywatch.stats.auc import auc
from paritywatch.stats.contrasts import Contrast, contrast, contrast_each
from paritywatch.stats.statistic import Statistic

_FROM_COUNTS = [name for name, rate in RATES.items() if not (rate.needs_scores or rate.is_mean)]


class OneVsRestRates:
    """The groups' counts and rates, with one class against the rest."""

    def __init__(self, rows: GroupedRows, names: Sequence[RateName] = _FROM_COUNTS) -> None:
        self.rows, self.names = rows, list(names)
        self._unadjusted: dict[int, ListsAt] = {}
        self._latest_pair: dict[tuple[int, int, bool], AdjustedPair] = {}

    @property
    def counts(self) -> Counts:
        """The unweighted rows in each cell."""
        return Counts(*self.rows.table.rows)

    @cached_property
    def statistics(self) -> dict[RateName, Statistic]:
        """Each of `names` in each group, with no adjustment for strata."""
        formulas = [RATES[name].formula for name in self.names]
        found = from_proportions(formulas, self.rows.proportions(needed_proportions(formulas)))
        if self.rows.unknown_cells.any():
            unknown = map(self.rows.unknown, formulas)
            found = list(map(Statistic.undefined_in, found, unknown))
        return dict(zip(self.names, map(Statistic.for_contrasts, found), strict=True))

    def statistic(self, rate: RateName) -> Statistic:
        """Return a rate that each group has on its own, which is all but that at equal score."""
        return self._auc if rate == "auc" else self.statistics[rate]

    def unlabeled(self, reference: int) -> Contrast:
        """Compare the groups' shares of rows without a label."""
        return contrast(self.rows.proportions([UNLABELED])[UNLABELED], reference)

    def without_strata(self, rows: Rows | None = None) -> "OneVsRestRates":
        """Return the same rates with no adjustment for strata, in all rows or in only some."""
        return OneVsRestRates(
            replace(self.rows if rows is None else self.rows.take(rows), strata=None), self.names
        )

    def compare(self, rate: RateName, group: int, other: int) -> PairAt:
        """Compare two groups on a rate, within the strata if there are any."""
        equal_score = RATES[rate].at_equal_score
        if equal_score or self.rows.strata is not None:
            adjusted = self._adjusted_pair(group, other, equal_score).contrast(rate)
            return partial(pair_estimates, as_lists(adjusted), 0, 1)
        if rate == "auc":
            return partial(pair_estimates, as_lists(contrast(self._auc, other)), group, other)
        if other not in self._unadjusted:
            every = contrast_each(list(self.statistics.values()), other)
            self._unadjusted[other] = as_lists(every)
        at, row = self._unadjusted[other], self.names.index(rate)
        return partial(pair_estimates, lambda confidence: at(confidence)[row], group, other)

    def forget_pair(self) -> None:
        """Free the copy of the rows that were last compared within strata."""
        self._latest_pair = {}

    def _adjusted_pair(self, group: int, other: int, equal_score: bool) -> AdjustedPair:
        """A pair holds copies of its rows, so only the latest is kept for its next rate."""
        if (key := (group, other, equal_score)) not in self._latest_pair:
            self.forget_pair()
            rows = self.rows.pair(group, other)
            strata = at_equal_score(rows) if equal_score or rows.strata is None else rows.strata
            self._latest_pair = {key: AdjustedPair(rows, strata)}
        return self._latest_pair[key]

    @cached_property
    def _auc(self) -> Statistic:
        ranking = self.rows.ranking().divided(self.rows.groups, self.rows.size)
        return auc(ranking).undefined_in(self.rows.unknown(RATES["auc"].formula))


View = OneVsRestRates | GroupMeans
"""Either compares two groups on the rates that it has."""


@dataclass(frozen=True, eq=False)
class Measurements:
    """All that an audit measures in the groups of one sensitive attribute."""

    grouping: Grouping
    rows: list[int]
    subjects: list[int]
    whole: OneVsRestRates
    """In a multi-class audit, this has accuracy alone. Without decisions, it has no rates."""
    classes: dict[str, OneVsRestRates]
    means: GroupMeans | None = None
    """A regression's measures, if it has outcomes."""

    @classmethod
    def of(cls, inputs: AuditInputs, grouping: Grouping, labeling: Labeling) -> Self:
        """Count each group's rows. Rates are estimated when they are first asked for."""
        groups, classes, quantities = grouping.groups, inputs.spec.classes, inputs.quantities
        rows = GroupedRows(
            groups=groups.codes,
            size=len(groups.names),
            cells=_right_or_wrong(inputs) if classes else cells_of(inputs.labels, inputs.decisions),
            scores=inputs.scores,
            weights=inputs.weights,
            subjects=inputs.repeated_subjects,
            strata=None if inputs.strata is None else inputs.strata.codes,
            correction=labeling.correction(groups),
            only_label=labeling.only_label,
            outcomes=quantities.outcomes if quantities else None,
            predictions=quantities.predictions if quantities else None,
        )
        rates = _FROM_COUNTS if inputs.spec.makes_decisions else []
        whole = OneVsRestRates(rows, ["accuracy"] if classes else rates)
        views = {n: OneVsRestRates(replace(rows, cells=c)) for n, c in _each_class(inputs)}
        sizes = rows.table.rows.sum(axis=0).astype(int).tolist()
        subjects = sizes if rows.clusters is None else rows.clusters.sizes.tolist()
        means = None if quantities is None else GroupMeans(rows, quantities)
        return cls(grouping, sizes, subjects, whole, views, means)

    @classmethod
    def of_everyone(cls, inputs: AuditInputs, labeling: Labeling) -> Self:
        """Count all rows as one group."""
        everyone = Groups(("all",), np.zeros(len(inputs.decisions), np.int8))
        return cls.of(inputs, Grouping((), everyone, 0), labeling)

    def views(self, rate: RateName) -> dict[str | None, View]:
        """Return where a rate is compared: once under the key None, or else for each class."""
        if self.means is not None and RATES[rate].is_mean:
            return {None: self.means}
        per_class = self.classes and rate not in self.whole.names
        return dict(self.classes.items()) if per_class else {None: self.whole}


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
