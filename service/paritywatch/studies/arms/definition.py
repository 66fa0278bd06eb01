"""What an arm may change: the examples, the loss, the length policy or the decision rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Codes, Floats
from paritywatch.mitigation import CandidateName, Constraint, Fit, unchanged
from paritywatch.shard_format import Gaps, LengthPolicy, TrainingExamples
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cells import Cells
from paritywatch.studies.learners.definition import Capability


class Tuning(NamedTuple):
    """A decision rule is fitted to this. Only an arm that is `tuned` is given scores."""

    scores: Floats
    labels: Codes
    codes: Codes
    weights: Floats | None
    groups: int
    majority: int
    constraint: Constraint
    threshold: float
    """The model decides at this score, unless the arm changes that."""


@dataclass(frozen=True)
class ArmDefinition:
    """Each field says how an arm differs from the baseline, which keeps all the defaults."""

    requires: Capability | None = None
    """A learner without this refuses the arm."""
    weights: Callable[[ArmChoice, Cells], Floats] | None = None
    """This returns the weight of each (group, label) cell, up to a constant factor."""
    augment: Callable[[ArmChoice, Cells, int], list[TrainingExamples]] | None = None
    """This returns further examples, drawn with the given seed."""
    count_added: Callable[[Cells], int] = lambda cells: 0
    """This returns how many examples `augment` adds, without drawing them."""
    length_policy: LengthPolicy | None = None
    penalty: Callable[[Constraint, Cells, float], Gaps] | None = None
    """This returns a term of the loss, at one of the arm's `strengths`."""
    tuned: bool = False
    """This is true if the arm needs scores on tuning rows."""
    decide: Callable[[ArmChoice, Tuning], Fit] = lambda arm, tuning: Fit(
        unchanged(tuning.groups, tuning.threshold), on_target=True, exact=True
    )
    policy_kind: Callable[[ArmChoice], CandidateName] = lambda arm: "none"
    """This names the rule from `decide` in a stored model's policy."""

    def strengths(self, arm: ArmChoice) -> list[float]:
        """Return the penalty's strengths in ascending order from 0, which is no penalty."""
        return [0, *sorted(set(arm.strengths))] if self.penalty else [0]

    def examples(self, arm: ArmChoice, cells: Cells, seed: int) -> TrainingExamples:
        """Return the arm's training examples. A row of unknown group is left unchanged."""
        examples = cells.examples()
        if self.weights and (known := examples["cell"] > 0).any():
            # An empty cell's weight divides by zero, and no example takes it.
            with np.errstate(divide="ignore", invalid="ignore"):
                weights = self.weights(arm, cells).ravel()[examples["cell"][known] - 1]
            examples["weight"][known] = weights / weights.mean()
        if self.augment:
            return np.concatenate([examples, *self.augment(arm, cells, seed)])
        return examples
