"""Every gap that an audit looks at, and which of them stand after the correction."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName, reported_criteria
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import PowerAnalysis, Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import FairnessBand, criterion_verdict, report_verdict
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.planning import analyze_power
from paritywatch.fairness.verdicts.references import large_enough, reference_for
from paritywatch.stats.multiplicity import bonferroni, holm


@dataclass(frozen=True)
class Case:
    """One criterion for one group. Criteria that share a rate share its gap."""

    criterion: CriterionName
    gaps: list[Gap]
    chosen: bool
    """Whether the criterion is among the spec's."""
    deciding: bool
    """Whether it is chosen, and its groups are large enough to decide the report's verdict."""

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict before the correction."""
        return criterion_verdict([gap.verdict for gap in self.gaps])


@dataclass(frozen=True)
class Judgment:
    """The cases of every attribute, with the correction for their number."""

    spec: AuditSpec
    cases: dict[Measurements, list[Case]]
    """Each attribute's cases, by criterion and then by group."""
    absent_groups: Sequence[str] = ()
    """Groups that the model serves and the rows lack. It cannot be called fair without them."""

    @classmethod
    def of(
        cls, attributes: Sequence[Measurements], spec: AuditSpec, absent_groups: Sequence[str] = ()
    ) -> Self:
        """Compare the groups of each attribute on every criterion that is reported."""
        return cls(
            spec, {measured: _cases(measured, spec) for measured in attributes}, absent_groups
        )

    def all_cases(self) -> Iterator[Case]:
        """Yield the cases of all attributes."""
        return (case for cases in self.cases.values() for case in cases)

    @cached_property
    def deciding_gaps(self) -> list[Gap]:
        """The distinct gaps that decide the verdict and have a value."""
        gaps = (gap for case in self.all_cases() if case.deciding for gap in case.gaps)
        return [gap for gap in dict.fromkeys(gaps) if gap.verdict != "undefined"]

    @cached_property
    def tests(self) -> float:
        """The size of the family of tests.

        The most favored group is chosen by the data, so any pair of groups might have been tested.
        """
        if self.spec.compare == "reference":
            return len(self.deciding_gaps)
        groups = {measured: len(large_enough(measured, self.spec)) for measured in self.cases}
        return sum(groups[gap.measured] / 2 for gap in self.deciding_gaps)

    @cached_property
    def corrected_confidence(self) -> float:
        """The confidence at which a gap must be unfair to make the report so."""
        candidates = [gap.unfair_at for gap in self.deciding_gaps if gap.verdict == "unfair"]
        return holm(candidates, 1 - self.spec.confidence, self.tests)

    @cached_property
    def power(self) -> dict[Gap, PowerAnalysis]:
        """The power analysis of each inconclusive gap."""
        gaps = dict.fromkeys(gap for case in self.all_cases() for gap in case.gaps)
        return analyze_power([gap for gap in gaps if gap.verdict == "inconclusive"])

    def hardest(self, gaps: Iterable[Gap]) -> Gap | None:
        """Return the inconclusive gap that needs the most subjects. Ties go to the first."""

        def size(gap: Gap) -> float:
            each = self.power[gap].subjects_each
            return math.inf if each is None else each

        return max((gap for gap in gaps if gap in self.power), key=size, default=None)

    def survives(self, gap: Gap) -> bool:
        """Tell whether a gap is unfair after the correction."""
        return gap.unfair_at(self.corrected_confidence)

    def is_sure(self, gap: Gap) -> bool:
        """Tell whether two groups differ at all, allowing for the number of tests."""
        level = bonferroni(1 - self.spec.confidence, self.tests)
        return self.survives(gap) or (gap.sure_distance > 0 and gap.differs_at(level))

    def corrected_verdict(self, case: Case) -> Verdict:
        """Return a case's verdict, which is `inconclusive` if it is unfair only by chance."""
        lost = case.verdict == "unfair" and not any(map(self.survives, case.gaps))
        return "inconclusive" if lost else case.verdict

    def group_verdicts(self, measured: Measurements) -> list[Verdict | None]:
        """Return each group's verdict on the chosen criteria, or None if it is the reference."""
        verdicts: list[set[Verdict]] = [set() for _ in measured.rows]
        for case in self.cases[measured]:
            if case.chosen:
                verdicts[case.gaps[0].group].add(self.corrected_verdict(case))
        return [report_verdict(own) if own else None for own in verdicts]

    def favored(self, measured: Measurements) -> set[int]:
        """Return the groups that are `unfair` only by gaps in their own favor."""
        ahead: set[int] = set()
        behind: set[int] = set()
        chosen = (gap for case in self.cases[measured] if case.chosen for gap in case.gaps)
        for gap in filter(self.survives, chosen):
            # Without an effect, to be selected may be a gain or a loss.
            has_direction = self.spec.effect or RATES[gap.rate].better
            is_ahead = has_direction and gap.behind_and_ahead == (gap.other, gap.group)
            (ahead if is_ahead else behind).add(gap.group)
        return ahead - behind

    def settled_share(self, measured: Measurements) -> float:
        """Return the share of an attribute's people whose group is `fair` or `unfair`.

        The reference is counted once any other group is settled against it.
        """
        verdicts = self.group_verdicts(measured)
        if not {"fair", "unfair"} & set(verdicts):
            return 0
        groups = zip(verdicts, measured.subjects, strict=True)
        settled = sum(count for verdict, count in groups if verdict in (None, "fair", "unfair"))
        return settled / sum(measured.subjects)

    @cached_property
    def verdict(self) -> Verdict:
        """The report's verdict. An attribute with nothing to decide it counts as undefined."""
        verdicts: set[Verdict] = set()
        for measured, cases in self.cases.items():
            own = {self.corrected_verdict(case) for case in cases if case.deciding}
            # With `min_subjects`, an intersection's cells may all be too small, and that is meant.
            waived = self.spec.min_subjects and len(measured.grouping.columns) > 1
            verdicts |= own if own or waived else {"undefined"}
        return report_verdict(verdicts | {"undefined"} if self.absent_groups else verdicts)

    def reference(self, measured: Measurements) -> int | None:
        """Return an attribute's reference: if it varies, that of the first chosen criterion."""
        chosen = (case.gaps[0].other for case in self.cases[measured] if case.chosen)
        return next(chosen, measured.grouping.reference)


def band_for(measured: Measurements, criterion: CriterionName, spec: AuditSpec) -> FairnessBand:
    """Return a criterion's band, which in a regression can depend on the outcome's spread."""
    if measured.means is None or (rate := CRITERIA[criterion].mean) is None:
        return FairnessBand.of(criterion, spec.band)
    return FairnessBand.of_mean(rate, spec.band, measured.means.quantities.spread)


def _cases(measured: Measurements, spec: AuditSpec) -> list[Case]:
    if len(measured.rows) < 2:
        return []
    large = set(large_enough(measured, spec))
    criteria = reported_criteria(
        spec.criteria, labeled=spec.label is not None, decisions=spec.makes_decisions
    )
    bands = {name: band_for(measured, name, spec) for name in criteria}

    @cache
    def reference(rate: RateName, class_name: str | None) -> int:
        return reference_for(measured, rate, class_name, spec)

    @cache
    def gap(rate: RateName, class_name: str | None, group: int, band: FairnessBand) -> Gap:
        return Gap.of(measured, rate, class_name, (group, reference(rate, class_name)), band, spec)

    def case(name: CriterionName, group: int) -> Case:
        gaps = [
            gap(rate, class_name, group, bands[name])
            for rate in CRITERIA[name].rates_in(spec.task)
            for class_name in measured.views(rate)
            if group != reference(rate, class_name)
        ]
        chosen = name in spec.criteria
        # An absent reference must leave the verdict undefined, and not excuse the comparison.
        others = all(each.other in large or not measured.rows[each.other] for each in gaps)
        return Case(name, gaps, chosen, chosen and group in large and others)

    # Group by group, since comparisons within strata share the work on each pair's rows.
    by_group = [[case(name, group) for name in criteria] for group in range(len(measured.rows))]
    for view in (measured.whole, *measured.classes.values()):
        view.forget_pair()
    return [each for cases in zip(*by_group, strict=True) for each in cases if each.gaps]
