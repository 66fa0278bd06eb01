"""The models that a study trains, and how they are divided into shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from paritywatch.limits import Limits
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import ArmChoice, TrainingSettings
from paritywatch.studies.data.cohort import Cohort
from paritywatch.studies.data.folds import Fold, TrainSplit
from paritywatch.studies.spec import BASELINE, StudySpec

SHARD_WORK = 2e12
"""A shard takes about this many multiplications, which one core does in a few minutes."""
SHARD_BYTES = 2**29
"""The examples and weights of a shard take about this many bytes at most."""

_FEWER = "Ask for fewer seeds, arms, strengths, grid values or folds."
_LESS = "Ask for fewer epochs, seeds, arms or folds, or for a smaller model."


@dataclass(frozen=True)
class Run:
    """A run is one model to train, identified by all that tells it from the study's others."""

    split: TrainSplit
    settings: TrainingSettings
    arm: str
    """The run uses this arm's examples, penalty and length policy."""
    strength: float
    """This is the strength of the penalty, or 0."""
    seed: int


def ensemble(
    spec: StudySpec, arm: ArmChoice, split: TrainSplit, settings: TrainingSettings, strength: float
) -> list[Run]:
    """Return an arm's run for each seed. An arm that only changes decisions has the baseline's."""
    differs = ARMS[arm.kind].weights or ARMS[arm.kind].augment or strength
    same_policy = spec.length_policy(arm) == spec.length_policy(spec.arms[0])
    owner = BASELINE if same_policy and not differs else arm.name
    return [Run(split, settings, owner, strength, seed) for seed in spec.seeds]


def list_runs(spec: StudySpec, folds: Sequence[Fold], limits: Limits) -> list[Run]:
    """Return every run that tuning could choose, so that no shard waits for another."""
    runs: dict[Run, None] = {}
    for run in _wanted(spec, folds):
        runs[run] = None
        limits.enforce("study_networks", len(runs), "The study trains {} models", _FEWER)
    return list(runs)


def _wanted(spec: StudySpec, folds: Sequence[Fold]) -> Iterator[Run]:
    grid = spec.candidates()
    tuned_arms = [arm for arm in spec.arms if arm.name == BASELINE or ARMS[arm.kind].tuned]
    for fold in folds:
        splits = [(fold.split, spec.arms), *((r.split, tuned_arms) for r in fold.inner_folds)]
        for split, arms in splits:
            for settings, arm in product(grid, arms):
                for strength in ARMS[arm.kind].strengths(arm):
                    yield from ensemble(spec, arm, split, settings, strength)


def divide(
    runs: Sequence[Run], spec: StudySpec, cohort: Cohort, sources: Sequence[Any], limits: Limits
) -> list[list[Run]]:
    """Divide the runs into shards of bounded time and memory, the same way on every worker."""
    arms = {arm.name: arm for arm in spec.arms}
    costs = {
        (arm, settings): spec.learner.cost(spec.setup(arms[arm], settings, sources), limits)
        for arm, settings in {(run.arm, run.settings) for run in runs}
    }
    sizes = {
        (split, arm): len(split.train) + ARMS[arms[arm].kind].count_added(cohort.cells(split.train))
        for split, arm in {(run.split, run.arm) for run in runs}
    }
    limits.enforce(
        "cells",
        max(cohort.table.rows, *sizes.values()) * max(cost.inputs for cost in costs.values()),
        "With an input for each category, a model's examples have {} cells",
        "Use fewer rows or features, or merge rare categories.",
    )

    shards: list[list[Run]] = [[]]
    work = size = 0.0
    for run in runs:
        cost = costs[run.arm, run.settings]
        examples = sizes[run.split, run.arm]
        own = examples * cost.work
        if shards[-1] and (work + own > SHARD_WORK or size > SHARD_BYTES):
            shards.append([])
            work = size = 0
        if not shards[-1] or shards[-1][-1].split is not run.split:
            size += 4 * cohort.table.rows * cost.inputs
        shards[-1].append(run)
        work += own
        size += 24 * examples + 4 * cost.weights
    limits.enforce("study_parts", len(shards), "The study's work takes {} shards", _LESS)
    return shards
