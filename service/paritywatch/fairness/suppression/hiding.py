"""An audit's report without the figures and sentences that would reveal a small count."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from pydantic import BaseModel

from paritywatch.fairness.explain.plain_findings import without_figures
from paritywatch.fairness.explain.plain_words import PlainWords
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import (
    Attribute,
    Comparison,
    Component,
    Group,
    Report,
    RowTally,
    Verdict,
    WorstServed,
)
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.suppression.disclosure import is_small
from paritywatch.fairness.suppression.selection import (
    CONFUSION,
    ROWS,
    UNLABELED_ROWS,
    Published,
    Selection,
)
from paritywatch.reporting.estimate import UNDEFINED, Estimate
from paritywatch.reporting.findings import finding
from paritywatch.reporting.format import HIDDEN, number

Part = TypeVar("Part", bound=BaseModel)

_NO_GAP = {"ratio": UNDEFINED, "difference": UNDEFINED, "within_band": None}
_REASON = "The figures are hidden, since they would reveal a small count."
_DECIMALS = 3


def hide_small_counts(report: Report, inputs: AuditInputs) -> Report:
    """Return the report of these rows as it may leave the team, if the spec has a limit."""
    if (least := inputs.spec.suppress_below) is None:
        return report
    labeling = Labeling.of(inputs)
    groups = [[report.overall], *(attribute.groups for attribute in report.attributes)]
    subjects = [[group.subjects for group in each] for each in groups]
    selection = Selection(inputs, subjects, corrected=labeling.dependence is not None)
    shown = {each.name: selection.of(n) for n, each in enumerate(report.attributes, 1)}
    by_name = {
        each.name: dict(zip((group.name for group in each.groups), shown[each.name], strict=False))
        for each in report.attributes
    }
    overall = _group(report.overall, selection.of(0)[0])
    if any(each.code == "subjects_in_several_groups" for each in report.findings):
        overall = _changed(overall, subjects=HIDDEN)  # The groups' sum less this would count them.
    worst = [_worst(each, by_name[each.attribute]) for each in report.worst_served or ()]
    note = (
        f"Counts from 1 to {least - 1:,} are hidden, with every figure that would reveal one. "
        "The verdicts rest on all rows."
    )
    hidden = _changed(
        report,
        overall=overall,
        rows=_tally(report.rows, overall, least),
        attributes=[
            _attribute(a, by_name[a.name], shown[a.name][-1], inputs.spec)
            for a in report.attributes
        ],
        worst_served=[each for each in worst if each.certain or each.group_rate != UNDEFINED],
        thresholds=[],
        change=None,
        median_score=None,
        findings=[*without_figures(report.findings), finding("counts_hidden", note)],
        # A small table's counts could be found by trying them until the hash matches.
        provenance=_changed(report.provenance, data_sha256=""),
    )
    if inputs.strata or labeling.dependence or "sufficiency" in inputs.spec.criteria:
        hidden = _rounded(hidden, inputs.spec.band)
    return _changed(hidden, summary=f"{PlainWords(hidden).summary()} {note}")


def _changed(part: Part, **fields: object) -> Part:
    return part.model_copy(update=fields)


def _tally(rows: RowTally, overall: Group, least: int) -> RowTally:
    left_out = {"without_prediction": rows.without_prediction, "zero_weight": rows.zero_weight}
    hidden = {name: HIDDEN for name, count in left_out.items() if is_small(count, least)}
    received = HIDDEN if hidden or overall.rows == HIDDEN else rows.received
    return _changed(
        rows, received=received, used=overall.rows, unlabeled=overall.unlabeled, **hidden
    )


def _group(group: Group, shown: Published) -> Group:
    """Hide a group's figures. Curves always go, since neighboring points differ by few rows."""
    rates = {name: UNDEFINED for name in RATES if not shown.has_rate(name)}
    whole, scores, outcomes = shown.has_rate("auc"), group.scores, group.outcomes
    if scores:
        scores = _changed(scores, calibration=[], decision_curve=[], rows_scored_0_or_1=None)
    if outcomes:
        outcomes = _changed(outcomes, by_score=[], mean=outcomes.mean if whole else UNDEFINED)
    return _changed(
        group,
        rows=group.rows if shown.has(ROWS) else HIDDEN,
        subjects=group.subjects if shown.has(ROWS) else HIDDEN,
        unlabeled=group.unlabeled if shown.has(UNLABELED_ROWS) else HIDDEN,
        above_median=None,
        counts=group.counts if shown.has(CONFUSION) else None,
        rates=_changed(group.rates, **{n: rates[n] for n, _ in group.rates if n in rates}),
        scores=scores if whole else None,
        errors=group.errors if whole else group.errors and _blank(group.errors),
        outcomes=outcomes,
        verdict=group.verdict if whole else group.verdict and _masked(group.verdict),
    )


def _blank(part: Part) -> Part:
    return _changed(part, **{name: UNDEFINED for name, _ in part})


def _masked(verdict: Verdict) -> Verdict:
    """Keep a verdict on hidden figures, except that `undefined` would reveal an empty cell."""
    return "inconclusive" if verdict == "undefined" else verdict


def _attribute(
    attribute: Attribute, shown: Mapping[str, Published], rest: Published, spec: AuditSpec
) -> Attribute:
    """Hide an attribute's figures. Many verdicts on hidden counts would narrow them down."""
    comparisons = [
        _comparison(c, shown, chosen=c.criterion in spec.criteria) for c in attribute.comparisons
    ]
    sized = all(each.has(ROWS) for each in shown.values())
    return _changed(
        attribute,
        unknown_rows=attribute.unknown_rows if rest.has(ROWS) else HIDDEN,
        groups=[_group(group, shown[group.name]) for group in attribute.groups],
        comparisons=[c for c in comparisons if c.criterion in spec.criteria or not _is_hidden(c)],
        threshold_curves=[],
        settled_share=attribute.settled_share if sized else None,
    )


def _comparison(
    comparison: Comparison, shown: Mapping[str, Published], *, chosen: bool
) -> Comparison:
    own = shown[comparison.group]
    pairs = [(each, shown[each.reference or ""]) for each in comparison.components]
    components = [_component(each, own, other) for each, other in pairs]
    headline = next(each for each in components if each.rate == comparison.rate)
    strata = comparison.strata
    if strata:
        strata = _changed(strata, strata=[], unmatched_rows=HIDDEN, heterogeneity_p=None)
    changes: dict[str, object] = {"components": components, "strata": strata}
    changes["reason"] = headline.reason
    if _is_hidden(_changed(comparison, **changes)):
        changes |= {"verdict": _masked(comparison.verdict), "within_band": None}
    if not own.has(ROWS) and comparison.verdict != "unfair":  # An empty group would not decide.
        changes["deciding"] = chosen
    if not all(_shows_people(each.rate, own, other) for each, other in pairs):
        changes |= {"subjects_needed": None, "power": None}
    if headline.reason == _REASON:
        # Unless a rate gave an unfair verdict, it is the headline only for its hidden value.
        rate = comparison.rate if comparison.verdict == "unfair" else components[0].rate
        changes |= _NO_GAP | {"strata": None, "rate": rate}
    return _changed(comparison, **changes)


def _is_hidden(comparison: Comparison) -> bool:
    return any(each.reason == _REASON for each in comparison.components)


def _component(component: Component, own: Published, other: Published) -> Component:
    rate = component.rate
    if _shows_people(rate, own, other):
        return component
    if own.has_rate(rate) and other.has_rate(rate):  # Its reason would give away the groups' sizes.
        return _changed(component, reason=f"The verdict on its interval is {component.verdict}.")
    return _changed(
        component,
        **_NO_GAP,
        group_rate=UNDEFINED,
        reference_rate=UNDEFINED,
        verdict=_masked(component.verdict),
        reason=_REASON,
    )


def _shows_people(rate: RateName, *pair: Published) -> bool:
    return all(each.has_rate(rate) and each.has(ROWS) for each in pair)


def _worst(worst: WorstServed, shown: Mapping[str, Published]) -> WorstServed:
    pair = shown[worst.group], shown[worst.compared_with]
    if not all(each.has_rate(worst.rate) for each in pair) or RATES[worst.rate].at_equal_score:
        worst = _changed(worst, group_rate=UNDEFINED, compared_rate=UNDEFINED, shortfall=UNDEFINED)
    return worst if pair[0].has(ROWS) else _changed(worst, shortfall=UNDEFINED)


def _rounded(part: Part, band: Sequence[float]) -> Part:
    """Round every estimate. An adjusted one rests on small cells, which its digits could reveal."""

    def rounded(content: object) -> object:
        if isinstance(content, float) and isinstance(part, Estimate):
            return float(number(content, band, digits=_DECIMALS))
        if isinstance(content, list):
            return list(map(rounded, content))
        return _rounded(content, band) if isinstance(content, BaseModel) else content

    return _changed(part, **{name: rounded(each) for name, each in part if name != "provenance"})
