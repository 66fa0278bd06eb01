"""Reject option classification, which decides scores near the threshold by group."""

import numpy as np

from paritywatch.mitigation import Fit, reject_option
from paritywatch.studies.arms.definition import ArmDefinition, Tuning
from paritywatch.studies.config import ArmChoice


def _decide(arm: ArmChoice, tuning: Tuning) -> Fit:
    favored = (np.arange(tuning.groups) == tuning.majority) == (arm.favor == "majority")
    rule = reject_option(favored, arm.tau, two_sided=arm.two_sided, threshold=tuning.threshold)
    return Fit(rule, on_target=True, exact=True)


ARM = ArmDefinition(
    decide=_decide,
    policy_kind=lambda arm: "reject_option_two_sided" if arm.two_sided else "reject_option",
)
