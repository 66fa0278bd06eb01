"""How unsure a deep ensemble is of each group (Lakshminarayanan et al. 2017)."""

import math

import numpy as np
from scipy.special import entr, stdtrit

from paritywatch.fairness.inputs import Observations
from paritywatch.fairness.metrics.counts import Floats
from paritywatch.fairness.report import Estimate
from paritywatch.inputs.values import Codes
from paritywatch.studies.report import GroupUncertainty

COIN = math.log(2)


def group_uncertainty(rows: Observations, scores: Floats) -> list[GroupUncertainty]:
    """`scores` are the mean probabilities of the ensemble's members."""
    entropy = entr(scores) + entr(1 - scores)
    groups = rows.groupings[0].groups
    subjects = np.arange(len(scores)) if rows.subjects is None else rows.subjects
    members = {name: groups.codes == code for code, name in enumerate(groups.names)}
    return [
        GroupUncertainty(
            group=name, entropy=_mean(entropy[own], subjects[own], rows.spec.confidence)
        )
        for name, own in members.items()
    ]


def _mean(entropy: Floats, subjects: Codes, confidence: float) -> Estimate:
    """With Student's interval from the jackknife over subjects."""
    _, whose, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
    mean, count = float(entropy.mean()), len(sizes)
    if count < 2:
        return Estimate.of(mean, 0, COIN)
    shifts = (np.bincount(whose, entropy) - mean * sizes) / (len(entropy) - sizes)
    error = math.sqrt((count - 1) / count * np.sum(shifts**2))
    margin = float(stdtrit(count - 1, (1 + confidence) / 2)) * error
    return Estimate.of(mean, max(mean - margin, 0), min(mean + margin, COIN))
