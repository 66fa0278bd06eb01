"""Each arm's predictions for the rows that its models never saw, and the table of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.arrays import Floats
from paritywatch.fairness.spec import AuditSpec
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cohort import unused_name
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.runs import ensemble
from paritywatch.studies.planning.shards import Results, probability
from paritywatch.studies.results.metrics import Decisions
from paritywatch.studies.results.tuning import TunedFold
from paritywatch.table import Table


@dataclass(frozen=True)
class HeldOut:
    """These are one arm's predictions, in the order of the plan's `held_out` rows."""

    scores: Floats
    """These are averaged over the seeds."""
    decisions: Decisions
    by_seed: list[Decisions]


def hold_out(plan: Plan, results: Results, folds: Sequence[TunedFold], arm: ArmChoice) -> HeldOut:
    """Collect an arm's scores and decisions from the test rows of every fold."""
    rows = len(plan.cohort.labels)
    mean, decisions = np.zeros(rows), np.zeros((1 + len(plan.spec.seeds), rows), bool)
    for tuned in folds:
        fitted, test = tuned.arms[arm.name], tuned.fold.test
        scores = probability(results.logits(fitted.runs, test))
        mean[test] = scores.mean(axis=0)
        pairs = zip(fitted.rules, [mean[test], *scores], strict=True)
        codes = plan.cohort.groups.codes[test]
        decisions[:, test] = [rule.decide(each, codes) for rule, each in pairs]
    together, *by_seed = decisions[:, plan.held_out]
    return HeldOut(mean[plan.held_out], together, by_seed)


def scores_at(
    plan: Plan, results: Results, folds: Sequence[TunedFold], arm: ArmChoice, strength: float
) -> Floats:
    """Return the held-out scores as if every fold had chosen this strength of the penalty."""
    scores = np.zeros(len(plan.cohort.labels))
    for tuned in folds:
        runs = ensemble(plan.spec, arm, tuned.fold.split, tuned.settings, strength)
        scores[tuned.fold.test] = probability(results.logits(runs, tuned.fold.test)).mean(0)
    return scores[plan.held_out]


def prediction_table(plan: Plan, arms: Mapping[str, HeldOut]) -> tuple[Table, dict[str, AuditSpec]]:
    """Return the table to download, and for each arm the spec that audits it there."""
    cohort, roles = plan.cohort, plan.held_out_roles()
    folds = np.zeros(len(cohort.labels), np.int32)
    for number, fold in enumerate(plan.folds, 1):
        folds[fold.test] = number

    def column(name: str, values: NDArray[np.generic] | pl.Series) -> pl.Series:
        return pl.Series(unused_name(name, roles.columns), values)

    # A decision is spelled as the label is, since an audit wants the same two values in both.
    examples = [int(np.argmax(cohort.labels == label)) for label in (0, 1)]
    words = cohort.table.column(plan.spec.label).gather(examples)
    columns = [column("row", plan.held_out + 1), column("fold", folds[plan.held_out])]
    columns += roles.frame.get_columns()
    specs = {}
    for name, held_out in arms.items():
        score = column(f"{name}_score", held_out.scores)
        prediction = column(f"{name}_prediction", words.gather(held_out.decisions.view(np.uint8)))
        columns += [score, prediction]
        named = {"score": score.name, "prediction": prediction.name}
        specs[name] = plan.held_out_audit().model_copy(update=named)
    return replace(roles, frame=pl.DataFrame(columns)), specs
