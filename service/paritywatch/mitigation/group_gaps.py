"""This module measures one set of decisions on a criterion, and says which groups surely differ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from paritywatch.arrays import Floats, Rows
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.measurements import Measurements, OneVsRestRates
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.references import large_enough
from paritywatch.mitigation.leveling_down import protected_rates
from paritywatch.stats.multiplicity import bonferroni


@dataclass(frozen=True)
class GroupGaps:
    """The gaps between each group and the reference in a criterion's rates, as an audit has them.

    Example:
        >>> gaps = GroupGaps.of(rows, 0, "equal_opportunity")
        >>> Constraint("equal_opportunity", gaps.reference, tied=gaps.tied)
    """

    measured: Measurements
    criterion: CriterionName
    spec: AuditSpec

    @classmethod
    def of(
        cls,
        rows: AuditInputs,
        attribute: int,
        criterion: CriterionName,
        labeling: Labeling | None = None,
    ) -> Self:
        """Measure the rows' decisions in the groups of `rows.groupings[attribute]`."""
        measured = Measurements.of(rows, rows.groupings[attribute], labeling or Labeling(rows))
        names = {*CRITERIA[criterion].rates, *protected_rates(criterion, rows.spec.effect)}
        needed = OneVsRestRates(replace(measured.whole.rows, scores=None), sorted(names))
        return cls(replace(measured, whole=needed), criterion, rows.spec)

    def within(self, rows: Rows) -> Self:
        """Measure only these rows. A group's size for `min_subjects` stays that in all rows."""
        some = self.measured.whole.without_strata(rows)
        return replace(self, measured=replace(self.measured, whole=some))

    @property
    def reference(self) -> int:
        """Return the code of the reference group."""
        return self.measured.grouping.reference or 0

    @property
    def names(self) -> tuple[str, ...]:
        """Return the groups' names, by code."""
        return self.measured.grouping.groups.names

    @cached_property
    def gaps(self) -> dict[tuple[str, RateName], Gap]:
        """Return the gaps by group name and rate, for the groups that reach `min_subjects`."""
        large = large_enough(self.measured, self.spec)
        band = FairnessBand.of(self.criterion, self.spec.band)
        return {
            (self.names[group], rate): Gap.of(
                self.measured, rate, None, (group, self.reference), band, self.spec
            )
            for rate in CRITERIA[self.criterion].rates
            for group in large
            if group != self.reference and self.reference in large
        }

    @cached_property
    def defined(self) -> list[Gap]:
        """Return the gaps that have a value."""
        return [gap for gap in self.gaps.values() if gap.within_band is not None]

    @property
    def negligible(self) -> float:
        """Return the difference in a rate that is too small to matter, which may be 0."""
        return max((gap.negligible for gap in self.defined), default=0)

    def differing_at(self, confidence: float) -> list[Gap]:
        """Return the gaps whose interval excludes parity, with Bonferroni's correction."""
        level = bonferroni(1 - confidence, len(self.defined))
        return [gap for gap in self.defined if gap.differs_at(level)]

    @cached_property
    def differing(self) -> set[int]:
        """Return the codes of the groups that are shown to differ from the reference."""
        return {gap.group for gap in self.differing_at(self.spec.confidence)}

    @property
    def tied(self) -> list[int]:
        """Return the groups that are not shown to differ, and so keep the reference's threshold.

        If no group is, the one that comes nearest is left out, so that a search has one to fit.
        """
        nearest = sorted(self.defined, key=lambda gap: gap.sure_distance)[-1:]
        free = self.differing or {gap.group for gap in nearest}
        return [group for group in range(len(self.names)) if group not in {self.reference, *free}]

    def rates(self, name: RateName) -> Floats:
        """Return each group's value of one of the criterion's rates, or of a protected one."""
        return self.measured.whole.statistic(name).at(self.spec.confidence).value


def is_tolerable(gap: Gap) -> bool | None:
    """Tell whether a gap's value is within the band or negligible, or return None without one."""
    negligible = gap.negligible and abs(gap.estimates.difference[0]) <= gap.negligible
    return True if negligible else gap.within_band
