"""This module chooses what a committee's two pages say of an audit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from paritywatch.errors import InputError
from paritywatch.fairness.explain.plain_words import PlainWords, measure_name, named, short
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Attribute, Comparison, Group, Report, Verdict
from paritywatch.fairness.subgroups.wording import headline
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.rendering.filters import is_measured
from paritywatch.rendering.forest import ForestAxis
from paritywatch.rendering.scales import judged_scale, plain
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.format import HIDDEN, percent, series
from paritywatch.stats.power import POWER

_DISADVANTAGES, _UNSETTLED, _PLOTTED, _VALUES = 3, 3, 10, 3
_SEVERITY: dict[Verdict | None, int] = {"unfair": 3, "inconclusive": 2, "undefined": 1}
_OVERALL: tuple[RateName, ...] = ("true_positive_rate", "precision")


class PlotRow(NamedTuple):
    """This is one line of a committee's plot."""

    name: str
    note: str
    measure: str
    judged: Estimate
    verdict: Verdict
    band: FairnessBand


def check(audit: Report) -> None:
    """Refuse a report that does not say who is served worst, which would read as nobody."""
    if audit.worst_served is None:
        raise InputError(
            "This report is of version 0.1.0, and lacks what the form `committee` says. Run it "
            "again for that form."
        )


def forests(rows: Sequence[PlotRow]) -> Iterator[tuple[ForestAxis, list[PlotRow]]]:
    """Yield the rows that share each band, with an axis for them."""
    for band in dict.fromkeys(row.band for row in rows):
        own = [row for row in rows if row.band == band]
        scale = judged_scale(band.judged_on, [row.judged for row in own], band.edges)
        if band.judged_on == "difference":  # Its labels are long, and the plot is narrow.
            scale = scale.labeled((edge, plain(edge)) for edge in band.edges)
        yield ForestAxis(scale, band.edges, band.parity), own


@dataclass(frozen=True)
class AuditBrief(PlainWords):
    """These are the parts of an audit's form for a committee. A list that is cut says so."""

    def sample(self) -> str:
        """Say how many people the model was checked on."""
        overall, left_out = self.report.overall, self.report.rows.without_prediction
        if HIDDEN in (overall.rows, overall.subjects):
            return f"The number is hidden. {self.scope()}"
        size = f"{overall.subjects:,} {self.people}"
        if self.spec.subject is None:
            size = f"{overall.rows:,} records, each taken to be a different person"
        elif overall.rows > overall.subjects:
            size += f", in {overall.rows:,} records"
        notes = [f"{overall.unlabeled:,} have no known outcome"] * bool(
            self.spec.label and overall.unlabeled > 0
        )
        notes += [f"{left_out:,} more had no prediction"] * (left_out > 0)
        return f"{'; '.join([size, *notes])}. {self.scope()}"

    def scope(self) -> str:
        """Say which rows were chosen, and what was assumed of them."""
        spec, sentences = self.spec, []
        chosen = [
            f"{short(column)} is {' or '.join(named(str(value)) for value in values[:_VALUES])}"
            + " or another listed value" * (len(values) > _VALUES)
            for column, values in spec.where.items()
        ]
        if chosen:
            sentences.append(f"Only rows where {series(chosen)} were checked.")
        if spec.weight:
            sentences.append(f"Rates are weighted by {named(spec.weight)}.")
        if spec.unlabeled == "negative":
            sentences.append("Rows without a recorded outcome count as not having it.")
        return " ".join(sentences)

    def performance(self) -> str:
        """Say how well the model does for everyone together, since parity alone does not."""
        rates = self.report.overall.rates
        shown: Sequence[RateName] = _OVERALL if self.spec.label else ["selection_rate"]
        return " ".join(
            self.frequency(rate, [(value, f" ({measure_name(rate)})")])
            for rate in shown
            if (value := getattr(rates, rate).value) is not None
        )

    def disadvantages(self) -> Iterator[str]:
        """Yield the groups that are served worst, and then any subgroup that a search found."""
        ranked = self.report.worst_served or []
        yield from map(self.disadvantage, ranked[:_DISADVANTAGES])
        if rest := [named(each.group, each.attribute) for each in ranked[_DISADVANTAGES:]]:
            yield f"The full report has further gaps, which may be less sure, for {series(rest)}."
        if sentence := headline(self.report.subgroups or [], self.spec):
            yield sentence

    def unsettled(self) -> Iterator[str]:
        """Yield the largest groups without a verdict, each with what would give it one."""
        groups = sorted(
            self.groups("inconclusive", "undefined"), key=lambda each: -each[1].subjects
        )
        for attribute, group in groups[:_UNSETTLED]:
            size = "" if group.subjects == HIDDEN else f", with {group.subjects:,} {self.people}"
            yield f"{named(group.name, attribute.name)}{size}: {self._remedy(attribute, group)}"
        if rest := [named(group.name, a.name) for a, group in groups[_UNSETTLED:]]:
            yield f"Nor is there an answer for {series(rest)}."
        for attribute in self.report.attributes:
            if not attribute.comparisons:
                yield f"By {short(attribute.name)}, there is no second group to compare."

    @cached_property
    def plotted(self) -> list[PlotRow]:
        """These are the groups with the worst verdicts, each with the measure that gave it."""
        return [row for _, row in sorted(self._rows[:_PLOTTED])]

    def not_plotted(self) -> str | None:
        """Say how many groups the plot has no room for, and what their verdicts are."""
        verdicts = [row.verdict for _, row in self._rows[_PLOTTED:]]
        counts = {
            "outside the standard": verdicts.count("unfair"),
            "not settled": verdicts.count("inconclusive") + verdicts.count("undefined"),
            "within it": verdicts.count("fair"),
        }
        listed = [f"{count:,} {words}" for words, count in counts.items() if count]
        return f"The full report has more groups: {series(listed)}." if listed else None

    @cached_property
    def _rows(self) -> list[tuple[int, PlotRow]]:
        """List each group's row with its place in the report, the most important first."""
        ranked = []
        for place, (attribute, group) in enumerate(self.groups("fair", *filter(None, _SEVERITY))):
            worst = max(self._chosen(attribute, group), key=_severity)
            band, verdict = FairnessBand.used_by(worst), group.verdict or "undefined"
            note = f"{short(attribute.name)}, against {short(worst.reference or '')}"
            note += "; in its favor" if group.favored else ""
            measure = measure_name(worst.rate)
            measure += "" if worst.class_name is None else f" for {named(worst.class_name)}"
            judged = getattr(worst, worst.judged_on)
            row = PlotRow(short(group.name), note, measure, judged, verdict, band)
            rank = verdict != "unfair", not is_measured(judged), verdict == "fair", -group.subjects
            ranked.append((rank, place, row))
        return [(place, row) for _, place, row in sorted(ranked)]

    def _chosen(self, attribute: Attribute, group: Group) -> list[Comparison]:
        own = (each for each in attribute.comparisons if each.group == group.name)
        return [each for each in own if each.criterion in self.spec.criteria]

    def _remedy(self, attribute: Attribute, group: Group) -> str:
        unsettled = [each for each in self._chosen(attribute, group) if each.verdict != "fair"]
        if lacking := [each for each in unsettled if each.verdict == "undefined"]:
            return (
                f"its {measure_name(lacking[0].rate)} cannot be compared, since this group or the "
                "reference lacks the cases or the recorded outcomes that it needs."
            )
        plans = [each.power for each in unsettled if each.power]
        if not plans or any(each.verdict == "unfair" for each in unsettled):
            return "these data leave too much to chance. More data, or a new sample, is needed."
        sizes = [plan.subjects_each for plan in plans]
        if None in sizes:
            return "no practical amount of data would settle it, so it is a matter for judgment."
        if not (size := max(filter(None, sizes), default=0)):
            return "the gap may lie near the edge of the standard, where more data helps little."
        planned = plans[0].planned_ratio
        truth = "they are served alike" if planned == 1 else f"the true ratio is {planned:g}"
        return (
            f"about {size:,} {self.people} each in this group and in "
            f"{named(unsettled[0].reference or '')} would give an {percent(POWER)} chance of an "
            f"answer, if {truth}."
        )


def _severity(comparison: Comparison) -> tuple[bool, int, float]:
    value = getattr(comparison, comparison.judged_on).value
    distance = -1 if value is None else FairnessBand.used_by(comparison).distance(value)
    return bool(comparison.survives_correction), _SEVERITY.get(comparison.verdict, 0), distance
