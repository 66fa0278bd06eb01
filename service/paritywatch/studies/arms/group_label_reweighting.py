"""Reweighing (Kamiran and Calders 2012), by P(group) P(label) / P(group, label)."""

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.studies.arms.definition import ArmDefinition
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cells import Cells


def _weights(arm: ArmChoice, cells: Cells) -> Floats:
    return np.asarray(cells.sizes[:, None] / cells.counts * cells.counts.sum(axis=0))


ARM = ArmDefinition(requires="sample weights", weights=_weights)
