"""What lies behind a comparison within strata: the unadjusted gap, and each stratum's own."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from paritywatch.arrays import Rows, cross_tabulate
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.report import StrataDetail, Stratum
from paritywatch.fairness.verdicts.comparisons import ratio_and_difference
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.inputs.groups import Groups

LISTED = 50
"""A comparison lists this many strata, which are those with most rows."""


class StrataGaps(NamedTuple):
    """One gap without adjustment, and in each of the listed strata that holds both groups."""

    unadjusted: Gap
    within: dict[int, Gap]
    heterogeneity_p: float | None


class StrataBreakdown:
    """The strata of one attribute's comparisons."""

    def __init__(self, measured: Measurements, strata: Groups, gaps: Iterable[Gap]) -> None:
        self.names, groups = strata.names, measured.grouping.groups
        self.rows = cross_tabulate(strata.codes, groups.codes, (len(self.names), len(groups.names)))
        largest = np.sort(np.argsort(-self.rows.sum(axis=1), kind="stable")[:LISTED]).tolist()
        within: dict[Gap, dict[int, Gap]] = {gap: {} for gap in gaps}
        # One stratum at a time, since each needs a copy of its rows.
        for stratum in largest:
            shared = [gap for gap in within if self.rows[stratum, [gap.group, gap.other]].all()]
            for gap, own in _restricted(shared, np.flatnonzero(strata.codes == stratum)):
                within[gap][stratum] = own
        self._gaps = {
            gap: StrataGaps(unadjusted, within[gap], _heterogeneity_p(list(within[gap].values())))
            for gap, unadjusted in _restricted(list(within), None)
        }

    def gaps(self, gap: Gap) -> StrataGaps:
        """Return one of the gaps without adjustment, and in each stratum."""
        return self._gaps[gap]

    def unmatched_rows(self, gap: Gap) -> int:
        """Count the group's rows in strata that lack the other group."""
        return int(self.rows[self.rows[:, gap.other] == 0, gap.group].sum())

    def describe(self, gap: Gap) -> StrataDetail:
        """Describe a gap's strata for the report."""
        unadjusted, within, p = self.gaps(gap)
        ratio, difference = ratio_and_difference(unadjusted)
        return StrataDetail(
            unadjusted_ratio=ratio,
            unadjusted_difference=difference,
            heterogeneity_p=p,
            unmatched_rows=self.unmatched_rows(gap),
            strata=[self._stratum(*each) for each in within.items()],
        )

    def _stratum(self, stratum: int, gap: Gap) -> Stratum:
        ratio, difference = ratio_and_difference(gap)
        return Stratum(
            name=self.names[stratum],
            rows=int(self.rows[stratum, gap.group]),
            reference_rows=int(self.rows[stratum, gap.other]),
            ratio=ratio,
            difference=difference,
        )


def _restricted(gaps: Sequence[Gap], rows: Rows | None) -> Iterator[tuple[Gap, Gap]]:
    """Yield each gap with its estimate in some of the rows or in all, unadjusted for strata."""
    view_of = cache(lambda view: view.without_strata(rows))
    for gap in gaps:
        yield gap, replace(gap, at=view_of(gap.view).compare(gap.rate, gap.group, gap.other))


def _heterogeneity_p(gaps: list[Gap]) -> float | None:
    """Test that the strata share one gap, by Cochran's Q on the logarithms of their ratios.

    Each stratum's standard error is its interval's margin toward the common value, which suits
    skewed intervals. A stratum with a rate of 0 has no logarithm, and is left out.
    """
    ends = np.array([[gap.band.from_parity(each) for each in gap.judged] for gap in gaps])
    defined = [gap.verdict != "undefined" and not math.isnan(gap.judged[0]) for gap in gaps]
    if sum(defined) < 2:
        return None
    value, low, high = ends[defined].T
    z = ndtri((1 + gaps[0].spec.confidence) / 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        weights = np.nan_to_num(1 / (high - low) ** 2)
        common = np.sum(weights * np.nan_to_num(value, posinf=0, neginf=0)) / weights.sum()
        margin = np.where(value < common, high - value, value - low)
        scores = z * (value - common) / margin
    usable = scores[np.isfinite(scores)]
    return float(chdtrc(len(usable) - 1, np.sum(usable**2))) if len(usable) > 1 else None
