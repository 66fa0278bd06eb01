"""Findings that stop a report's verdicts from being misread."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from paritywatch.fairness.change.report import Change
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import Attribute, Comparison, Group
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted, number, percent, series

_ABOUT_AS_LARGE = 1.05


def on_model(
    overall: Group, attributes: Sequence[Attribute], judgment: Judgment, change: Change | None
) -> Iterator[Finding]:
    """Yield the findings about the model's output and about the verdicts on it."""
    spec = judgment.spec
    yield from _one_baseline_decision(change, spec)
    yield from _on_scores(overall, spec)
    yield from _unfair_before_correction(attributes)
    for attribute, measured in zip(attributes, judgment.cases, strict=True):
        yield from _criteria_disagree(attribute)
        yield from _parity_follows_prevalence(attribute, spec)
        yield from _smaller_group_favored(measured, judgment)


def _one_baseline_decision(change: Change | None, spec: AuditSpec) -> Iterator[Finding]:
    if change and (selected := change.overall.rates.selection_rate.before) in (0, 1):
        threshold = spec.baseline_threshold
        rule = "`top`" if threshold is None else f"`baseline_threshold`, {threshold:g},"
        yield finding(
            "baseline_one_decision",
            f"The baseline decides {'every' if selected else 'no'} row positive, so the "
            f"change from it says little. Check that {rule} suits {spec.baseline_score!r}.",
        )


def _on_scores(overall: Group, spec: AuditSpec) -> Iterator[Finding]:
    scores = overall.scores
    if scores and scores.auc.value is not None and scores.brier.value is None:
        cause = "falls as the risk rises" if spec.lower_is_positive else "has values outside 0 to 1"
        yield finding(
            "scores_not_probabilities",
            f"Column {spec.score!r} {cause}, so there is no Brier score or calibration. Nothing "
            "else needs probabilities.",
        )


def _unfair_before_correction(attributes: Sequence[Attribute]) -> Iterator[Finding]:
    deciding = [c for attribute in attributes for c in attribute.comparisons if c.deciding]
    lost = [c for c in deciding if c.survives_correction is False]
    if lost:
        listed = series([f"{CRITERIA[c.criterion].words} for {c.group!r}" for c in lost])
        yield finding(
            "unfair_before_correction",
            f"Taken alone, {listed} would be unfair. Among "
            f"{counted(len(deciding), 'comparison')} that could be chance, so it does not make "
            "the report unfair. Look at it again on new data, with only that criterion in "
            "`criteria`.",
        )


def _criteria_disagree(attribute: Attribute) -> Iterator[Finding]:
    by_group: defaultdict[str, list[Comparison]] = defaultdict(list)
    for comparison in attribute.comparisons:
        if comparison.deciding:
            by_group[comparison.group].append(comparison)
    split = {g: cs for g, cs in by_group.items() if {True, False} <= set(map(_passes, cs))}
    sure = [g for g, cs in split.items() if {"fair", "unfair"} <= {c.verdict for c in cs}]
    if not split:
        return
    group, *others = sure or split

    def words(verdict: str, within_band: bool) -> str:
        fitting = (c for c in split[group] if _passes(c) is within_band)
        kept = [c for c in fitting if c.verdict == verdict or not sure]
        return series([CRITERIA[c.criterion].words for c in kept])

    passed, failed = words("fair", True), words("unfair", False)
    state = f"fair by {passed} but unfair by {failed}"
    if not sure:
        state = f"in the band on {passed} but outside it on {failed}, though that is not settled"
    also = f" They disagree for {series([repr(name) for name in others])} too." if others else ""
    yield finding(
        "criteria_disagree",
        f"For {group!r} ({attribute.name}), the model is {state}.{also} One criterion "
        "cannot stand in for another: choose by the harm that each kind of error does, and not by "
        "the result.",
        minor=not sure,
    )


def _passes(comparison: Comparison) -> bool | None:
    """Tell whether the value is in the band, or outside it by a negligible difference."""
    return comparison.verdict == "fair" or comparison.within_band


def _parity_follows_prevalence(attribute: Attribute, spec: AuditSpec) -> Iterator[Finding]:
    prevalences = {
        (group.name, name): rates.prevalence.value
        for group in attribute.groups
        for name, rates in [(None, group.rates), *((c.name, c.rates) for c in group.classes)]
    }
    parities = (c for c in attribute.comparisons if c.criterion == "statistical_parity")
    matches = []
    for parity in parities:
        own = prevalences[parity.group, parity.class_name]
        other = prevalences[parity.reference or "", parity.class_name]
        if (
            _passes(parity) is not False
            or parity.strata
            or not (own and other and parity.ratio.value)
        ):
            continue
        if _follows(parity.ratio.value, own / other, spec.band):
            subject = "" if parity.class_name is None else f" as {parity.class_name!r}"
            matches.append(
                f"{parity.group!r} is selected{subject} {number(parity.ratio.value)} times as "
                f"often as {parity.reference!r} and has {number(own / other)} times its "
                f"prevalence ({percent(own)} against {percent(other)})"
            )
    if matches:
        yield finding(
            "parity_gap_matches_prevalence",
            f"In {attribute.name}, {series(matches)}. A perfect model would show about as "
            "large a gap or a larger one, so it does not by itself show a fault in the model. The "
            "labels may still be biased.",
        )


def _follows(ratio: float, prevalence_ratio: float, band: Sequence[float]) -> bool:
    """Tell whether a perfect model would leave the band on the same side, and about as far.

    Errors that are alike in both groups can only shrink a gap in prevalence.
    """
    if band[0] <= prevalence_ratio <= band[1]:
        return False
    gap, given = math.log(ratio), math.log(prevalence_ratio)
    return gap * given > 0 and abs(gap) <= abs(given) + math.log(_ABOUT_AS_LARGE)


def _smaller_group_favored(measured: Measurements, judgment: Judgment) -> Iterator[Finding]:
    outside = [
        (gap, sides)
        for gap in judgment.deciding_gaps
        if gap.measured is measured and gap.within_band is False and (sides := gap.behind_and_ahead)
    ]
    # Without an effect, to be selected may be no gain, so it counts only if no error rate does.
    errors = [each for each in outside if judgment.spec.effect or RATES[each[0].rate].better]
    sure = [(gap, sides) for gap, sides in errors or outside if gap.sure_distance > 0]
    # A group that is selected less is missed more often, but falsely flagged less often.
    offset = {sides[::-1] for _, sides in sure} if errors else set()
    rows, names = measured.rows, measured.grouping.groups.names
    favoring = [(g, s) for g, s in sure if rows[s[1]] < rows[s[0]] and s not in offset]
    if favoring:
        gap, (behind, ahead) = max(favoring, key=lambda each: each[0].sure_distance)
        direction = judgment.spec.favorable(gap.rate)
        yield finding(
            "smaller_group_favored",
            f"In {measured.grouping.name}, the smaller group is not the one behind: "
            f"{names[ahead]!r} ({counted(rows[ahead], 'row')}) has a {direction} "
            f"{rate_words(gap.rate, gap.class_name)} than {names[behind]!r} "
            f"({counted(rows[behind], 'row')}). A mitigation that favors the minority may widen "
            "that gap.",
        )
