"""What each fold chooses, from its tuning rows alone: settings, strengths and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation import (
    Constraint,
    Fit,
    Rule,
    cut_scores,
    reject_option,
    search_group_thresholds,
    unchanged,
)
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.studies.choices import ArmChoice, TrainingSettings
from paritywatch.studies.folds import Fold
from paritywatch.studies.networks import Network, ensemble, strengths_of
from paritywatch.studies.parts import Results, probability
from paritywatch.studies.plan import Plan

THRESHOLD = 0.5
_WIDENINGS = np.linspace(0, 1, 200, endpoint=False)


@dataclass(frozen=True)
class Fitted:
    """One arm, as one fold made it."""

    networks: list[Network]
    """One for each seed."""
    rule: Rule
    """For their mean score."""
    seed_rules: list[Rule]
    """For each one's own score."""
    on_target: bool = True
    """Whether a tuned arm met the target on the tuning rows."""


@dataclass(frozen=True)
class Tuned:
    fold: Fold
    settings: TrainingSettings
    losses: list[float]
    """Of each combination in the grid, if there are several. Infinite if training diverged."""
    arms: dict[str, Fitted]


def tune(plan: Plan, results: Results, fold: Fold) -> Tuned:
    grid, tuner = plan.spec.grid.around(plan.spec.training), _Tuner(plan, results, fold)
    losses = [tuner.loss(settings) for settings in grid] if len(grid) > 1 else []
    if min(losses, default=0) == np.inf:
        raise InputError(
            f"Training diverged with every combination in the grid, on the training rows "
            f"{fold.sample.name}. Add a lower value to grid.learning_rate."
        )
    settings = grid[np.argmin(losses) if losses else 0]
    return Tuned(fold, settings, losses, {a.name: tuner.fit(a, settings) for a in plan.spec.arms})


class _Tuner:
    def __init__(self, plan: Plan, results: Results, fold: Fold) -> None:
        self.plan, self.results, self.fold = plan, results, fold
        rows = np.concatenate([np.empty(0, np.intp), *(each.rows for each in fold.rehearsals)])
        self.labels, self.codes = plan.cohort.labels[rows], plan.cohort.groups.codes[rows]
        self.groups = len(plan.cohort.groups.names)

    def loss(self, settings: TrainingSettings) -> float:
        samples = [self.fold.sample, *(each.sample for each in self.fold.rehearsals)]
        if any((sample, settings) in self.results.diverged for sample in samples):
            return np.inf
        labeled = self.labels >= 0
        logits = self._logits(self.plan.spec.arms[0], settings)[:, labeled]
        return float(np.mean(np.logaddexp(0, logits) - self.labels[labeled] * logits))

    def fit(self, arm: ArmChoice, settings: TrainingSettings) -> Fitted:
        spec = self.plan.spec
        goal = Constraint(
            spec.criterion, self.plan.cohort.reference, spec.band, spec.target, arm.min_sensitivity
        )
        strength, on_target, rule = 0.0, True, unchanged(self.groups, THRESHOLD)
        if arm.kind == "fairness_penalty":
            strength, on_target = self._choose_strength(arm, settings, goal)
        networks = ensemble(spec, arm, self.fold.sample, settings, strength)
        if arm.kind == "group_thresholds":
            scores = probability(self._logits(arm, settings))
            fit, *by_seed = (self._search(each, goal) for each in (scores.mean(axis=0), *scores))
            return Fitted(networks, fit.rule, [each.rule for each in by_seed], fit.on_target)
        if arm.kind == "reject_option":
            favored = (np.arange(self.groups) == self.plan.majority) == (arm.favor == "majority")
            rule = reject_option(favored, arm.tau, two_sided=arm.two_sided, threshold=THRESHOLD)
        return Fitted(networks, rule, [rule] * len(networks), on_target)

    def _logits(self, arm: ArmChoice, settings: TrainingSettings, strength: float = 0) -> Floats:
        """(seeds, tuning rows)"""
        spec = self.plan.spec
        return np.hstack(
            [
                self.results.logits(ensemble(spec, arm, each.sample, settings, strength), each.rows)
                for each in self.fold.rehearsals
            ]
        )

    def _search(self, scores: Floats, goal: Constraint) -> Fit:
        cuts = cut_scores(scores, self.labels, self.codes, self.groups, threshold=THRESHOLD)
        return search_group_thresholds(cuts, goal)

    def _choose_strength(
        self, arm: ArmChoice, settings: TrainingSettings, goal: Constraint
    ) -> tuple[float, bool]:
        """The most accurate of those that come nearest to the target, and whether it meets it."""
        strengths = strengths_of(arm)
        scores = (probability(self._logits(arm, settings, s)).mean(axis=0) for s in strengths)
        decisions = [each >= THRESHOLD for each in scores]
        counts = [Counts.of(cells_of(self.labels, d), self.codes, self.groups) for d in decisions]
        misses = _misses(counts, goal)
        wrong = [np.count_nonzero(decided != self.labels) for decided in decisions]
        miss, _, strength = min(zip(misses, wrong, strengths, strict=True))
        return strength, bool(miss == 0)


def _misses(counts: Sequence[Counts], goal: Constraint) -> list[float]:
    """For each model, how far the target must be widened to hold its rates. The first model is
    the baseline, and a rate that it has must not become undefined."""
    rates = np.array([goal.rates(each) for each in counts])  # (models, rates, groups)
    defined = np.isfinite(rates[0]) & np.isfinite(rates[0][:, [goal.reference]])
    if defined.sum(axis=1).max() < 2:
        return [np.inf] * len(counts)
    limits = (goal.limits(rates[..., [goal.reference]], widening) for widening in _WIDENINGS)
    held = [((low <= rates) & (rates <= high))[:, defined].all(axis=1) for low, high in limits]
    misses = np.where(held, _WIDENINGS[:, None], 1).min(axis=0)
    # Deciding everyone alike is parity of a kind, but no use.
    overall = Counts(*np.sum(counts, axis=2).T)
    skills = np.nan_to_num(RATES["informedness"](overall))
    useful = (overall.tp > 0) & (skills >= min(LEAST_SKILL * skills[0], skills[0]))
    return list(np.where(useful, misses, np.inf))
