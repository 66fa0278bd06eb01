"""Findings about a study's training, to read before trusting its results."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from paritywatch.arrays import Codes, Rows
from paritywatch.fairness.decisions import allowance
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.inputs.values import listing
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.findings import Finding, finding, on_missing
from paritywatch.reporting.format import number
from paritywatch.reporting.input_findings import on_ids
from paritywatch.reporting.role_findings import on_codes
from paritywatch.reporting.selection_findings import on_missing_values, on_selection
from paritywatch.shard_format import DEVICE, GPU_UNUSABLE
from paritywatch.studies.data.encoding import values_of, varies
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.report import Arm, GridPoint
from paritywatch.studies.results.held_out import HeldOut
from paritywatch.studies.results.metrics import SeedMetricsTable

_FEW_ROWS = 20
"""With fewer rows, a feature may count them or separate the classes by chance."""
_FILLED = 0.9
"""Tied scores are worth a finding if they keep the selection under this share of `top`."""


def on_rows(plan: Plan) -> Iterator[Finding]:
    """Yield findings about unnamed subjects, missing labels or groups, and absent classes."""
    cohort, train = plan.cohort, plan.final.split.train
    yield from on_selection(cohort.selection, plan.spec)
    yield from on_missing_values(
        cohort.table, plan.spec, [plan.spec.label, plan.spec.subject, plan.spec.count]
    )
    if any(each.code == "repeated_ids" for each in on_ids(cohort.table, plan.spec, None)):
        yield finding(
            "subject_unnamed",
            "A column looks like an id with several rows to a person, and no `subject` is named. "
            "One person's rows can then be on both sides of a split, which makes every arm look "
            "better than it is. Name that column as `subject`.",
        )
    if unlabeled := int(np.sum(cohort.labels < 0)):
        yield on_missing(
            "unlabeled_rows",
            unlabeled,
            len(cohort.labels),
            f"{unlabeled:,} rows have no label, and were not trained on.",
        )
    if unknown := int(np.sum(cohort.groups.codes[train] < 0)):
        yield on_missing(
            "unknown_group",
            unknown,
            len(train),
            f"{unknown:,} of {len(train):,} training rows have no {plan.spec.sensitive[0]!r}. "
            "Every arm trained on them unchanged.",
        )
    lacking: dict[str, list[str]] = {}
    for split in dict.fromkeys(fold.split for fold in (plan.final, *plan.folds)):
        counts = cohort.cells(split.train).counts
        for name, (negatives, positives) in zip(cohort.groups.names, counts, strict=True):
            if not negatives or not positives:
                kind = "negative " if positives else "positive " if negatives else ""
                lacking.setdefault(name, [split.name, kind])
    for name, (where, kind) in lacking.items():
        yield finding(
            "group_lacks_class",
            f"The training rows {where} hold no {kind}row of {name!r}. No arm can learn to tell "
            "that group's positives from its negatives, and its threshold is not tuned. Add "
            "subjects, or merge the group with another.",
        )


def on_features(plan: Plan) -> Iterator[Finding]:
    """Yield findings about features that are constant, left out, incomplete or leaking."""
    train = plan.final.split.train
    if constant := [each.column for each in plan.features if not varies(each, train)]:
        yield finding(
            "constant_feature",
            f"All training rows are alike in {listing(constant)}, so the models leave that out.",
        )
    numbers = {each.column: each.values for each in plan.features if isinstance(each, Numbers)}
    yield from on_codes(numbers, plan.spec)
    by_default = plan.features and not plan.spec.features
    if by_default and (ids := plan.spec.ids_in(plan.cohort.table.columns)):
        yield finding(
            "id_left_out",
            f"The models leave out {listing(ids)}, named like an id. If that is a real feature, "
            "list it in `features` with the others.",
        )
    if incomplete := [each.column for each in plan.features if each.missing[train].any()]:
        yield finding(
            "missing_features",
            f"Some training rows have no value in {listing(incomplete)}. They were kept, and the "
            "models see which values are missing.",
        )
    labels = plan.cohort.labels[train]
    if leaking := [each.column for each in plan.features if _leaks_label(each, train, labels)]:
        yield finding(
            "feature_gives_label",
            f"The label of every training row can be read off {listing(leaking)} alone. If that is "
            "recorded with or after the outcome, every arm looks better and fairer than it would "
            "be in use. List the `features` without it.",
        )
    if counters := [feature.column for feature in plan.features if _counts_rows(feature)]:
        yield finding(
            "feature_counts_rows",
            f"The values of {listing(counters)} just number the rows. If the table is sorted, that "
            "gives the label away. List the `features` without it.",
        )


def on_tuning(
    plan: Plan, arms: Mapping[str, HeldOut], grid: Sequence[GridPoint]
) -> Iterator[Finding]:
    """Yield findings about settings that diverged and targets that were missed."""
    if diverged := [point for point in grid if point.loss is None]:
        rates = ", ".join(f"{rate:g}" for rate in sorted({p.learning_rate for p in diverged}))
        yield finding(
            "diverged",
            f"Training diverged with {len(diverged)} of the grid's {len(grid)} combinations, at "
            f"learning rates of {rates}. Where it did, the search passed over them.",
        )
    for name, arm in arms.items():
        if missed := arm.missed_target:
            yield finding(
                "target_missed",
                f"In {missed} of {len(plan.folds)} folds, {name} could not bring "
                f"{CRITERIA[plan.spec.criterion].words} to the target on the tuning rows, and took "
                "what came nearest.",
            )


def on_operating_point(plan: Plan, baseline: HeldOut) -> Iterator[Finding]:
    """Yield findings about a baseline that selects fewer rows than its operating point asks."""
    point, scores = plan.operating_point, baseline.scores
    selected, wanted = baseline.decisions.sum(), int(allowance(point.top, len(scores)))
    if point.threshold and (asked := np.sum(scores >= point.threshold)) > selected:
        yield finding(
            "budget_raises_threshold",
            f"At a threshold of {point.threshold:g}, the baseline would select {asked:,} of the "
            f"{len(scores):,} held-out rows, which is over the `budget`. Its threshold is "
            f"{baseline.stored_rule.fallback:.3g} instead, which selects {selected:,}.",
        )
    elif not point.threshold and selected < _FILLED * wanted:
        yield finding(
            "top_not_filled",
            f"The baseline selects {selected:,} held-out rows where `top` allows {wanted:,}, since "
            "many have the same score. Add features that tell them apart.",
        )


def on_devices(devices: Sequence[str]) -> Iterator[Finding]:
    """Yield a finding for each fault that kept training off a GPU."""
    for device in devices:
        if device.startswith(GPU_UNUSABLE):
            yield finding(
                "gpu_unusable",
                f"A worker trained on its CPU, since it could not use its GPU: "
                f"{device.removeprefix(GPU_UNUSABLE)}. The results stand, but took longer. The "
                f"operator can set {DEVICE} to cuda to make that an error.",
            )


def on_skill(plan: Plan, baseline: Arm, by_seed: SeedMetricsTable) -> Iterator[Finding]:
    """Yield findings about a baseline near chance, which would meet almost any criterion."""
    skill = baseline.audit.overall.rates.balanced_accuracy
    if skill.value is None or skill.low is None:
        return
    if skill.low <= 0.5:
        low, high = map(number, ends(skill))
        yield finding(
            "no_skill",
            f"The baseline may be no better than chance: its balanced accuracy is "
            f"{number(skill.value)} (interval {low} to {high}), where guessing "
            f"gives 0.5. Its fairness then says little. {plan.spec.learner.underfit_hint}",
        )
        return
    weak = by_seed.overall("balanced_accuracy") - 0.5 < LEAST_SKILL * (skill.value - 0.5)
    if seeds := ", ".join(map(str, compress(plan.spec.seeds, weak))):
        yield finding(
            "weak_seed",
            f"With seed {seeds}, the baseline learned next to nothing, which distorts each arm's "
            f"`mean`. {plan.spec.learner.underfit_hint}",
        )


def _leaks_label(feature: Feature, rows: Rows, labels: Codes) -> bool:
    """Tell whether a feature separates the classes by missingness, category or a threshold."""
    if np.bincount(labels).min() < _FEW_ROWS:
        return False
    missing, values = feature.missing[rows], values_of(feature)[rows]
    if (missing == labels).all() or (missing != labels).all():
        return True
    negatives, positives = values[labels == 0], values[labels == 1]
    if isinstance(feature, Numbers):
        return bool(negatives.max() < positives.min() or positives.max() < negatives.min())
    return not np.isin(negatives, positives).any()


def _counts_rows(feature: Feature) -> bool:
    if not isinstance(feature, Numbers) or len(feature.values) < _FEW_ROWS:
        return False
    return bool((np.diff(np.sort(feature.values)) == 1).all())
