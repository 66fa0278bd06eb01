"""This module detects labels that are missing in a way that misstates a group's error rates."""

from collections.abc import Sequence

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.reporting.findings import Finding, finding
from paritywatch.stats import intervals
from paritywatch.stats.estimators import proportion
from paritywatch.stats.multiplicity import bonferroni
from paritywatch.stats.partition import Partition

_ALPHA = 0.01
_UNEVEN = 0.9
"""One decision's chance of a label must be under this share of the other's to matter."""
_LEFT_OUT = "so `gaps` leaves out error rates and base rates."


def selective_labels(
    labels: Codes, decisions: Codes, attributes: Sequence[Partition]
) -> Finding | None:
    """Warn if, in some group, a row's chance of having a label depends on its decision."""
    decided = decisions >= 0
    if (labels[decided] >= 0).all():
        return None
    if (labels == 0).any() != (labels == 1).any():
        message = (
            f"All labels are alike and some rows have none, {_LEFT_OUT} If only events are "
            "recorded, set `unlabeled` to `negative`."
        )
        return finding("labels_one_class", message)
    confidence = bonferroni(_ALPHA, sum(len(attribute.names) for attribute in attributes))
    for attribute in attributes:
        rejected, selected = (
            proportion(attribute, np.where(decisions == side, labels >= 0, -1)).at(confidence)
            for side in (0, 1)
        )
        value, low, high = intervals.difference(selected, rejected)
        matters = np.abs(value) > (1 - _UNEVEN) * np.maximum(selected.value, rejected.value)
        for level in np.flatnonzero(matters & ((low > 0) | (high < 0))):
            message = (
                f"For {attribute.describe(int(level))}, {selected.value[level]:.0%} of positive "
                f"decisions have a label and {rejected.value[level]:.0%} of negative ones. The "
                f"labeled rows then misstate the errors, {_LEFT_OUT} An audit corrects for this "
                "where it can."
            )
            return finding("labels_depend_on_decision", message)
    return None
