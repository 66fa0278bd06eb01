"""The networks that a study needs, and how they are divided into parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from paritywatch.limits import Limits
from paritywatch.studies.choices import ArmChoice, TrainingSettings
from paritywatch.studies.cohort import Cohort
from paritywatch.studies.costs import Cost
from paritywatch.studies.folds import Fold, Sample
from paritywatch.studies.recipes import changes_training, count_examples
from paritywatch.studies.spec import BASELINE, StudySpec

PART_WORK = 2e12
"""Multiplications in one part, which one core does in a few minutes."""
PART_BYTES = 2**29
"""Of the examples and weights in one part."""

TUNED = ("group_thresholds", "fairness_penalty")
_FEWER = "Ask for fewer seeds, arms, strengths, grid values or folds."
_LESS = "Ask for fewer epochs, seeds, arms or folds, or for a smaller model."


@dataclass(frozen=True)
class Network:
    """All that tells one of a study's networks from another."""

    sample: Sample
    settings: TrainingSettings
    arm: str
    """The arm whose examples and length policy it trains with."""
    strength: float
    """Of the penalty, or 0."""
    seed: int


def ensemble(
    spec: StudySpec, arm: ArmChoice, sample: Sample, settings: TrainingSettings, strength: float = 0
) -> list[Network]:
    """An arm's networks, one for each seed. An arm that only decides anew has the baseline's."""
    differs = changes_training(arm) or spec.length_policy(arm) != spec.length_policy(spec.arms[0])
    owner = arm.name if differs else BASELINE
    return [Network(sample, settings, owner, strength, seed) for seed in spec.seeds]


def strengths_of(arm: ArmChoice) -> list[float]:
    """Rising from 0, which is the baseline's own network."""
    return [0, *sorted(set(arm.strengths))] if arm.kind == "fairness_penalty" else [0]


def is_tuned(spec: StudySpec) -> bool:
    return len(spec.grid.around(spec.training)) > 1 or any(arm.kind in TUNED for arm in spec.arms)


def list_networks(spec: StudySpec, folds: Sequence[Fold], limits: Limits) -> list[Network]:
    """Every network that tuning could choose is trained too, so that no part waits for another."""
    networks: dict[Network, None] = {}
    for network in _wanted(spec, folds):
        networks[network] = None
        limits.enforce("study_networks", len(networks), "The study trains {} networks", _FEWER)
    return list(networks)


def _wanted(spec: StudySpec, folds: Sequence[Fold]) -> Iterator[Network]:
    grid = spec.grid.around(spec.training)
    rehearsed = [arm for arm in spec.arms if arm.kind in (BASELINE, *TUNED)]
    for fold in folds:
        samples = [(fold.sample, spec.arms), *((r.sample, rehearsed) for r in fold.rehearsals)]
        for sample, arms in samples:
            for settings, arm in product(grid, arms):
                for strength in strengths_of(arm):
                    yield from ensemble(spec, arm, sample, settings, strength)


def divide(
    networks: Sequence[Network], spec: StudySpec, cohort: Cohort, cost: Cost, limits: Limits
) -> list[list[Network]]:
    """Runs of networks, each of bounded time and memory. They follow from the study alone."""
    arms = {arm.name: arm for arm in spec.arms}
    sizes = {
        (sample, arm): count_examples(arms[arm], cohort, sample.train)
        for sample, arm in {(network.sample, network.arm) for network in networks}
    }
    limits.enforce(
        "cells",
        max(cohort.table.rows, *sizes.values()) * cost.inputs,
        "With an input for each category, a network's examples have {} cells",
        "Use fewer rows or features, or merge rare categories.",
    )

    parts: list[list[Network]] = [[]]
    work = size = 0.0
    for network in networks:
        examples = sizes[network.sample, network.arm]
        own = network.settings.epochs * examples * cost.work[network.arm]
        if parts[-1] and (work + own > PART_WORK or size > PART_BYTES):
            parts.append([])
            work = size = 0
        if not parts[-1] or parts[-1][-1].sample is not network.sample:
            size += 4 * cohort.table.rows * cost.inputs
        parts[-1].append(network)
        work += own
        size += 24 * examples + 4 * cost.weights
    limits.enforce("study_parts", len(parts), "The study's work takes {} parts", _LESS)
    return parts
