"""What each fold chooses, from its tuning rows alone: settings, strengths and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation import Constraint, Rule
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.studies.arms import ARMS
from paritywatch.studies.arms.definition import THRESHOLD, Tuning
from paritywatch.studies.config import ArmChoice, TrainingSettings
from paritywatch.studies.data.folds import Fold
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.runs import Run, ensemble
from paritywatch.studies.planning.shards import Results, probability

_WIDENINGS = np.linspace(0, 1, 200, endpoint=False)


@dataclass(frozen=True)
class FittedArm:
    """This is one arm, as one fold fitted it."""

    runs: list[Run]
    """There is one run for each seed."""
    rules: list[Rule]
    """The first decides the seeds' mean score, and the others decide each seed's own."""
    on_target: bool
    """This is false if a tuned arm missed the target on the tuning rows."""


@dataclass(frozen=True)
class TunedFold:
    """This holds the settings that one fold chose, and the arms fitted with them."""

    fold: Fold
    settings: TrainingSettings
    losses: list[float]
    """Each point of a grid has a loss, which is infinite if training diverged."""
    arms: dict[str, FittedArm]


def tune(plan: Plan, results: Results, fold: Fold) -> TunedFold:
    """Choose a fold's training settings, and then each arm's strength and decision rule."""
    grid, tuner = plan.spec.candidates(), _Tuner(plan, results, fold)
    losses = [tuner.loss(settings) for settings in grid] if len(grid) > 1 else []
    if min(losses, default=0) == np.inf:
        raise InputError(
            f"Training diverged with every combination in the grid, on the training rows "
            f"{fold.split.name}. Add a lower value to grid.learning_rate."
        )
    settings = grid[np.argmin(losses) if losses else 0]
    arms = {arm.name: tuner.fit(arm, settings) for arm in plan.spec.arms}
    return TunedFold(fold, settings, losses, arms)


class _Tuner:
    def __init__(self, plan: Plan, results: Results, fold: Fold) -> None:
        self.plan, self.results, self.fold = plan, results, fold
        rows = np.concatenate([np.empty(0, np.intp), *(each.rows for each in fold.inner_folds)])
        self.labels, self.codes = plan.cohort.labels[rows], plan.cohort.groups.codes[rows]
        self.groups = len(plan.cohort.groups.names)

    def loss(self, settings: TrainingSettings) -> float:
        splits = [self.fold.split, *(each.split for each in self.fold.inner_folds)]
        if any((split, settings) in self.results.diverged for split in splits):
            return np.inf
        labeled = self.labels >= 0
        logits = self._logits(self.plan.spec.arms[0], settings)[:, labeled]
        return float(np.mean(np.logaddexp(0, logits) - self.labels[labeled] * logits))

    def fit(self, arm: ArmChoice, settings: TrainingSettings) -> FittedArm:
        plan, method, constraint = self.plan, ARMS[arm.kind], self.plan.constraint(arm)
        strength, on_target = self._choose_strength(arm, settings) if method.penalty else (0, True)
        runs = ensemble(plan.spec, arm, self.fold.split, settings, strength)
        logits = self._logits(arm, settings, strength) if method.tuned else np.empty((len(runs), 0))
        scores, rows = probability(logits), (self.labels, self.codes, self.groups, plan.majority)
        fits = [method.decide(arm, Tuning(s, *rows, constraint)) for s in (scores.mean(0), *scores)]
        return FittedArm(runs, [fit.rule for fit in fits], on_target and fits[0].on_target)

    def _logits(self, arm: ArmChoice, settings: TrainingSettings, strength: float = 0) -> Floats:
        """Return the log-odds of the tuning rows, of shape (seeds, rows)."""
        spec, folds = self.plan.spec, self.fold.inner_folds
        runs = [ensemble(spec, arm, fold.split, settings, strength) for fold in folds]
        return np.hstack(list(map(self.results.logits, runs, [fold.rows for fold in folds])))

    def _choose_strength(self, arm: ArmChoice, settings: TrainingSettings) -> tuple[float, bool]:
        """Return the most accurate strength of those nearest the target, and if it meets it."""
        strengths = ARMS[arm.kind].strengths(arm)
        scores = (probability(self._logits(arm, settings, s)).mean(axis=0) for s in strengths)
        decisions = [each >= THRESHOLD for each in scores]
        counts = [Counts.of(cells_of(self.labels, d), self.codes, self.groups) for d in decisions]
        misses = _misses(counts, self.plan.constraint(arm))
        wrong = [np.count_nonzero(decided != self.labels) for decided in decisions]
        miss, _, strength = min(zip(misses, wrong, strengths, strict=True))
        return strength, bool(miss == 0)


def _misses(counts: Sequence[Counts], constraint: Constraint) -> list[float]:
    """Return, for each model, how far the target must be widened to hold its rates.

    The first model is the baseline, and a rate that it has must not become undefined.
    """
    rates = np.array([constraint.rates(each) for each in counts])  # (models, rates, groups)
    reference = rates[..., [constraint.reference]]
    defined = np.isfinite(rates[0]) & np.isfinite(reference[0])
    if defined.sum(axis=1).max() < 2:
        return [np.inf] * len(counts)
    limits = (constraint.limits(reference, widening) for widening in _WIDENINGS)
    held = [((low <= rates) & (rates <= high))[:, defined].all(axis=1) for low, high in limits]
    misses = np.where(held, _WIDENINGS[:, None], 1).min(axis=0)
    # Deciding everyone alike gives parity, but the model is useless.
    overall = Counts(*np.sum(counts, axis=2).T)
    skills = np.nan_to_num(RATES["informedness"](overall))
    useful = (overall.tp > 0) & (skills >= min(LEAST_SKILL * skills[0], skills[0]))
    return list(np.where(useful, misses, np.inf))
