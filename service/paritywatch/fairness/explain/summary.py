"""A report in at most five sentences: the verdict, who is served worst, and how sure that is."""

from collections.abc import Iterable, Iterator, Sequence

from paritywatch.fairness.change.report import Change
from paritywatch.fairness.explain import decision_caveats
from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.fairness.explain.regression_wording import consequence
from paritywatch.fairness.explain.wording import figures, in_people, labeled, list_groups
from paritywatch.fairness.explain.worst_served import Disadvantage
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.report import Group
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.fairness.verdicts.reasons import describe_power, explain, rate_words
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.format import confidence_level, counted, percent, series

_SENTENCES = 5


def summarize(
    judgment: Judgment,
    overall: Group,
    ranked: Sequence[Disadvantage],
    caveats: Sequence[Caveat],
    findings: Sequence[Finding],
    change: Change | None,
    on_subgroups: str | None = None,
) -> str:
    """Write a report's summary.

    `ranked` are the disadvantages, worst first, and `on_subgroups` is what a search has found.
    """
    if not overall.rows:
        return "Fairness cannot be judged: there are no rows."
    stated = [caveat for caveat in caveats if not caveat.minor]
    opening = [_verdict(judgment), *_warning(stated)]
    if any(caveat.code in decision_caveats.CODES for caveat in stated):
        opening.reverse()  # The verdict may be about decisions that nobody makes.
    codes = {caveat.code for caveat in stated}
    warnings = sum(each.severity == "warning" and each.code not in codes for each in findings)
    room = _SENTENCES - len(opening) - 1
    middle = list(_details(judgment, ranked, change))[:room]
    if on_subgroups is not None:
        del middle[room - 1 :]
        middle.insert(len(middle) if ranked else 0, on_subgroups)
    return " ".join([*opening, *middle, _basis(judgment, overall, warnings, stated)])


def _verdict(judgment: Judgment) -> str:
    spec, deciding = judgment.spec, [case for case in judgment.all_cases() if case.deciding]
    within = f" after adjusting for {series(list(map(repr, spec.strata)))}" if spec.strata else ""
    if judgment.verdict == "unfair":
        failed = [case for case in deciding if judgment.corrected_verdict(case) == "unfair"]
        return f"The model is unfair by {_criteria(case.criterion for case in failed)}{within}."
    if judgment.verdict == "fair":
        return f"The model is fair by {_criteria(case.criterion for case in deciding)}{within}."
    if judgment.verdict == "undefined":
        return "Fairness cannot be judged."
    if judgment.absent_groups:
        absent = series(judgment.absent_groups)
        return f"The data cannot settle whether the model is fair, having no rows of {absent}."
    fair = [
        (measured, group)
        for measured in judgment.cases
        for group, verdict in enumerate(judgment.group_verdicts(measured))
        if verdict == "fair"
    ]
    some = f" to every group, though it meets the criteria for {list_groups(fair)}" if fair else ""
    return f"The data cannot settle whether the model is fair{within}{some}."


def _warning(stated: Sequence[Caveat]) -> Iterator[str]:
    if stated:
        *first, last = (caveat.statement for caveat in stated)
        yield f"Warning: {'; '.join([*first, f'and {last}' if first else last])}."


def _details(
    judgment: Judgment, ranked: Sequence[Disadvantage], change: Change | None
) -> Iterator[str]:
    """Yield the sentences between the verdict and the basis, in order of importance."""
    gaps = judgment.deciding_gaps
    unsettled = [gap for gap in gaps if gap.verdict != "fair"]
    widest = max(unsettled, key=lambda g: (g.within_band is False, g.sure_distance), default=None)
    opposite = _opposite(ranked)
    if ranked:
        yield _worst(ranked[0], conditional=opposite is not None)
        widest = ranked[0].gap if ranked[0].gap in unsettled else widest
    elif widest is not None:
        yield _unsettled(widest, judgment)
    elif gaps:
        yield (
            _widest_fair_gap(gaps) if judgment.verdict == "fair" else "What can be judged is fair."
        )
    yield from _consequence(ranked)
    if change is not None:
        yield _since_baseline(change, judgment.spec)
    if opposite is not None:
        yield _under_the_other_effect(opposite)
    named = {(each.gap.measured, each.behind) for each in (*ranked[:1], opposite) if each}
    unfair = [(each.gap.measured, each.behind) for each in ranked if each.unfair]
    if others := [group for group in unfair if group not in named]:
        yield f"There are also gaps outside the band against {list_groups(others)}."
    if judgment.verdict != "unfair":
        yield from list(_obstacles(judgment))[:1]
    if judgment.verdict == "inconclusive" and widest is not None:
        if widest in judgment.power:
            sentence = _power(widest, judgment)
            if ranked and ranked[0].gap is not widest:
                words = rate_words(widest.rate, widest.class_name)
                sentence = f"For the {words}, {sentence[0].lower()}{sentence[1:]}"
            yield sentence
        elif not (ranked and ranked[0].unfair):
            yield "Among so many comparisons, it could be chance that a gap lies outside the band."


def _power(shown: Gap, judgment: Judgment) -> str:
    """Describe the power on one rate, without implying that its size would settle the others."""
    own = (
        g for g in judgment.deciding_gaps if g.measured is shown.measured and g.group == shown.group
    )
    sentence = describe_power(shown, judgment.power[shown])
    hardest = judgment.hardest([shown, *own]) or shown
    if hardest is shown:
        return sentence
    size = "far more" if (each := judgment.power[hardest].subjects_each) is None else f"{each:,}"
    words = rate_words(hardest.rate, hardest.class_name)
    return f"{sentence.removesuffix('.')}; the {words} would need {size} in each group."


def _consequence(ranked: Sequence[Disadvantage]) -> Iterator[str]:
    """Explain the worst gap in a regression's signed measures, at equal score if there is one."""
    signed = [each for each in ranked if each.gap.is_of_means and not each.is_error]
    if unfair := [each for each in signed if each.unfair]:
        yield consequence(max(unfair, key=lambda each: each.gap.rate != "mean_error"))


def _opposite(ranked: Sequence[Disadvantage]) -> Disadvantage | None:
    """Return who would be served worst if the decision had the other effect, where it is unsaid."""
    if not ranked or ranked[0].gap.spec.effect or ranked[0].selected_less is None:
        return None
    less = ranked[0].selected_less
    others = [each for each in ranked if each.unfair and each.selected_less is (not less)]
    return max(others, key=lambda each: (each.is_error, each.gap.sure_distance), default=None)


def _worst(worst: Disadvantage, *, conditional: bool) -> str:
    gap, spec = worst.gap, worst.gap.spec
    claim = f"{labeled(gap, worst.behind)} {'is' if worst.certain else 'may be'} served worst"
    if conditional or (spec.effect is None and not worst.is_error):
        decision = f"class {gap.class_name!r}" if gap.class_name else "a positive decision"
        if not spec.makes_decisions:
            decision = f"a {'lower' if spec.lower_is_positive else 'higher'} {spec.score_column!r}"
        claim = f"If {decision} {'helps' if worst.selected_less else 'harms'} people, {claim}"
    else:
        claim = f"The group {claim}"
    size = in_people(gap)
    doubt = "" if worst.certain else ", though this could be chance"
    return f"{claim}: {figures(gap)}{f', or {size}' if size else ''}{doubt}."


def _under_the_other_effect(worst: Disadvantage) -> str:
    gap = worst.gap
    size = in_people(gap, with_interval=False) or f"a worse {rate_words(gap.rate, gap.class_name)}"
    ahead = gap.measured.grouping.groups.names[worst.ahead]
    field = "" if gap.class_name else "; `effect` says which it does"
    return (
        f"If it {'helps' if worst.selected_less else 'harms'} them, {labeled(gap, worst.behind)} "
        f"is served worst, with {size} than at the rate of {ahead!r}{field}."
    )


def _unsettled(gap: Gap, judgment: Judgment) -> str:
    claim = "No group is surely served worse, and the strongest sign of a gap is"
    if judgment.is_sure(gap):
        claim = "The clearest gap is"
    elif gap.within_band is None:
        claim = "No group is surely served worse, but one comparison has no ratio,"
    return f"{claim} in {gap.measured.grouping.name}: {figures(gap)}."


def _widest_fair_gap(gaps: Sequence[Gap]) -> str:
    gap = max(gaps, key=lambda gap: gap.possible_distance)
    excused = not all(map(gap.band.contains, gap.judged[1:]))
    size = in_people(gap) if excused else None
    return (
        f"The widest gap that the data allows is in {gap.measured.grouping.name}: {figures(gap)}"
        f"{f', or {size}' if size else ''}{', which is negligible' if excused else ''}."
    )


def _obstacles(judgment: Judgment) -> Iterator[str]:
    for measured, cases in judgment.cases.items():
        deciding = [case for case in cases if case.deciding]
        if not deciding:
            second = "second group with `min_subjects`" if cases else "second group"
            yield f"In {measured.grouping.name}, there is no {second} to compare."
        gaps = (gap for case in deciding for gap in case.gaps)
        yield from (explain(gap, None) for gap in gaps if gap.verdict == "undefined")


def _since_baseline(change: Change, spec: AuditSpec) -> str:
    deciding = [c for a in change.attributes for c in a.comparisons if c.criterion in spec.criteria]
    moves = [
        f"{verdict.replace('_', ' ')} by {_criteria(moved)}"
        for verdict in ("fairer", "less_fair")
        if (moved := [each.criterion for each in deciding if each.verdict == verdict])
    ]
    state = f"it is {', but '.join(moves) or 'not surely fairer or less fair'}"
    measured = any(each.verdict != "undefined" for each in deciding)
    parts = [state if measured else "the change in these criteria is not measured"]
    accuracy = change.overall.rates.accuracy.difference
    if accuracy.value is not None:
        value, low, high = (f"{100 * each:+.1f}" for each in (accuracy.value, *ends(accuracy)))
        level = confidence_level(spec.confidence)
        parts.append(f"accuracy changes by {value} points ({level} interval {low} to {high})")
    return f"Compared with {spec.baseline_score!r}, {', and '.join(parts)}."


def _basis(judgment: Judgment, overall: Group, warnings: int, stated: Sequence[Caveat]) -> str:
    spec, rows = judgment.spec, counted(overall.rows, "row")
    basis = f"{rows}, treated as independent since no `subject` is named"
    if spec.subject is not None:
        basis = f"{rows} from {counted(overall.subjects, 'subject')}"
    answer = "the answer"
    if any(caveat.code == "strata_unmatched" for caveat in stated):
        answer = "within the strata that the groups share, the answer"
    if any(caveat.gap for caveat in stated):
        answer += " on the deciding criteria alone"
    parts = [f"This rests on {basis}", f"{answer} is settled for {_settled(judgment)}"]
    small = [
        (measured, group)
        for measured in judgment.cases
        for group, subjects in enumerate(measured.subjects)
        if 0 < subjects < spec.min_subjects
    ]
    if small:
        verb = "is" if len(small) == 1 else "are"
        parts.append(f"{list_groups(small)} {verb} too small to decide the verdict")
    if warnings:
        more = counted(warnings, "further warning" if stated else "warning")
        parts.append(f"see the {more.removeprefix('1 ')} among the findings")
    return f"{'; '.join(parts)}."


def _settled(judgment: Judgment) -> str:
    shares = {each.grouping.name: judgment.settled_share(each) for each in judgment.cases}
    if set(shares.values()) in ({0}, {1}):
        return "every group" if 1 in shares.values() else "no group"
    if len(shares) == 1:
        return f"the groups of {percent(*shares.values())} of the people"
    return series([f"{percent(share)} of the people by {name}" for name, share in shares.items()])


def _criteria(names: Iterable[CriterionName]) -> str:
    listed = set(names)
    return series([criterion.words for name, criterion in CRITERIA.items() if name in listed])
