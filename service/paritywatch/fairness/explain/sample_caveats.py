"""Caveats about whose rows and labels the rates rest on."""

from collections.abc import Iterator, Sequence

import numpy as np

from paritywatch.arrays import divide
from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.labeling import Dependence, Labeling, is_stark
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.values import spelling
from paritywatch.reporting.format import counted, percent

_CONCENTRATED = 0.25
"""Few subjects hold most rows if they are worth under this share of as many with equal rows."""


def on_sample(
    inputs: AuditInputs, labeling: Labeling, attributes: Sequence[Measurements]
) -> Iterator[Caveat]:
    """Yield the caveats about missing labels, and about subjects who outweigh the rest."""
    if labeling.only_label is not None and inputs.quantities is not None:
        yield _one_side(inputs.spec, labeling.only_label)
    elif labeling.only_label is not None and inputs.labels is not None:
        yield _one_class(inputs.spec, labeling.only_label, float(np.mean(inputs.labels < 0)))
    if labeling.dependence is not None:
        yield _dependence(inputs.spec, labeling.dependence)
    if inputs.spec.unlabeled == "negative":
        yield from _no_recorded_miss(inputs)
    if inputs.spec.unit == "row":
        single = (each for each in attributes if len(each.grouping.columns) == 1)
        found = [caveat for each in single for caveat in _concentration(each)]
        yield from found[:1]


def _one_side(spec: AuditSpec, label: int) -> Caveat:
    return Caveat(
        "labels_one_class",
        f"{'every' if label else 'no'} outcome in {spec.label!r} would be selected, so the error "
        "rates of the decisions are undefined",
        "Check that `threshold` is in the outcome's units.",
    )


def _one_class(spec: AuditSpec, label: int, unlabeled: float) -> Caveat:
    kind = "positive" if label else "negative"
    statement = f"every label in {spec.label!r} is {kind}"
    if unlabeled:
        statement += f" and {percent(unlabeled)} are empty"
    advice = "Add rows with the other label, or check `positive`."
    if label and unlabeled:
        advice = (
            "If only events are recorded, so that an empty label means that there was none, set "
            "`unlabeled: negative`."
        )
    return Caveat(
        "labels_one_class",
        f"{statement}, so precision, accuracy and the other rates that need both are undefined",
        advice,
    )


def _dependence(spec: AuditSpec, found: Dependence) -> Caveat:
    own, other = "positive decisions", "negative ones"
    if found.on_baseline:
        own, other = "the baseline's positive decisions", "its negative ones"
    if spec.classes:
        own, other = f"rows classed as {spelling(spec.classes[found.decision])!r}", "the rest"
    where = "" if found.where is None else f" in {found.where}"
    statement = (
        f"{percent(found.share)} of {own}{where} have a label, against "
        f"{percent(found.other_share)} of {other}"
    )
    if min(found.share, found.other_share) == 0:
        fix = "write 0 there" if spec.task == "regression" else "set `unlabeled: negative`"
        return Caveat(
            "labels_depend_on_decision",
            f"{statement}, so the rates that need those labels are undefined",
            "Nothing shows how often the model is wrong where nobody checked. Labeling a random "
            "sample of those rows would settle it. If an empty label means that there was no "
            f"event, {fix}.",
        )
    causes = "group, decision and score" if spec.score_column else "group and decision"
    return Caveat(
        "labels_depend_on_decision",
        f"{statement}, so the rates are corrected on the assumption that only {causes} affect who "
        "gets one",
        "If labels were sought where the outcome was suspected, the rates are still biased. The "
        "`counts` are those of the labeled rows, with no correction.",
        minor=not is_stark(found),
    )


def _no_recorded_miss(inputs: AuditInputs) -> Iterator[Caveat]:
    """If only flagged people were followed up, `unlabeled: negative` makes every miss vanish."""
    assumed = any(each.code == "unlabeled_as_negative" for each in inputs.findings)
    if not assumed or inputs.labels is None:
        return
    events, rejected = inputs.labels == 1, inputs.decisions == 0
    if events.any() and rejected.any() and not (events & rejected).any():
        yield Caveat(
            "labels_depend_on_decision",
            "no event is recorded after any negative decision, so `unlabeled: negative` makes the "
            "model seem to miss nobody",
            "If only people with a positive decision were followed up, the misses are unknown and "
            "these rates are wrong: leave out `unlabeled`.",
        )


def _concentration(measured: Measurements) -> Iterator[Caveat]:
    if (clusters := measured.whole.rows.clusters) is None:
        return
    rows = np.bincount(clusters.of_row.astype(np.intp) + 1, minlength=1)[1:].astype(np.float64)
    worth = divide(clusters.total(rows) ** 2, clusters.total(rows**2) * clusters.sizes)
    if not (worth < _CONCENTRATED).any():
        return
    group = int(np.nanargmin(worth))
    own = np.sort(rows[clusters.group == group])[::-1]
    # These are the subjects who have more than twice an equal share of the rows.
    heavy = own[own > 2 * own.mean()]
    name = measured.grouping.groups.names[group]
    yield Caveat(
        "few_subjects_hold_most_rows",
        f"{len(heavy):,} of the {counted(len(own), 'subject')} in {name!r} "
        f"({measured.grouping.name}) {'holds' if len(heavy) == 1 else 'hold'} "
        f"{percent(heavy.sum() / own.sum())} of its rows",
        "The rates lean on those few people, and their intervals may be too narrow. Set "
        "`unit: subject` so that each person counts once.",
    )
