"""A finished report's conclusions, in the words of readers who are not statisticians."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from paritywatch.fairness.context import Context
from paritywatch.fairness.explain.plain_findings import PLAIN_FINDINGS
from paritywatch.fairness.explain.wording import about
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import Attribute, Group, Report, Verdict, WorstServed
from paritywatch.fairness.spec import AuditSpec
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.format import confidence_level, number, quantity, series


class _Share(NamedTuple):
    """A rate as a natural frequency: of 100 people `among`, so many `hits`."""

    name: str
    among: str
    hits: str
    counted: str
    """This completes 'the number of people'."""


_WITH, _WITHOUT = " who were {outcome}", " who were not {outcome}"
_CHOSEN, _PASSED = " who were {decision}", " who were not {decision}"
_SHARES: dict[RateName, _Share] = {
    "selection_rate": _Share("selection rate", "", "were {decision}", "{decision}"),
    "accuracy": _Share("accuracy", "", "got the right decision", "with the right decision"),
    "true_positive_rate": _Share("sensitivity", _WITH, "were {decision}", "rightly {decision}"),
    "false_negative_rate": _Share("miss rate", _WITH, "were not {decision}", "missed"),
    "false_positive_rate": _Share(
        "false alarm rate", _WITHOUT, "were {decision}", "wrongly {decision}"
    ),
    "precision": _Share(
        "positive predictive value", _CHOSEN, "were {outcome}", "rightly {decision}"
    ),
    "false_discovery_rate": _Share(
        "false discovery rate", _CHOSEN, "were not {outcome}", "wrongly {decision}"
    ),
    "negative_predictive_value": _Share(
        "negative predictive value", _PASSED, "were not {outcome}", "rightly not {decision}"
    ),
    "false_omission_rate": _Share("false omission rate", _PASSED, "were {outcome}", "missed"),
    "outcome_at_equal_score": _Share(
        "outcome rate at equal score", " with the same scores", "were {outcome}", "{outcome}"
    ),
}
_LONGEST_NAME = 40
_LEAST_OF_BASE = 3
"""The base of a natural frequency grows until the larger of two rates is this many."""


def measure_name(rate: RateName) -> str:
    """Name a rate as a clinician or an analyst would."""
    return _SHARES[rate].name if rate in _SHARES else RATES[rate].words


def short(name: str) -> str:
    """Cut a long name in the middle, where two similar names are least likely to differ."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def named(group: str, attribute: str | None = None) -> str:
    """Quote a group's name, with its attribute if one is given."""
    return f"‘{short(group)}’" + (f" ({short(attribute)})" if attribute else "")


def plain_warnings(findings: Iterable[Finding]) -> list[str]:
    """Return each warning once, in plain words where there are any."""
    warnings = (each for each in findings if each.severity == "warning")
    return list(dict.fromkeys(PLAIN_FINDINGS.get(each.code, each.message) for each in warnings))


@dataclass(frozen=True)
class PlainWords:
    """This writes sentences from nothing but a report, so they reveal no more than it does."""

    report: Report

    @property
    def spec(self) -> AuditSpec:
        """This is the report's spec."""
        return self.report.provenance.spec

    @cached_property
    def context(self) -> Context:
        """This is the spec's context, or an empty one."""
        return self.spec.context or Context()

    @property
    def people(self) -> str:
        """This is the plural noun for the people who are decided on."""
        return self.context.people or "people"

    @property
    def unit(self) -> str:
        """This is what a rate counts, which is rows if a person can have several."""
        overall = self.report.overall
        alike = self.spec.subject is None or 0 < overall.rows == overall.subjects
        return self.people if alike or self.spec.unit == "subject" else f"records of {self.people}"

    def fill(self, phrase: str, class_name: str | None = None) -> str:
        """Put the words for the outcome and the decision into a phrase."""
        if class_name is not None:
            kind = named(class_name)
            return phrase.format(outcome=f"truly {kind}", decision=f"classed as {kind}")
        outcome = self.context.outcome or f"positive for {named(self.spec.label or '')}"
        return phrase.format(outcome=outcome, decision=self.context.decision or "selected")

    def groups(self, *verdicts: Verdict) -> Iterator[tuple[Attribute, Group]]:
        """Yield the groups that have one of these verdicts. An empty combination is no group."""
        for attribute in self.report.attributes:
            yield from (
                (attribute, g) for g in attribute.groups if g.verdict in verdicts and g.rows
            )

    def standard(self) -> str:
        """Say what the model was held to."""
        spec, (low, high) = self.spec, self.spec.band
        rates = (rate for name in spec.criteria for rate in CRITERIA[name].rates_in(spec.task))
        measures = series(list(dict.fromkeys(map(measure_name, rates))))
        other = "the best-served group" if spec.compare == "most_favored" else "a reference group"
        within = f", at the same {series(list(map(named, spec.strata)))}" if spec.strata else ""
        bands = {c.judged_on for a in self.report.attributes for c in a.comparisons if c.deciding}
        accepted = [f"a ratio from {low:g} to {high:g}"] * (bands != {"difference"})
        accepted += ["a difference within the shaded range of the plot"] * ("difference" in bands)
        accepted += [f"any difference of up to {spec.negligible:g}"] * (spec.negligible > 0)
        return (
            f"Each group was compared with {other}{within} in {measures}. The standard accepts "
            f"{', or '.join(accepted)}."
        )

    def conclusion(self) -> str:
        """State the verdict, with the groups that it rests on."""
        verdict = self.report.verdict
        worse = [each for each in self.report.worst_served or () if each.verdict == "unfair"]
        if verdict == "unfair":
            # A gap may be in a group's favor, so those who are behind are named where it is known.
            gaps = [(named(each.group, each.attribute), each.rate) for each in worse] or [
                (named(c.group, a.name), c.rate)
                for a in self.report.attributes
                for c in a.comparisons
                if c.survives_correction
            ]
            groups = series(list(dict.fromkeys(group for group, _ in gaps)))
            measures = series(list(dict.fromkeys(measure_name(rate) for _, rate in gaps)))
            return (
                f"The model does not meet the standard. A gap in {measures} is surely larger than "
                f"is accepted, {'to the disadvantage of' if worse else 'for'} {groups}."
            )
        opening = {
            "fair": "The model meets the standard on these measures.",
            "inconclusive": "These data cannot show whether the model meets the standard.",
            "undefined": "The model cannot be judged on these data.",
        }[verdict]
        met = [named(group.name, attribute.name) for attribute, group in self.groups("fair")]
        if verdict == "inconclusive" and met:
            opening += f" It does for {series(met)}."
        if worse:
            groups = series([named(each.group, each.attribute) for each in worse])
            opening += f" But a gap that the verdict leaves out is surely too large, for {groups}."
        if self.report.subgroups:
            opening += " A search also found subgroups that are surely served worse."
        return opening

    def frequency(
        self, rate: RateName, values: Iterable[tuple[float, str]], class_name: str | None = None
    ) -> str:
        """Give a rate's values, each with the words that follow it, as one sentence."""
        (first, where), *others = values = list(values)
        if rate not in _SHARES:
            write = quantity if RATES[rate].is_mean else number
            rest = "".join(f", against {write(value)}{words}" for value, words in others)
            return f"The {measure_name(rate)} was {write(first)}{where}{rest}."
        share, largest = _SHARES[rate], max(value for value, _ in values)
        base = 10 ** max(2, math.ceil(math.log10(_LEAST_OF_BASE / (largest or 1))))
        rest = "".join(f", against {_of(value, base)}{words}" for value, words in others)
        among, hits = (self.fill(each, class_name) for each in (share.among, share.hits))
        return f"Of {base:,} {self.unit}{among}, {_of(first, base)} {hits}{where}{rest}."

    def disadvantage(self, worst: WorstServed) -> str:
        """Say how a group is served worse, by how many people, and how sure that is."""
        own, other = worst.group_rate.value, worst.compared_rate.value
        group, ahead = named(worst.group, worst.attribute), named(worst.compared_with)
        sure = "The gap may be chance."
        if worst.verdict == "unfair":
            sure = "The gap is surely larger than is accepted."
        elif worst.certain:
            sure = "The gap is real, but may be small enough to accept."
        if own is None or other is None:
            measure = measure_name(worst.rate)
            return f"{group} is behind {ahead} in {measure}, whose figures are hidden. {sure}"
        values = [(own, f" in {group}"), (other, f" in {ahead}")]
        sentences = [self.frequency(worst.rate, values, worst.class_name)]
        if RATES[worst.rate].is_mean and RATES[worst.rate].selects_more:
            too_low = (own > other) == RATES[worst.rate].at_equal_score
            sentences.append(
                f"So by comparison the model {'understates' if too_low else 'overstates'} "
                f"{named(self.spec.label or '')} for this group."
            )
        if worst.rate in _SHARES and worst.shortfall.value is not None:
            counted = self.fill(_SHARES[worst.rate].counted, worst.class_name)
            size = self._size(worst.shortfall, "higher" if own > other else "lower")
            sentences.append(f"That makes the number of {self.people} {counted} {size}.")
        return " ".join([*sentences, sure])

    def assumption(self) -> str | None:
        """Say what 'served worse' assumes, if the spec does not say what a decision does."""
        if self.spec.effect or not self.report.worst_served or self.spec.classes:
            return None
        what = self.fill("being {decision}") if self.spec.makes_decisions else "a higher prediction"
        return (
            f"It was not stated whether {what} helps or harms a person. Here it counts as a "
            "benefit, and any error as a harm."
        )

    def summary(self) -> str:
        """Give the conclusion, the group that is served worst, and how many warnings there are."""
        worst = map(self.disadvantage, (self.report.worst_served or [])[:1])
        warnings = plain_warnings(self.report.findings)
        more = f" See {len(warnings) - 1} more among the findings." if len(warnings) > 1 else ""
        warning = f"Warning: {warnings[0]}{more}" if warnings else None
        return " ".join(filter(None, [self.conclusion(), warning, *worst, self.assumption()]))

    def _size(self, shortfall: Estimate, way: str) -> str:
        low, high = ends(shortfall)
        count = about(shortfall.value or 0)
        size = f"about {count:,} {way}" if count else f"{way} by less than one"
        if not math.isfinite(high - low):
            return size
        level = confidence_level(self.spec.confidence)
        return f"{size} ({level} range: {f'{about(low):,}' if low > 0 else '0'} to {about(high):,})"


def _of(share: float, base: int) -> str:
    """Write a share of a base as a whole number, unless that would read as none or all."""
    count = share * base
    return number(count, [0, base], digits=0) if round(count) in (0, base) else f"{round(count):,}"
