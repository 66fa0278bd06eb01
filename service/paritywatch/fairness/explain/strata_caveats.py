"""What an adjustment for strata can hide."""

from collections.abc import Iterator, Mapping

from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.fairness.explain.wording import figures, labeled
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.fairness.verdicts.strata import StrataBreakdown
from paritywatch.inputs.roles import CROSS
from paritywatch.reporting.findings import NOTABLE_SHARE
from paritywatch.reporting.format import percent
from paritywatch.stats.multiplicity import bonferroni

Breakdowns = Mapping[Measurements, StrataBreakdown]
_MOSTLY_UNMATCHED = 0.2
"""Rows that have nobody to be compared with are a warning from this share of a group's rows."""


def on_strata(judgment: Judgment, breakdowns: Breakdowns) -> Iterator[Caveat]:
    """Yield the caveats about the deciding comparisons within strata."""
    if not breakdowns or not judgment.deciding_gaps:
        return
    columns = repr(CROSS.join(judgment.spec.strata))
    yield from _changed_answer(judgment, breakdowns, columns)
    yield from _heterogeneity(judgment, breakdowns, columns)
    yield from _unmatched(judgment, breakdowns, columns)


def _changed_answer(judgment: Judgment, breakdowns: Breakdowns, columns: str) -> Iterator[Caveat]:
    explained = [
        (unadjusted, gap)
        for gap in judgment.deciding_gaps
        if judgment.survives(unadjusted := breakdowns[gap.measured].gaps(gap).unadjusted)
        and not judgment.survives(gap)
    ]
    if explained:
        unadjusted, gap = max(explained, key=lambda pair: pair[0].sure_distance)
        yield Caveat(
            "strata_change_the_answer",
            f"without adjusting for {columns}, {_subject(gap)} would be "
            f"{_value(unadjusted)} and unfair",
            f"Within the strata, {figures(gap)}. The adjustment is right only if {columns} is a "
            "legitimate reason for a different decision, and is not itself a result of bias.",
        )


def _heterogeneity(judgment: Judgment, breakdowns: Breakdowns, columns: str) -> Iterator[Caveat]:
    """Strata can have opposite gaps that cancel, or one stratum a gap that the rest dilute."""
    spec, gaps = judgment.spec, judgment.deciding_gaps
    alpha = 1 - bonferroni((1 - spec.confidence) / 2, len(gaps))
    found = []
    for gap in gaps:
        _, within, p = breakdowns[gap.measured].gaps(gap)
        outside = [s for s, own in within.items() if own.within_band is False]
        if outside:
            widest = max(outside, key=lambda stratum: within[stratum].sure_distance)
            level = bonferroni(alpha, len(within))
            hidden = within[widest].unfair_at(level) and not judgment.survives(gap)
            if hidden or (p is not None and p < alpha):
                found.append((within[widest], widest, gap))
    if found:
        own, stratum, gap = max(found, key=lambda each: each[0].sure_distance)
        name = breakdowns[gap.measured].names[stratum]
        low, high = map(gap.band.write, own.judged[1:])
        yield Caveat(
            "strata_differ",
            f"the strata differ: where {columns} is {name!r}, {_subject(gap)} is "
            f"{_value(own)} ({low} to {high})",
            f"The adjusted {gap.band.judged_on} of {_value(gap)} is an average that does not hold "
            "in every stratum. Each comparison's `strata` lists their own.",
        )


def _unmatched(judgment: Judgment, breakdowns: Breakdowns, columns: str) -> Iterator[Caveat]:
    def share(gap: Gap) -> float:
        return breakdowns[gap.measured].unmatched_rows(gap) / gap.measured.rows[gap.group]

    gap = max(judgment.deciding_gaps, key=share)
    if share(gap) >= NOTABLE_SHARE:
        yield Caveat(
            "strata_unmatched",
            f"{percent(share(gap))} of the rows of {labeled(gap, gap.group)} are in strata that "
            f"lack {gap.names[1]!r}, and are compared with nobody",
            f"The verdict says nothing about them. Coarser strata than {columns}, or `bins`, would "
            "bring them in.",
            minor=share(gap) < _MOSTLY_UNMATCHED,
        )


def _subject(gap: Gap) -> str:
    words = rate_words(gap.rate, gap.class_name)
    return f"the {words} {gap.band.judged_on} of {gap.names[0]!r} to {gap.names[1]!r}"


def _value(gap: Gap) -> str:
    return gap.band.write(gap.judged[0])
