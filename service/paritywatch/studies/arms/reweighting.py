"""The paper's reweighting: inversely to a group's size or, for the majority, in proportion."""

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.studies.arms.definition import ArmDefinition
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cells import Cells


def _weights(arm: ArmChoice, cells: Cells) -> Floats:
    sizes = np.repeat(cells.sizes[:, None], 2, axis=1).astype(np.float64)
    return sizes if arm.favor == "majority" else 1 / sizes


ARM = ArmDefinition(requires="sample weights", weights=_weights)
