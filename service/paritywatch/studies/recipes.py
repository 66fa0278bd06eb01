"""What each arm trains on: which examples, mixed how, and weighing how much.

A recipe is made from a sample's training rows and nothing else. A row whose group is unknown is
trained on unchanged.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.studies.choices import ArmChoice, ArmKind
from paritywatch.studies.cohort import Cohort

EXAMPLE = np.dtype(
    [
        ("row", np.int32),
        ("partner", np.int32),
        ("share", np.float32),
        ("target", np.float32),
        ("weight", np.float32),
        ("cell", np.int16),
    ]
)
"""An example is `share` of a row and the rest of its partner. Its cell is 1 + 2·group + label, or
0 if its group is unknown."""

Recipe = NDArray[np.void]

_MIXING_STREAM = 1
"""Keeps the draws for mixing apart from those that shuffle the batches."""


@dataclass(frozen=True)
class _Training:
    rows: Rows
    labels: Codes
    groups: Codes

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.groups >= 0

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.groups[self.known], minlength=1)


def make_recipe(arm: ArmChoice, cohort: Cohort, rows: Rows, seed: int) -> Recipe:
    training = _Training(rows, cohort.labels[rows], cohort.groups.codes[rows].astype(np.intp))
    recipe = np.ones(len(rows), EXAMPLE)
    recipe["row"] = recipe["partner"] = rows
    recipe["target"] = training.labels
    recipe["cell"] = np.where(training.known, 1 + 2 * training.groups + training.labels, 0)
    if arm.kind == "mixup":
        return np.concatenate([recipe, *_mix(arm, training, recipe, seed)])
    if arm.kind in _WEIGHTS and training.known.any():
        weights = _WEIGHTS[arm.kind](arm, training)
        recipe["weight"][training.known] = weights / weights.mean()
    return recipe


def count_examples(arm: ArmChoice, cohort: Cohort, rows: Rows) -> int:
    """The length of the recipe, without making it."""
    if arm.kind != "mixup":
        return len(rows)
    sizes = np.bincount(cohort.groups.codes[rows].astype(np.intp) + 1, minlength=2)[1:]
    return len(rows) + int(_shortfalls(sizes).sum())


def changes_training(arm: ArmChoice) -> bool:
    """If not, the arm's examples are the baseline's."""
    return arm.kind == "mixup" or arm.kind in _WEIGHTS


def _shortfalls(sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """The rows that each group lacks of the largest. An absent group has nothing to mix."""
    return np.where(sizes > 0, sizes.max() - sizes, 0)


def _mix(arm: ArmChoice, training: _Training, plain: Recipe, seed: int) -> list[Recipe]:
    """Mixup (Zhang et al. 2017) within each group, until all are the size of the largest."""
    wanted = _shortfalls(training.sizes)
    if arm.favor == "majority":
        wanted = wanted.sum() * (np.arange(len(wanted)) == training.sizes.argmax())
    generator = np.random.default_rng([seed, _MIXING_STREAM])
    blends = []
    for group in np.flatnonzero(wanted):
        members = np.flatnonzero(training.groups == group)
        mixed, partners = plain[generator.choice(members, (2, wanted[group]))]
        share = generator.beta(arm.alpha, arm.alpha, len(mixed))
        mixed["partner"], mixed["share"] = partners["row"], share
        mixed["target"] = share * mixed["target"] + (1 - share) * partners["target"]
        blends.append(mixed)
    return blends


def _by_group(arm: ArmChoice, training: _Training) -> Floats:
    """The paper's: inversely proportional to the group's size or, for the majority, directly."""
    sizes = training.sizes[training.groups[training.known]].astype(np.float64)
    return sizes if arm.favor == "majority" else 1 / sizes


def _by_group_and_label(arm: ArmChoice, training: _Training) -> Floats:
    """Kamiran and Calders (2012): P(group) P(label) / P(group, label), up to a constant."""
    groups, labels = training.groups[training.known], training.labels[training.known]
    cells = 2 * groups + labels
    weights: Floats = (
        training.sizes[groups] / np.bincount(cells)[cells] * np.bincount(labels)[labels]
    )
    return weights


_WEIGHTS: dict[ArmKind, Callable[[ArmChoice, _Training], Floats]] = {
    "reweighting": _by_group,
    "group_label_reweighting": _by_group_and_label,
}
