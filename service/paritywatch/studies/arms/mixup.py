"""Mixup (Zhang et al. 2017) within each group, until all are the size of the largest."""

import numpy as np
from numpy.typing import NDArray

from paritywatch.shard_format import TrainingExamples
from paritywatch.studies.arms.definition import ArmDefinition
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cells import Cells

_MIXING_STREAM = 1
"""This keeps the random draws for mixing apart from those that shuffle the batches."""


def _shortfalls(cells: Cells) -> NDArray[np.intp]:
    """Return how many rows each group has fewer than the largest, or 0 if it has none to mix."""
    return np.where(cells.sizes > 0, cells.sizes.max() - cells.sizes, 0)


def _blend(arm: ArmChoice, cells: Cells, seed: int) -> list[TrainingExamples]:
    wanted = _shortfalls(cells)
    if arm.favor == "majority":
        wanted = wanted.sum() * (np.arange(len(wanted)) == cells.sizes.argmax())
    generator = np.random.default_rng([seed, _MIXING_STREAM])
    blends, examples = [], cells.examples()
    for group in np.flatnonzero(wanted):
        members = np.flatnonzero(cells.codes == group)
        mixed, partners = examples[generator.choice(members, (2, wanted[group]))]
        share = generator.beta(arm.alpha, arm.alpha, len(mixed))
        mixed["partner"], mixed["share"] = partners["row"], share
        mixed["target"] = share * mixed["target"] + (1 - share) * partners["target"]
        blends.append(mixed)
    return blends


ARM = ArmDefinition(
    requires="blended examples",
    augment=_blend,
    count_added=lambda cells: int(_shortfalls(cells).sum()),
)
