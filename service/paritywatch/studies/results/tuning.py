"""What each fold chooses, from its tuning rows alone: settings, strengths and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paritywatch.arrays import Floats, Mask
from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.mitigation import Constraint, Fit
from paritywatch.mitigation.budget import Budget
from paritywatch.mitigation.group_gaps import GroupGaps
from paritywatch.studies.arms import ARMS
from paritywatch.studies.arms.definition import Tuning
from paritywatch.studies.config import ArmChoice, TrainingSettings
from paritywatch.studies.data.folds import Fold
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.runs import ensemble
from paritywatch.studies.planning.shards import Results, probability
from paritywatch.studies.results.objective import choose_model, miss_cost_of


class TuningRows:
    """These are the rows that one fold tunes on, each scored by models that never saw it."""

    def __init__(self, plan: Plan, results: Results, fold: Fold) -> None:
        self.plan, self.results, self.fold, cohort = plan, results, fold, plan.cohort
        rows = np.concatenate([np.empty(0, np.intp), *(each.rows for each in fold.inner_folds)])
        self.positions = rows
        self.labels, self.codes = cohort.labels[rows], cohort.groups.codes[rows]
        self.weights = None if cohort.weights is None else cohort.weights[rows]
        self.groups = len(cohort.groups.names)

    def logits(self, arm: ArmChoice, settings: TrainingSettings, strength: float = 0) -> Floats:
        """Return an arm's log-odds, of shape (seeds, rows)."""
        spec, folds = self.plan.spec, self.fold.inner_folds
        runs = [ensemble(spec, arm, fold.split, settings, strength) for fold in folds]
        return np.hstack(list(map(self.results.logits, runs, [fold.rows for fold in folds])))

    def scores(self, arm: ArmChoice, settings: TrainingSettings, strength: float = 0) -> Floats:
        """Return an arm's probabilities, averaged over the seeds."""
        return np.asarray(probability(self.logits(arm, settings, strength)).mean(axis=0))

    def gaps(self, decisions: Mask) -> GroupGaps:
        """Measure the criterion's gaps in these decisions of the tuning rows."""
        cohort = self.plan.cohort
        everywhere = np.zeros(len(cohort.labels), bool)
        everywhere[self.positions] = decisions
        gaps = GroupGaps.of(cohort.audit_inputs(everywhere), 0, cohort.spec.criterion)
        return gaps.within(np.sort(self.positions))

    def loss(self, settings: TrainingSettings) -> float:
        """Return the baseline's cross-entropy, which is infinite if its training diverged."""
        splits = [self.fold.split, *(each.split for each in self.fold.inner_folds)]
        if any((split, settings) in self.results.diverged for split in splits):
            return np.inf
        labeled = self.labels >= 0
        logits = self.logits(self.plan.spec.arms[0], settings)[:, labeled]
        return float(np.mean(np.logaddexp(0, logits) - self.labels[labeled] * logits))


@dataclass(frozen=True)
class TunedFold:
    """This holds the settings that one fold chose, and tunes each arm with them."""

    rows: TuningRows
    settings: TrainingSettings
    losses: list[float]
    """Each point of a grid has a loss, which is infinite if training diverged."""
    no_leveling_down: bool = True

    @property
    def fold(self) -> Fold:
        """Return the fold that is tuned."""
        return self.rows.fold

    @cached_property
    def _baseline(self) -> tuple[Floats, Mask]:
        """Return the baseline's scores on the tuning rows, and its decisions."""
        scores = self.rows.scores(self.rows.plan.spec.arms[0], self.settings)
        return scores, scores >= self.rows.plan.operating_point.threshold_for(scores)

    @cached_property
    def _gaps(self) -> GroupGaps:
        return self.rows.gaps(self._baseline[1])

    @cached_property
    def _miss_cost(self) -> float:
        rows = self.rows
        if rows.plan.spec.fills_budget:
            return np.inf
        return miss_cost_of(rows.plan, self._baseline[0], rows.labels, rows.weights)

    def constraint(self, arm: ArmChoice) -> Constraint:
        """Return what a tuned arm aims at, with the cost and the gaps that the tuning rows show."""
        plan, share = self.rows.plan, self.rows.plan.operating_point.budget
        return replace(
            plan.constraint(arm),
            miss_cost=self._miss_cost,
            budget=Budget.of(share, self._baseline[1], self.rows.codes) if share < 1 else None,
            no_leveling_down=self.no_leveling_down,
            effect=plan.spec.effect,
            tied=self._gaps.tied,
            negligible=self._gaps.negligible,
        )

    def choose_strength(self, arm: ArmChoice) -> tuple[float, bool]:
        """Return the arm's strength, and whether it meets the target."""
        rows, point, method = self.rows, self.rows.plan.operating_point, ARMS[arm.kind]
        if not method.penalty:
            return 0, True
        strengths = method.strengths(arm)
        scores = (rows.scores(arm, self.settings, strength) for strength in strengths)
        cells = (cells_of(rows.labels, each >= point.threshold_for(each)) for each in scores)
        # The rows of unknown group come first. They count toward net benefit, but in no ratio.
        counts = [Counts.of(each, rows.codes + 1, rows.groups + 1, rows.weights) for each in cells]
        best, on_target = choose_model(counts, self.constraint(arm), self._gaps.names)
        return strengths[best], on_target

    def fit_rules(self, arm: ArmChoice, strength: float, thresholds: Sequence[float]) -> list[Fit]:
        """Fit a rule to the seeds' mean score and to each seed's own, from these thresholds."""
        rows, plan, method = self.rows, self.rows.plan, ARMS[arm.kind]
        scores, constraint = np.empty((len(thresholds), 0)), plan.constraint(arm)
        if method.tuned:
            scores = with_mean(probability(rows.logits(arm, self.settings, strength)))
            constraint = self.constraint(arm)
        shared = rows.labels, rows.codes, rows.weights, rows.groups, plan.majority
        return [
            method.decide(arm, Tuning(own, *shared, constraint, threshold))
            for own, threshold in zip(scores, thresholds, strict=True)
        ]


def tune(plan: Plan, results: Results, fold: Fold) -> TunedFold:
    """Choose a fold's training settings."""
    grid, rows = plan.spec.candidates(), TuningRows(plan, results, fold)
    losses = [rows.loss(settings) for settings in grid] if len(grid) > 1 else []
    if min(losses, default=0) == np.inf:
        raise InputError(
            f"Training diverged with every combination in the grid, on the training rows "
            f"{fold.split.name}. Add a lower value to grid.learning_rate."
        )
    return TunedFold(rows, grid[np.argmin(losses) if losses else 0], losses)


def with_mean(scores: Floats) -> Floats:
    """Put the mean of the seeds' scores before them, as one more row."""
    return np.vstack([scores.mean(axis=0), scores])
