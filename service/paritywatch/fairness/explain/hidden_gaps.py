"""Gaps that are surely outside the band, though the deciding comparisons do not show them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from paritywatch.arrays import Codes, code_type, cross_tabulate
from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.fairness.explain.wording import figures, labeled, list_groups
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.adjustment import at_equal_score
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment, band_for
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.fairness.verdicts.references import large_enough, reference_for
from paritywatch.reporting.format import counted
from paritywatch.stats.multiplicity import one_sided
from paritywatch.stats.stratified import mantel_haenszel_ratios

_SEARCHES = 5
"""The kinds of hidden gap share the chance of a false warning with that about missing labels."""
_SAME_ERROR: dict[RateName, RateName] = {"false_negative_rate": "true_positive_rate"}


def on_hidden_gaps(judgment: Judgment, inputs: AuditInputs) -> Iterator[Caveat]:
    """Yield a caveat for the most certain gap of each kind that the verdict hides."""
    spec = judgment.spec
    if spec.label is not None and spec.makes_decisions:
        yield from _in_harmful_errors(judgment)
    # A mitigation's candidate is audited without the scores that its spec names.
    if spec.label is not None and inputs.scores is not None and "sufficiency" not in spec.criteria:
        yield from _in_calibration(judgment, inputs)
    yield from _between_other_groups(judgment)
    yield from _in_small_groups(judgment)


def _in_harmful_errors(judgment: Judgment) -> Iterator[Caveat]:
    """Two true positive rates near 1 have a ratio near 1, however much more one group is missed."""
    punitive = judgment.spec.effect == "punitive"
    rate: RateName = "false_positive_rate" if punitive else "false_negative_rate"
    shown = {
        (gap.measured, gap.class_name, frozenset((gap.group, gap.other)))
        for gap in judgment.deciding_gaps
        if gap.rate == rate or (gap.rate == _SAME_ERROR.get(rate) and judgment.survives(gap))
    }
    gaps = [
        gap
        for measured in judgment.cases
        for gap in _against_reference(judgment, measured, rate, range(len(measured.rows)))
        if (measured, gap.class_name, frozenset((gap.group, gap.other))) not in shown
    ]
    for gap, behind, ahead, others in _most_certain(judgment, gaps, len(gaps)):
        rates = sorted([gap.estimates.own[0], gap.estimates.other[0]])
        times = f"{rates[1] / rates[0]:.1f}".removesuffix(".0") if rates[0] else None
        harm = RATES[rate].people
        harm = harm if gap.class_name is None else f"{harm} in class {gap.class_name!r}"
        how = f"{times} times as often as" if times else "more often than"
        field = "" if judgment.spec.effect or gap.class_name else "set `effect: assistive` or "
        criterion = "predictive_equality" if punitive else "false_negative_rate_parity"
        yield Caveat(
            "false_alarm_gap" if punitive else "miss_rate_gap",
            f"{labeled(gap, behind)} is {harm} {how} {ahead!r}, which the deciding criteria do "
            "not show",
            f"Here {figures(gap)}.{others} If that error is the harm that matters, "
            f"{field}add `{criterion}` to `criteria`.",
            gap=gap,
        )


def _in_calibration(judgment: Judgment, inputs: AuditInputs) -> Iterator[Caveat]:
    (rate,) = CRITERIA["sufficiency"].rates_in(judgment.spec.task)
    gaps: list[Gap] = []
    strata = None
    for measured in judgment.cases:
        rows = measured.whole.rows
        groups: Iterable[int] = range(rows.size)
        if judgment.spec.compare == "reference" and rows.size > 1 and not measured.means:
            # Every attribute divides the same rows, so they share their strata.
            strata = at_equal_score(rows, inputs.sorted_scores) if strata is None else strata
            groups = _miscalibrated(measured, strata, judgment.spec.band)
        gaps += _against_reference(judgment, measured, rate, groups)
    tests = sum(max(len(measured.rows) - 1, 0) for measured in judgment.cases)
    for gap, _, _, others in _most_certain(judgment, gaps, tests):
        higher = gap.estimates.difference[0] > 0
        outcome = f"the outcome {'more' if higher else 'less'} often"
        if gap.is_of_means:
            outcome = f"a {'higher' if higher else 'lower'} {judgment.spec.label!r}"
        yield Caveat(
            "calibration_gap",
            f"the scores are calibrated differently by group, with {labeled(gap, gap.group)} "
            f"having {outcome} than {gap.names[1]!r} at equal score",
            f"Here {figures(gap)}.{others} Anyone who reads the scores as risks will misjudge one "
            "of the groups. To let that decide the verdict, add `sufficiency` to `criteria`.",
            gap=gap,
        )


def _miscalibrated(measured: Measurements, strata: Codes, band: Sequence[float]) -> Iterable[int]:
    """Return the groups whose ratio at equal score may be outside the band, by a quick count."""
    rows, (low, high) = measured.whole.rows, band
    shape = 3 * (int(strata.max(initial=0)) + 1), rows.size
    cells = 3 * strata.astype(code_type(shape[0])) + rows.labels + 1
    counts = cross_tabulate(cells, rows.groups, shape, rows.label_weights).reshape(-1, 3, rows.size)
    reference = measured.grouping.reference or 0
    ratios = mantel_haenszel_ratios(counts[:, 2], counts[:, 1:].sum(axis=1), reference)
    return list(np.flatnonzero((ratios < low) | (ratios > high)).tolist())


def _between_other_groups(judgment: Judgment) -> Iterator[Caveat]:
    """Two groups can each be within the band of the reference, and yet far from each other."""
    families: dict[tuple[Measurements, RateName, str | None], list[Gap]] = {}
    for gap in judgment.deciding_gaps:
        families.setdefault((gap.measured, gap.rate, gap.class_name), []).append(gap)
    tests = sum(len(gaps) * (len(gaps) - 1) // 2 for gaps in families.values())
    extremes = []
    for gaps in families.values():
        # A group that the verdict already calls unfair on this rate is not hidden.
        unseen = [gap for gap in gaps if not judgment.survives(gap)]
        if len(unseen) > 1:
            lowest = min(unseen, key=lambda gap: gap.judged[2])
            highest = max(unseen, key=lambda gap: gap.judged[1])
            if lowest is not highest and _may_be_far_apart(lowest, highest):
                pair, rate = (lowest.group, highest.group), (lowest.rate, lowest.class_name)
                extremes.append(Gap.of(lowest.measured, *rate, pair, lowest.band, judgment.spec))
    for gap, _, _, _ in _most_certain(judgment, extremes, tests):
        advice = "Set `compare: most_favored` to judge each group against the best served."
        hidden = "comparing each with the reference hides"
        if judgment.spec.compare == "most_favored":
            advice = "Set `min_subjects` so that a larger group is the most favored."
            hidden = "the verdict misses because the most favored group is too small"
        yield Caveat(
            "gap_between_other_groups",
            f"the {rate_words(gap.rate, gap.class_name)} of {labeled(gap, gap.group)} is "
            f"{_against(gap)} that of {gap.names[1]!r}, a gap that {hidden}",
            f"Here {figures(gap)}. {advice}",
            gap=gap,
        )


def _may_be_far_apart(lowest: Gap, highest: Gap) -> bool:
    """Tell whether two gaps to one reference leave room for an unfair gap between their groups."""
    band = lowest.band
    apart = band.from_parity(lowest.judged[0]) - band.from_parity(highest.judged[0])
    return not apart >= band.from_parity(band.edges[0])


def _against(gap: Gap) -> str:
    value = gap.band.write(abs(gap.judged[0]))
    return f"{value} times" if gap.band.judged_on == "ratio" else f"{value} below"


def _in_small_groups(judgment: Judgment) -> Iterator[Caveat]:
    small = (case for case in judgment.all_cases() if case.chosen and not case.deciding)
    gaps = list(dict.fromkeys(gap for case in small for gap in case.gaps))
    for gap, _, _, others in _most_certain(judgment, gaps, len(gaps)):
        side = gap.group if gap.subjects[0] < judgment.spec.min_subjects else gap.other
        yield Caveat(
            "small_group_unfair",
            f"{labeled(gap, side)} is too small to decide the verdict, but its "
            f"{rate_words(gap.rate, gap.class_name)} is surely outside the band",
            f"Here {figures(gap)}.{others} It has "
            f"{counted(gap.measured.subjects[side], 'subject')}, and would decide the verdict "
            "with a lower `min_subjects`.",
            gap=gap,
        )


def _against_reference(
    judgment: Judgment, measured: Measurements, rate: RateName, groups: Iterable[int]
) -> Iterator[Gap]:
    spec = judgment.spec
    band = FairnessBand("ratio", (spec.band[0], spec.band[1]))
    if RATES[rate].is_mean:
        band = band_for(measured, "sufficiency", spec)
    compared = [group for group in groups if measured.rows[group]]
    for class_name in measured.views(rate) if compared and len(measured.rows) > 1 else ():
        reference = reference_for(measured, rate, class_name, spec)
        for group in compared:
            if group != reference:
                yield Gap.of(measured, rate, class_name, (group, reference), band, spec)


def _most_certain(
    judgment: Judgment, gaps: list[Gap], tests: float
) -> Iterator[tuple[Gap, int, str, str]]:
    """Yield the most certain of the gaps that are unfair after a correction for `tests`, if any.

    With it come the group that is behind, the name of the other, and a sentence on further gaps.
    """
    if judgment.spec.compare == "most_favored":
        tests *= max(len(large_enough(each, judgment.spec)) for each in judgment.cases) / 2
    level = one_sided((1 - judgment.spec.confidence) / _SEARCHES, tests)
    sure = sorted((g for g in gaps if g.unfair_at(level)), key=lambda gap: -gap.sure_distance)
    for gap in sure[:1]:
        behind, ahead = gap.behind_and_ahead or (gap.group, gap.other)
        _, *more = dict.fromkeys((each.measured, each.group) for each in sure)
        others = f" There is such a gap for {list_groups(more)} too." if more else ""
        yield gap, behind, gap.measured.grouping.groups.names[ahead], others
