"""Why a component has its verdict, in words."""

import math

from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.means import GroupMeans
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import PowerAnalysis
from paritywatch.fairness.verdicts.band import judge
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.reporting.format import confidence_level, number, percent
from paritywatch.stats.power import POWER

_POSITIONS = {"fair": "lies inside", "unfair": "lies wholly outside", "inconclusive": "straddles"}
_BY_DIFFERENCE = "`negligible` would let their difference settle it"


def rate_words(rate: RateName, class_name: str | None) -> str:
    """Name a rate for a sentence."""
    return RATES[rate].words + ("" if class_name is None else f" for class {class_name!r}")


def explain(gap: Gap, power: PowerAnalysis | None) -> str:
    """Say why a gap has its verdict. An inconclusive one comes with its power analysis."""
    if gap.verdict == "undefined":
        return _why_undefined(gap)
    words, band, (value, low, high) = rate_words(gap.rate, gap.class_name), gap.band, gap.judged
    if gap.negligible and gap.verdict != judge(low, high, band.edges):
        return _against_negligible(gap, words, power)
    if math.isnan(value):
        return (
            f"The {words} is 0 in both groups, so there is no ratio, and no number of subjects "
            f"would give one while that holds. {_BY_DIFFERENCE.capitalize()}."
        )
    least, most = (f"{edge:g}" if band.unit == 1 else band.write(edge) for edge in band.edges)
    if math.isinf(value):
        opening = f"The {words} is 0 in {gap.names[1]!r}, so the ratio has no finite value."
    else:
        adjusted = "adjusted " if gap.spec.strata else ""
        opening = f"The {adjusted}{band.judged_on} for the {words} is {band.write(value)}."
    reason = (
        f"{opening} Its {confidence_level(gap.spec.confidence)} interval, {band.write(low)} to "
        f"{band.write(high)}, {_POSITIONS[gap.verdict]} the band {least} to {most}."
    )
    if power is None:
        return reason
    if low <= band.parity <= high:
        differ = "The groups may not differ at all."
    else:
        differ = "The groups do differ, but perhaps not by enough to matter."
    return f"{reason} {differ} {describe_power(gap, power)}"


def describe_power(gap: Gap, power: PowerAnalysis) -> str:
    """Say in one sentence what the sample could have detected, and what size would settle it."""
    if math.isnan(gap.judged[0]):
        return f"Two rates of 0 have no ratio, but {_BY_DIFFERENCE}."
    kind = gap.band.judged_on
    limits = [
        f"{limit:,.12g} or {side}"
        for limit, side in [(power.detectable_below, "less"), (power.detectable_above, "more")]
        if limit is not None
    ]
    detected = f"could have detected a {kind} of {', or '.join(limits)}"
    if not limits:
        detected = f"is too small to detect any {kind} reliably"
    planned = f"a true ratio of {power.planned_ratio:g}"
    if kind == "difference" and gap.is_of_means:
        planned = (
            f"a true difference of {gap.band.write((power.planned_ratio - 1) * gap.band.unit)}"
        )
    if power.subjects_each is None:
        size = f"no practical number of subjects would settle {planned}"
    elif power.subjects_each == 0:
        size = f"would usually settle {planned}, so the {kind} may lie near the edge of the band"
    else:
        size = (
            f"{power.subjects_each:,} subjects in each group would give an {percent(POWER)} chance "
            f"of settling {planned}"
        )
    return f"The sample of {gap.names[0]!r} and {gap.names[1]!r} {detected}, and {size}."


def _against_negligible(gap: Gap, words: str, power: PowerAnalysis | None) -> str:
    edges = -gap.negligible, gap.negligible
    value, low, high = (number(each, edges, digits=3) for each in gap.estimates.difference)
    figures = (
        f"The difference in the {words} is {value}, with a "
        f"{confidence_level(gap.spec.confidence)} interval of {low} to {high}."
    )
    if power is None:
        return f"{figures} That is surely within the negligible difference of {gap.negligible:g}."
    return (
        f"{figures} The ratio is surely outside the band, but the difference may be within the "
        f"negligible {gap.negligible:g}. {describe_power(gap, power)}"
    )


def _why_undefined(gap: Gap) -> str:
    words, rate, rows = rate_words(gap.rate, gap.class_name), RATES[gap.rate], gap.view.rows
    unknown = rows.unknown(rate.formula)
    if isinstance(gap.view, GroupMeans):
        values = gap.view.mean(gap.rate).value
    else:
        values = rate.formula(gap.view.counts)
    for side, name in zip((gap.group, gap.other), gap.names, strict=True):
        lack = None
        if not gap.measured.rows[side]:
            lack = "rows"
        elif unknown[side] and rows.only_label is None:
            rejected = Counts(*rows.unknown_cells[:, side]).tn
            lack = f"label for any {'negative' if rejected else 'positive'} decision"
            if gap.spec.baseline_score is not None:
                lack = "label for one kind of decision, the model's or the baseline's"
        elif math.isnan(values[side]):
            lack = rate.needs
        elif unknown[side]:
            lack = "labels of both classes for each decision"
        if lack:
            return f"Group {name!r} has no {lack}, so its {words} is undefined."
    if not gap.band.edges[1]:
        return f"Every outcome is the same, so there is no scale on which to judge the {words}."
    where = "range of scores" if rate.at_equal_score else "stratum"
    return (
        f"No {where} has the rows of both {gap.names[0]!r} and {gap.names[1]!r} that the {words} "
        "needs, so they cannot be compared."
    )
