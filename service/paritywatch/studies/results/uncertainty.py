"""How unsure a deep ensemble is of each group (Lakshminarayanan et al. 2017)."""

import math

import numpy as np
from scipy.special import entr

from paritywatch.arrays import Floats
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.reporting.estimate import estimates
from paritywatch.stats.estimators import mean
from paritywatch.stats.partition import Partition
from paritywatch.studies.report import GroupUncertainty

MAX_ENTROPY = math.log(2)


def group_uncertainty(rows: AuditInputs, scores: Floats) -> list[GroupUncertainty]:
    """Estimate each group's mean predictive entropy, from the ensemble's mean probabilities."""
    grouping = rows.groupings[0]
    subjects = np.arange(len(scores)) if rows.subjects is None else rows.subjects
    groups = Partition(grouping.name, grouping.groups.names, grouping.groups.codes, subjects)
    entropy = mean(groups, entr(scores) + entr(1 - scores), bounds=(0, MAX_ENTROPY))
    return [
        GroupUncertainty(group=name, entropy=estimate)
        for name, estimate in zip(
            groups.names, estimates(entropy.at(rows.spec.confidence)), strict=True
        )
    ]
