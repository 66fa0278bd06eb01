"""Signs that the audited decisions are not the ones that the model makes."""

from collections.abc import Iterator

import numpy as np

from paritywatch.fairness.decisions import allowance
from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.report import Group
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.numbers import are_probabilities
from paritywatch.inputs.roles import DEFAULT_THRESHOLD
from paritywatch.reporting.estimate import UNDEFINED, ends
from paritywatch.reporting.format import counted, number, percent
from paritywatch.reporting.input_findings import one_decision

CODES = (
    "decisions_reversed",
    "scores_reversed",
    "threshold_off_scale",
    "threshold_unlikely",
    "one_decision",
    "top_not_filled",
)

_FAR_FEWER = 10
"""A threshold is unlikely if a decision is this many times rarer than its label."""
_RARE = 0.01
"""Without labels, it is unlikely if a decision is rarer than this."""
_FILLED = 0.9
_SET_THRESHOLD = (
    "Unless the model really decides there, these results are not about its decisions: set "
    "`threshold`, or `top` if the highest scores are selected."
)


def on_decisions(inputs: AuditInputs, overall: Group) -> Iterator[Caveat]:
    """Yield the caveats about the threshold, and about a model that is reversed or constant."""
    spec, selected = inputs.spec, overall.rates.selection_rate.value
    if selected is None:
        return
    yield from _worse_than_chance(spec, overall)
    # This is no refusal: 0.5 may be meant, and a stored spec cannot tell it from the default.
    if inputs.threshold is not None and spec.top is None and spec.threshold == DEFAULT_THRESHOLD:
        yield from _on_default_threshold(inputs, overall, selected)
    if inputs.threshold is not None and spec.top is not None:
        yield from _on_top(inputs, spec.top, selected)
    if selected in (0, 1):
        threshold = None if inputs.threshold is None or spec.top else spec.threshold
        words = one_decision(
            "every" if selected else "no", threshold, "top" if spec.top else "positive"
        )
        yield Caveat("one_decision", *words)


def _worse_than_chance(spec: AuditSpec, overall: Group) -> Iterator[Caveat]:
    balanced = overall.rates.balanced_accuracy
    given = spec.prediction is not None and spec.task == "classification"
    if given and balanced.value is not None and ends(balanced)[1] < 0.5:
        yield Caveat(
            "decisions_reversed",
            f"the decisions are worse than chance (balanced accuracy {percent(balanced.value)}), "
            "so they may be the wrong way round",
            f"Check that {spec.positive!r} means the same in {spec.prediction!r} as in "
            f"{spec.label!r}.",
        )
    auc = overall.scores.auc if overall.scores else UNDEFINED
    if auc.value is not None and ends(auc)[1] < 0.5:
        side = "low" if spec.lower_is_positive else "high"
        yield Caveat(
            "scores_reversed",
            f"{side}er scores go with the negative label (AUC {number(auc.value)}), so the scores "
            "may be the wrong way round",
            f"A {side} score counts as positive. Check `lower_is_positive`, and that "
            f"{spec.score!r} is the score for the `positive` value, {spec.positive!r}.",
        )


def _on_default_threshold(inputs: AuditInputs, overall: Group, selected: float) -> Iterator[Caveat]:
    spec, prevalence = inputs.spec, overall.rates.prevalence
    scores = inputs.given_scores
    if scores is not None and not are_probabilities(scores):
        yield Caveat(
            "threshold_off_scale",
            f"column {spec.score_column!r} runs from {scores.min():g} to {scores.max():g}, but "
            f"`threshold` is {spec.threshold:g}, the default for probabilities",
            _SET_THRESHOLD,
        )
        return
    low, high = ends(overall.rates.selection_rate)
    least, most, against = _RARE, 1 - _RARE, ""
    if prevalence.value is not None:
        least, most = prevalence.value / _FAR_FEWER, 1 - (1 - prevalence.value) / _FAR_FEWER
        against = f" though {percent(prevalence.value)} have the outcome"
    if 0 < selected < 1 and (high < least or low > most):
        yield Caveat(
            "threshold_unlikely",
            f"the default `threshold` of {spec.threshold:g} selects {percent(selected)} of the "
            f"rows{against}, so it is probably not the threshold in use",
            _SET_THRESHOLD,
        )


def _on_top(inputs: AuditInputs, top: float, selected: float) -> Iterator[Caveat]:
    rows, chosen = len(inputs.decisions), int(np.count_nonzero(inputs.decisions))
    wanted = min(int(allowance(top, rows)), rows)
    if chosen < _FILLED * wanted and (
        inputs.weights is None or top >= 1 or selected < _FILLED * top
    ):
        yield Caveat(
            "top_not_filled",
            f"tied scores leave `top` selecting {counted(chosen, 'row')} rather than {wanted:,}",
            "Rows that tie are selected together or not at all. If the ties are broken in "
            "practice, audit the resulting decisions as `prediction`.",
        )
