"""A threshold for each group on the baseline's scores: the most net benefit within the target."""

import numpy as np

from paritywatch.mitigation import Fit, cut_scores, search_group_thresholds
from paritywatch.studies.arms.definition import ArmDefinition, Tuning
from paritywatch.studies.config import ArmChoice


def _decide(arm: ArmChoice, rows: Tuning) -> Fit:
    sweeps = cut_scores(
        rows.scores,
        rows.labels,
        rows.codes,
        rows.groups,
        weights=rows.weights,
        threshold=rows.threshold,
        sizes=np.ones(len(rows.scores)),
    )
    return search_group_thresholds(sweeps, rows.constraint)


ARM = ArmDefinition(tuned=True, decide=_decide, policy_kind=lambda arm: "group_thresholds")
