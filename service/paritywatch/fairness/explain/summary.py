"""A report in a few plain sentences: who is worse off, by how much, and how sure that is."""

from collections.abc import Iterable, Iterator, Sequence

from paritywatch.fairness.change.report import Change, ComparisonChange
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES, Proportion
from paritywatch.fairness.report import Attribute, Comparison, Group, Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.disparities import Disparity, IsSure, disparities
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.format import confidence_level, counted, number, percent, series

_HARMS = {
    "true_positive_rate": "missed more often",
    "false_positive_rate": "falsely flagged more often",
}


def summarize(
    verdict: Verdict,
    overall: Group,
    attributes: Sequence[Attribute],
    change: Change | None,
    findings: Sequence[Finding],
    spec: AuditSpec,
    is_sure: IsSure,
) -> str:
    """Write a report's summary."""
    if not overall.rows:
        return "Fairness cannot be judged: there are no rows."
    deciding = [c for attribute in attributes for c in attribute.comparisons if c.deciding]
    gaps = [gap for attribute in attributes for gap in disparities(attribute)]
    match verdict:
        case "unfair":
            sentences = _unfair(deciding, gaps, spec, is_sure)
        case "fair":
            sentences = _fair(deciding, gaps, spec)
        case "inconclusive":
            sentences = _inconclusive(attributes, gaps, spec, is_sure)
        case "undefined":
            sentences = ["Fairness cannot be judged.", next(_obstacles(attributes))]
    if change is not None:
        sentences += _since_baseline(change, spec)
    doubts = [finding.message for finding in findings if finding.code == "threshold_off_scale"]
    return " ".join([*doubts, *sentences, *_basis(overall, findings, spec)])


def _unfair(
    deciding: Sequence[Comparison], gaps: list[Disparity], spec: AuditSpec, is_sure: IsSure
) -> list[str]:
    failed = [comparison for comparison in deciding if comparison.survives_correction]
    sure = [g for g in gaps if g.comparison.survives_correction and g.component.verdict == "unfair"]
    worst = max(sure, key=lambda gap: (gap.is_about_errors, gap.sure_distance))
    sentences = [
        f"The model is unfair by {_criteria(failed)}.",
        _describe(worst, gaps, spec, is_sure),
    ]
    _, *others = dict.fromkeys((g.attribute.name, g.comparison.group) for g in [worst, *sure])
    if others:
        listed = series([f"{group!r} ({attribute})" for attribute, group in others])
        sentences.append(f"There are also unfair gaps for {listed}.")
    return sentences


def _fair(deciding: Sequence[Comparison], gaps: list[Disparity], spec: AuditSpec) -> list[str]:
    widest = max(gaps, key=lambda gap: gap.possible_distance)
    return [
        f"The model is fair by {_criteria(deciding)}: every interval lies inside the band.",
        f"The widest gap that the data allows is between {widest.comparison.group!r} and "
        f"{widest.attribute.reference!r} ({widest.attribute.name}): {_figures(widest, spec)}.",
    ]


def _inconclusive(
    attributes: Sequence[Attribute], gaps: list[Disparity], spec: AuditSpec, is_sure: IsSure
) -> list[str]:
    sentences = ["The data cannot settle whether the model is fair."]
    unsettled = [gap for gap in gaps if gap.component.verdict != "fair"]
    if unsettled:
        gap = max(unsettled, key=lambda g: (g.component.within_band is False, g.sure_distance))
        sentences.append(_describe(gap, gaps, spec, is_sure))
        if gap.comparison.survives_correction is False:
            doubt = "it could be chance that the gap lies outside the band"
            sentences.append(
                f"Among so many comparisons, {doubt if is_sure(gap) else 'that could be chance'}."
            )
        elif needed := gap.comparison.subjects_needed:
            sentences.append(
                f"At these rates, about {needed:,} subjects in the two groups would settle "
                f"{CRITERIA[gap.comparison.criterion].words}."
            )
    else:
        sentences.append("What can be judged is fair.")
    return [*sentences, *list(_obstacles(attributes))[:1]]


def _describe(gap: Disparity, gaps: list[Disparity], spec: AuditSpec, is_sure: IsSure) -> str:
    sure = is_sure(gap)
    offsetting = [other for other in gaps if other.offsets(gap)]
    if offsetting and gap.groups_differ:
        both = gap, max(offsetting, key=lambda other: other.sure_distance)
        harms = " ".join(f"{_harm(g, is_sure(g))}: {_figures(g, spec)}." for g in both)
        return f"In {gap.attribute.name}, {harms}"
    group, reference, where = gap.comparison.group, gap.attribute.reference, gap.attribute.name
    ahead, behind = gap.ahead_and_behind
    if not gap.component.difference.value:
        claim = f"{group!r} and {reference!r} look alike, but may not be"
    elif gap.is_about_errors:
        claim = f"{behind!r} {'is' if sure else 'may be'} worse off than {ahead!r}"
    elif gap.component.rate == "selection_rate":
        name = gap.component.class_name
        selected = "selected" if name is None else f"classed as {name!r}"
        claim = f"{behind!r} {'is' if sure else 'may be'} {selected} less often than {ahead!r}"
    else:
        verb = "gets" if sure else "may get"
        claim = f"{group!r} {verb} another mix of errors than {reference!r}"
    return f"In {where}, {claim}: {_figures(gap, spec)}."


def _harm(gap: Disparity, sure: bool) -> str:
    ahead, behind = gap.ahead_and_behind
    harm = _HARMS.get(gap.component.rate, "served worse")
    return f"{behind!r} {'is' if sure else 'may be'} {harm} than {ahead!r}"


def _figures(gap: Disparity, spec: AuditSpec) -> str:
    component, judged = gap.component, gap.judged
    write = percent if isinstance(RATES[component.rate].formula, Proportion) else number
    own, other = (write(r.value or 0) for r in (component.group_rate, component.reference_rate))
    rates = (
        f"the {gap.rate_words} is {own} for {gap.comparison.group!r} and {other} for "
        f"{gap.attribute.reference!r}"
    )
    kind, edges = gap.comparison.judged_on, gap.comparison.band
    low, high = (number(end, edges) for end in ends(judged))
    level = confidence_level(spec.confidence)
    if judged.value is not None:
        value = number(judged.value, edges)
        return f"{rates}, a {kind} of {value} ({level} interval {low} to {high})"
    return f"{rates}, a ratio of at least {low} at {level} confidence" if judged.low else rates


def _obstacles(attributes: Sequence[Attribute]) -> Iterator[str]:
    for attribute in attributes:
        deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
        if not deciding:
            yield f"In {attribute.name}, there is no second group to compare."
        yield from (c.reason for c in deciding if c.verdict == "undefined")


def _since_baseline(change: Change, spec: AuditSpec) -> Iterator[str]:
    deciding = [c for a in change.attributes for c in a.comparisons if c.criterion in spec.criteria]
    moves = [
        f"{verdict.replace('_', ' ')} by {_criteria(moved)}"
        for verdict in ("fairer", "less_fair")
        if (moved := [comparison for comparison in deciding if comparison.verdict == verdict])
    ]
    state = ", but ".join(moves) or "not surely fairer or less fair"
    yield f"Compared with {spec.baseline_score!r}, it is {state}."
    accuracy = change.overall.rates.accuracy.difference
    if accuracy.value is not None:
        value, low, high = (f"{100 * each:+.1f}" for each in (accuracy.value, *ends(accuracy)))
        level = confidence_level(spec.confidence)
        yield f"Accuracy changes by {value} points ({level} interval {low} to {high})."


def _basis(overall: Group, findings: Sequence[Finding], spec: AuditSpec) -> Iterator[str]:
    rows = counted(overall.rows, "row")
    if spec.subject is None:
        yield f"This rests on {rows}, treated as independent since no `subject` is named."
    else:
        yield f"This rests on {rows} from {counted(overall.subjects, 'subject')}."
    if warnings := sum(finding.severity == "warning" for finding in findings):
        yield f"See the {counted(warnings, 'warning').removeprefix('1 ')} among the findings."


def _criteria(comparisons: Iterable[Comparison | ComparisonChange]) -> str:
    names = {comparison.criterion for comparison in comparisons}
    return series([criterion.words for name, criterion in CRITERIA.items() if name in names])
