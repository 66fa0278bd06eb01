"""This module chooses what a committee's two pages say of a mitigation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from paritywatch.fairness.explain.plain_words import measure_name, named, plain_warnings, short
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Attribute, Comparison, Report, Verdict
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.inputs.roles import CROSS
from paritywatch.rendering.committee import AuditBrief, PlotRow
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.format import number, series

if TYPE_CHECKING:
    from paritywatch.mitigation.effects import GroupImpact
    from paritywatch.mitigation.report import Candidate, MitigationReport

_GROUPS, _PLOTTED = 6, 3
_FLAGS = {
    "partial": "The change narrows the gap, but does not close it.",
    "leveling_down": "The change narrows the gap by serving people worse.",
    "overshoot": "The change turns the gap around, so that another group is behind.",
    "other_criteria_worse": (
        "The change makes the model less fair on another measure or for other groups, which the "
        "full report names."
    ),
    "seed_dependent": "Whether the gap is closed depends on how the data were split for the test.",
    "near_chance": "The changed decisions are little better than chance.",
    "unstable": "The final thresholds differ from those that were tested, so check them anew.",
}


@dataclass(frozen=True)
class MitigationBrief:
    """These are the parts of a mitigation's form for a committee."""

    report: "MitigationReport"

    @cached_property
    def today(self) -> AuditBrief:
        """This describes the model as it is."""
        return AuditBrief(self.report.candidates[0].audit)

    @cached_property
    def proposal(self) -> "Candidate | None":
        """This is the recommended policy, or else a provisional one, or None."""
        name = self.report.provisional.name if self.report.provisional else self.report.recommended
        return next((each for each in self.report.candidates[1:] if each.name == name), None)

    @property
    def attribute(self) -> str:
        """This names the columns whose groups get thresholds."""
        return CROSS.join(self.report.columns)

    @property
    def measures(self) -> str:
        """This names the rates that the mitigation aims to equalize."""
        return series(list(map(measure_name, CRITERIA[self.report.criterion].rates)))

    @property
    def rows(self) -> str:
        """This names what a count of decisions counts, which is rows whatever the spec's `unit`."""
        overall, people = self.today.report.overall, self.today.people
        return people if overall.rows == overall.subjects else f"records of {people}"

    def heading(self) -> str:
        """Say in a few words whether there is a change to approve."""
        if self.report.provisional:
            return "No change is proven to help"
        return (
            "A change of thresholds is recommended" if self.proposal else "No change is recommended"
        )

    def conclusion(self) -> str:
        """Say what the tests on held-out people showed."""
        gap = f"in {self.measures} by {short(self.attribute)}"
        if self.report.provisional:
            return (
                f"There is probably a gap {gap}, and the change below probably narrows it, but "
                f"these {self.today.people} are too few to prove that. If it is adopted, it must "
                "be checked again on new data."
            )
        if self.proposal:
            verdicts = set(map(_verdict, self._comparisons(self.proposal.audit)))
            left = "These data cannot show that every group is then within the standard."
            if "unfair" in verdicts:
                left = "A gap remains that is surely larger than is accepted."
            elif verdicts == {"fair"}:
                left = "On that measure, every group is then surely within the standard."
            return (
                f"On {self.today.people} who were not used to choose it, the change below surely "
                f"narrowed the gap {gap}. {left}"
            )
        verdicts = set(map(_verdict, self._comparisons(self.today.report)))
        if verdicts == {"fair"}:
            return f"The model already meets the standard {gap}."
        if "unfair" not in verdicts:
            return (
                f"These data cannot show whether the model meets the standard {gap}, nor that a "
                "change would help. That is no proof that the model is fair."
            )
        return (
            f"The model does not meet the standard {gap}, and no change of thresholds was shown to "
            "help without doing other harm. The gap remains if the model is used as it is."
        )

    def other_gaps(self) -> str:
        """Say where the model would fail the standard in a way that was not aimed at."""
        from paritywatch.mitigation.other_gaps import (
            other_gaps,
        )  # An audit's page does not need it.

        today = self.today.report
        remaining, new = other_gaps(
            today,
            self.proposal.audit if self.proposal else today,
            self.report.criterion,
            self.attribute,
            lambda c, attribute: f"{measure_name(c.rate)} by {short(attribute)}",
        )
        sentences = []
        if new:
            sentences.append(
                f"With the change, the model does not meet the standard in {series(new)}, where it "
                "is not shown to fail today."
            )
        if remaining:
            model = "Even with the change, the model" if self.proposal else "The model"
            sentences.append(f"{model} does not meet the standard in {series(remaining)}.")
        return " ".join(sentences)

    def impacts(self) -> "list[GroupImpact]":
        """Return the groups whose decisions would change the most."""
        impacts = self.proposal.impact or [] if self.proposal else []
        return sorted(impacts, key=lambda each: -abs(each.positive_decisions))[:_GROUPS]

    def threshold(self, group: str) -> float | None:
        """Return the score from which the proposal selects a group."""
        if self.proposal is None:
            return None
        policy = self.proposal.policy
        own = {CROSS.join(each.values): each.threshold for each in policy.groups}
        return own.get(group, policy.fallback_threshold)

    def costs(self) -> Iterator[str]:
        """Yield what the proposal costs: decisions, cases that are lost, and net benefit."""
        if self.proposal is None:
            return
        words, change = self.today, self.proposal.change.overall
        gained, lost = change.newly_selected, change.newly_rejected
        decision = words.fill("{decision}")
        yield (
            f"{gained:,} {self.rows} who are not {decision} today would be, and {lost:,} who are "
            f"{decision} today would not be."
        )
        rates = change.rates
        for rate in ("true_positive_rate", "precision"):
            step = getattr(rates, rate)
            if step.before is not None and step.after is not None:
                yield words.frequency(
                    rate, [(step.after, " with the change"), (step.before, " today")]
                )
        benefit = self.proposal.net_benefit_change
        if benefit and benefit.value is not None:
            low, high = ends(benefit)
            least, most = (number(abs(end), digits=1) for end in sorted([low, high], key=abs))
            way = f"{'rises' if low > 0 else 'falls'} by between {least} and {most}"
            if low <= 0 <= high:
                down, up = (number(abs(end), digits=1) for end in (low, high))
                way = f"may fall by up to {down} or rise by up to {up}"
            yield (
                f"If one missed case is as bad as {self.report.miss_cost:,g} false alarms, the net "
                f"benefit {way} true cases for every 1,000 {words.unit}."
            )
        if budget := self.proposal.budget:
            yield (
                f"It uses {budget.used:,} of the {budget.limit:,} places in the budget. Among as "
                f"many new {self.rows}, expect {budget.low:,} to {budget.high:,}."
            )

    def warnings(self) -> list[str]:
        """Return the proposal's flags, the warnings that hold today, and those that it adds."""
        today = plain_warnings([*self.report.findings, *self.today.report.findings])
        if not self.proposal:
            return today
        known = {each.code for each in self.today.report.findings if each.severity == "warning"}
        added = plain_warnings(f for f in self.proposal.audit.findings if f.code not in known)
        flags = [_FLAGS[flag.code] for flag in self.proposal.flags]
        return [*flags, *today, *(f"With the change: {warning}" for warning in added)]

    def plotted(self) -> list[PlotRow]:
        """Return today's gaps, proven ones first, each followed by that under the proposal."""
        today = sorted(self._comparisons(self.today.report), key=lambda c: _verdict(c) != "unfair")
        after = self._comparisons(self.proposal.audit) if self.proposal else []
        rows = []
        for first in today[:_PLOTTED]:
            second = [each for each in after if each.group == first.group]
            for each, when in zip([first, *second], ("today", "with the change"), strict=False):
                note = f"{when}, against {named(each.reference or '')}"
                judged, band = getattr(each, each.judged_on), FairnessBand.used_by(each)
                rate = measure_name(each.rate)
                rows.append(PlotRow(short(each.group), note, rate, judged, _verdict(each), band))
        return rows

    def not_plotted(self) -> str | None:
        """Say how many groups the plot has no room for."""
        rest = len(self._comparisons(self.today.report)) - _PLOTTED
        return f"The full report has {rest:,} more." if rest > 0 else None

    def _comparisons(self, audit: Report) -> list[Comparison]:
        """Return an audit's comparisons on the criterion, those of the largest groups first."""
        attribute: Attribute = next(a for a in audit.attributes if a.name == self.attribute)
        rows = {group.name: group.rows for group in attribute.groups}
        own = (c for c in attribute.comparisons if c.criterion == self.report.criterion)
        return sorted((c for c in own if rows[c.group]), key=lambda c: -rows[c.group])


def _verdict(comparison: Comparison) -> Verdict:
    """Call a gap unfair only if the audit's verdict does, allowing for the number of groups."""
    unproven = comparison.verdict == "unfair" and not comparison.survives_correction
    return "inconclusive" if unproven else comparison.verdict
