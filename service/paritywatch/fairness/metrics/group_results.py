"""A report's table of groups."""

from collections.abc import Collection, Sequence

from paritywatch.fairness.metrics.measurements import Measurements, OneVsRestRates
from paritywatch.fairness.metrics.median_split import MedianSplit
from paritywatch.fairness.metrics.rates import UNLABELED
from paritywatch.fairness.metrics.regression_results import describe_errors, describe_outcomes
from paritywatch.fairness.report import ClassResult, Confusion, Group, Rates, ScoreQuality, Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.reporting.estimate import UNDEFINED, estimates

_NO_RATES = dict.fromkeys(Rates.model_fields, UNDEFINED)


def describe_groups(
    measured: Measurements,
    scores: Sequence[ScoreQuality] | None,
    verdicts: Sequence[Verdict | None],
    spec: AuditSpec,
    split: MedianSplit | None,
    favored: Collection[int] = (),
) -> list[Group]:
    """Describe each group's counts, rates and scores, and in a regression its errors."""
    whole, confidence = measured.whole, spec.confidence
    errors = describe_errors(measured.means, confidence)
    outcomes = describe_outcomes(measured.means, spec)
    rates, counts = _rates(whole, confidence), _confusions(whole)
    unlabeled = whole.counts.total(UNLABELED.hits)
    above = split.counts(measured.grouping.groups) if split else None
    classes = [
        (name, _confusions(view), _rates(view, confidence))
        for name, view in measured.classes.items()
    ]
    return [
        Group(
            name=name,
            rows=measured.rows[group],
            subjects=measured.subjects[group],
            unlabeled=int(unlabeled[group]),
            counts=None if classes or not spec.makes_decisions else counts[group],
            rates=rates[group],
            classes=[ClassResult(name=n, counts=c[group], rates=r[group]) for n, c, r in classes],
            scores=None if scores is None else scores[group],
            verdict=verdicts[group],
            favored=group in favored if verdicts[group] == "unfair" else None,
            errors=None if errors is None else errors[group],
            outcomes=None if outcomes is None else outcomes[group],
            above_median=None if above is None else above[group],
        )
        for group, name in enumerate(measured.grouping.groups.names)
    ]


def _rates(view: OneVsRestRates, confidence: float) -> list[Rates]:
    listed = {name: each for name, each in view.statistics.items() if name in _NO_RATES}
    columns = {name: estimates(each.at(confidence)) for name, each in listed.items()}
    rows = (
        {name: each[group] for name, each in columns.items()} for group in range(view.rows.size)
    )
    return [Rates(**_NO_RATES | row) for row in rows]


def _confusions(view: OneVsRestRates) -> list[Confusion]:
    counts = view.counts
    return [
        Confusion(tp=int(tp), fp=int(fp), tn=int(tn), fn=int(fn))
        for tp, fp, tn, fn in zip(counts.tp, counts.fp, counts.tn, counts.fn, strict=True)
    ]
