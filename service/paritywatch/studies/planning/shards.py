"""Writing a plan's shards for the training process, and reading their results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Floats, Rows
from paritywatch.shard_format import SHARD, Gaps, Result, Shard, Task, Trained, TrainingSet, save
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import TrainingSettings
from paritywatch.studies.data.folds import TrainSplit
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.runs import Run
from paritywatch.studies.spec import BASELINE


@dataclass(frozen=True)
class Results:
    """This holds what training gave for each run of a plan."""

    trained: dict[Run, Trained]
    """The log-odds are those of the rows that the run's split scores."""
    diverged: set[tuple[TrainSplit, TrainingSettings]]
    """These are the points of a grid at which any of a split's runs diverged."""
    devices: list[str]

    def logits(self, runs: Sequence[Run], rows: Rows) -> Floats:
        """Return the log-odds, of shape (runs, rows), from runs that share one split."""
        positions = np.searchsorted(runs[0].split.scored, rows)
        return np.array([self.trained[run].logits[positions] for run in runs], np.float64)


def write_shard(plan: Plan, index: int, folder: Path) -> None:
    """Write what `python -m paritywatch_workers.training FOLDER` needs to train one shard.

    If the plan `reads_sequences`, the caller must add the dataset's sequences.bin to the folder.

    Args:
        plan: The study, from `plan_study`.
        index: The shard to write, from 0 to `plan.shards - 1`.
        folder: The folder to write to, which is created if need be.
    """
    spec, learner = plan.spec, plan.spec.learner
    arms = {arm.name: arm for arm in spec.arms}
    searched = len(spec.candidates()) > 1

    # Tasks that are given the same object share it in the file and in training.
    @cache
    def inputs(split: TrainSplit) -> NDArray[Any]:
        return learner.inputs(plan.sources, split.train)

    @cache
    def training_set(split: TrainSplit, name: str, seed: int) -> TrainingSet:
        arm, cells = arms[name], plan.cohort.cells(split.train)
        return TrainingSet(inputs(split), ARMS[arm.kind].examples(arm, cells, seed))

    @cache
    def gaps(split: TrainSplit, name: str, strength: float) -> Gaps | None:
        penalty, cells = ARMS[arms[name].kind].penalty, plan.cohort.cells(split.train)
        if penalty is None:
            return None
        point = plan.operating_point
        described = penalty(plan.constraint(arms[name]), cells, strength)
        return replace(described, threshold=point.threshold, top=point.top)

    def task(run: Run) -> Task:
        arm, method = arms[run.arm], ARMS[arms[run.arm].kind]
        owner = run.arm if method.weights or method.augment else BASELINE
        plain = Task(
            training_set(run.split, owner, run.seed if method.augment else 0),
            run.split.scored,
            run.seed,
            gaps(run.split, run.arm, run.strength),
            keep_weights=run.split is plan.final.split,
            may_diverge=searched,
        )
        return learner.task(plain, spec.setup(arm, run.settings, plan.sources))

    tasks = list(map(task, plan.networks[index]))
    save(folder / SHARD, Shard(f"{plan.fingerprint}/{index}", learner.entry_point, tasks))


def read_result(plan: Plan, index: int, path: Path) -> Result:
    """Read one shard's result, or raise `StaleFileError` if the file holds anything else."""
    return Result.read(path, f"{plan.fingerprint}/{index}", f"shard {index} of this study")


def read_results(plan: Plan, paths: Sequence[Path]) -> Results:
    """Read the result of every shard, from paths in the order of the shards."""
    trained: dict[Run, Trained] = {}
    devices = set()
    for index, (runs, path) in enumerate(zip(plan.networks, paths, strict=True)):
        result = read_result(plan, index, path)
        logits = np.split(result.logits, np.cumsum([len(run.split.scored) for run in runs])[:-1])
        trained |= zip(runs, map(Trained, logits, result.weights, result.diverged), strict=True)
        devices.add(result.device)
    diverged = {(run.split, run.settings) for run, each in trained.items() if each.diverged}
    return Results(trained, diverged, sorted(devices))


def probability(logits: Floats) -> Floats:
    """Convert log-odds to probabilities."""
    return np.exp(-np.logaddexp(0, -logits))
