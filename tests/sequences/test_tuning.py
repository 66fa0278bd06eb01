"""Which strength of a penalty may be chosen."""

import numpy as np

from paritywatch.fairness.metrics.counts import Counts
from paritywatch.mitigation import Constraint
from paritywatch.studies.results.tuning import _misses


def two_groups(fp, tp):
    """Each has 100 negatives and 100 positives."""
    fp, tp = np.array([fp, tp], float)
    return Counts(0 * fp, 0 * fp, 100 - fp, fp, 100 - tp, tp)


def test_parity_that_comes_from_selecting_nearly_everyone_is_passed_over():
    biased, fair = two_groups([10, 10], [90, 50]), two_groups([20, 20], [80, 80])
    collapsed = two_groups([98, 98], [100, 100])
    goal = Constraint("equal_opportunity", 0, [0.8, 1.2], None, 0)
    before, mended, useless = _misses([biased, fair, collapsed], goal)
    assert mended == 0 < before < useless == np.inf
