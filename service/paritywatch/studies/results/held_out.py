"""Each arm's predictions for the rows that its models never saw, and the table of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.arrays import Floats, Mask
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import Rule
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cohort import unused_name
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.runs import Run, ensemble
from paritywatch.studies.planning.shards import Results, probability
from paritywatch.studies.results.tuning import TunedFold, with_mean
from paritywatch.table import Table


@dataclass(frozen=True)
class HeldOut:
    """These are one arm's predictions for the plan's `held_out` rows, and what it chose."""

    scores: Floats
    """These are averaged over the seeds."""
    decisions: Mask
    by_seed: list[Mask]
    strengths: list[float]
    """Each fold chose this strength of the penalty."""
    missed_target: int
    """In this many folds, a tuned arm missed the target on the tuning rows."""
    stored_runs: list[Run]
    stored_rule: Rule


def hold_out(
    plan: Plan, results: Results, folds: Sequence[TunedFold], final: TunedFold, arm: ArmChoice
) -> HeldOut:
    """Tune an arm in every fold, and collect its scores and decisions from the test rows.

    `top` and `budget` are applied to all held-out scores together, as a team would apply them to
    its list of people. That reads no label, and compares the arms at the same number of decisions.
    """
    point, codes = plan.operating_point, plan.cohort.groups.codes[plan.held_out]
    every = {tuned.fold: tuned for tuned in [*folds, final]}
    chosen = {fold: tuned.choose_strength(arm) for fold, tuned in every.items()}
    strengths = [chosen[tuned.fold][0] for tuned in folds]
    scores = scores_at(plan, results, folds, arm, strengths)
    start = list(map(point.threshold_for, scores))
    fits = {fold: tuned.fit_rules(arm, chosen[fold][0], start) for fold, tuned in every.items()}

    thresholds = np.empty_like(scores)
    for fold in plan.folds:
        test = np.searchsorted(plan.held_out, fold.test)
        thresholds[:, test] = [fit.rule.row_thresholds(codes[test]) for fit in fits[fold]]
    together, *by_seed = map(point.decide, scores, thresholds)
    return HeldOut(
        scores[0],
        together,
        by_seed,
        strengths,
        missed_target=sum(not (chosen[f][1] and fits[f][0].on_target) for f in plan.folds),
        stored_runs=ensemble(
            plan.spec, arm, final.fold.split, final.settings, chosen[final.fold][0]
        ),
        stored_rule=point.within_budget(fits[final.fold][0].rule, scores[0], codes),
    )


def scores_at(
    plan: Plan,
    results: Results,
    folds: Sequence[TunedFold],
    arm: ArmChoice,
    strengths: Sequence[float],
) -> Floats:
    """Return the seeds' mean held-out scores and then each seed's, at each fold's strength."""
    scores = np.zeros((len(plan.spec.seeds), len(plan.cohort.labels)))
    for tuned, strength in zip(folds, strengths, strict=True):
        runs = ensemble(plan.spec, arm, tuned.fold.split, tuned.settings, strength)
        scores[:, tuned.fold.test] = probability(results.logits(runs, tuned.fold.test))
    return with_mean(scores[:, plan.held_out])


def prediction_table(plan: Plan, arms: Mapping[str, HeldOut]) -> tuple[Table, dict[str, AuditSpec]]:
    """Return the table to download, and for each arm the spec that audits it there."""
    cohort, roles = plan.cohort, plan.held_out_roles()
    folds = np.zeros(len(cohort.labels), np.int32)
    for number, fold in enumerate(plan.folds, 1):
        folds[fold.test] = number

    def column(name: str, values: NDArray[np.generic] | pl.Series) -> pl.Series:
        return pl.Series(unused_name(name, roles.columns), values)

    # A decision is spelled as the label is, since an audit wants the same two values in both.
    words = cohort.label_words
    source = cohort.selection.source_rows
    rows = plan.held_out if source is None else source[plan.held_out]
    columns = [column("row", rows + 1), column("fold", folds[plan.held_out])]
    columns += roles.frame.get_columns()
    specs = {}
    for name, held_out in arms.items():
        score = column(f"{name}_score", held_out.scores)
        prediction = column(f"{name}_prediction", words.gather(held_out.decisions.view(np.uint8)))
        columns += [score, prediction]
        named = {"score": score.name, "prediction": prediction.name}
        specs[name] = plan.held_out_audit().model_copy(update=named)
    return replace(roles, frame=pl.DataFrame(columns)), specs
