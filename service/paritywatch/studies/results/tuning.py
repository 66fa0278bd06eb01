"""What each fold chooses, from its tuning rows alone: settings, strengths and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation import Constraint, Fit
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.studies.arms import ARMS
from paritywatch.studies.arms.definition import Tuning
from paritywatch.studies.config import ArmChoice, TrainingSettings
from paritywatch.studies.data.folds import Fold
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.runs import ensemble
from paritywatch.studies.planning.shards import Results, probability

_WIDENINGS = np.linspace(0, 1, 200, endpoint=False)


class TuningRows:
    """These are the rows that one fold tunes on, each scored by models that never saw it."""

    def __init__(self, plan: Plan, results: Results, fold: Fold) -> None:
        self.plan, self.results, self.fold, cohort = plan, results, fold, plan.cohort
        rows = np.concatenate([np.empty(0, np.intp), *(each.rows for each in fold.inner_folds)])
        self.labels, self.codes = cohort.labels[rows], cohort.groups.codes[rows]
        self.weights = None if cohort.weights is None else cohort.weights[rows]
        self.groups = len(cohort.groups.names)

    def logits(self, arm: ArmChoice, settings: TrainingSettings, strength: float = 0) -> Floats:
        """Return an arm's log-odds, of shape (seeds, rows)."""
        spec, folds = self.plan.spec, self.fold.inner_folds
        runs = [ensemble(spec, arm, fold.split, settings, strength) for fold in folds]
        return np.hstack(list(map(self.results.logits, runs, [fold.rows for fold in folds])))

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

    @property
    def fold(self) -> Fold:
        """Return the fold that is tuned."""
        return self.rows.fold

    def choose_strength(self, arm: ArmChoice) -> tuple[float, bool]:
        """Return the most accurate strength of those nearest the target, and if it meets it."""
        rows, point, method = self.rows, self.rows.plan.operating_point, ARMS[arm.kind]
        if not method.penalty:
            return 0, True
        strengths = method.strengths(arm)
        scores = (probability(rows.logits(arm, self.settings, s)).mean(axis=0) for s in strengths)
        decisions = [each >= point.threshold_for(each) for each in scores]
        cells = [cells_of(rows.labels, each) for each in decisions]
        counts = [Counts.of(each, rows.codes, rows.groups, rows.weights) for each in cells]
        misses = _misses(counts, rows.plan.constraint(arm))
        wrong = [np.count_nonzero(decided != rows.labels) for decided in decisions]
        miss, _, strength = min(zip(misses, wrong, strengths, strict=True))
        return strength, bool(miss == 0)

    def fit_rules(self, arm: ArmChoice, strength: float, thresholds: Sequence[float]) -> list[Fit]:
        """Fit a rule to the seeds' mean score and to each seed's own, from these thresholds."""
        rows, plan, method = self.rows, self.rows.plan, ARMS[arm.kind]
        scores = np.empty((len(thresholds), 0))
        if method.tuned:
            scores = with_mean(probability(rows.logits(arm, self.settings, strength)))
        shared = rows.labels, rows.codes, rows.weights, rows.groups, plan.majority
        return [
            method.decide(arm, Tuning(own, *shared, plan.constraint(arm), threshold))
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
