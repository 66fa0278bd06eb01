"""A penalty in the loss for the gaps between groups, in a form that training can differentiate.

With the labels fixed, every count of a confusion table is affine in the shares of a group's
negatives and positives that are selected. Every rate is, or rises with, a quotient of such terms.
The logarithm of a group's ratio to the reference is therefore a signed sum of their logarithms.
"""

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import (
    RATES,
    Difference,
    Formula,
    MonotoneTransform,
    Proportion,
    Ratio,
)
from paritywatch.mitigation import Constraint
from paritywatch.shard_format import Gaps
from paritywatch.studies.arms.definition import ArmDefinition
from paritywatch.studies.data.cells import Cells

FLOOR = 0.01
"""This is added to each term, so that a group in which nobody is selected has a finite slope."""

# Nobody selected, only the negatives, only the positives: three points fix an affine function.
_NEGATIVES, _POSITIVES = np.array([0.0, 1, 0]), np.array([0.0, 0, 1])


def describe_gaps(constraint: Constraint, cells: Cells, strength: float) -> Gaps:
    """Return a gap for each group and rate, which is 0 where the rows leave the rate undefined."""
    groups, criterion, reference = cells.groups, constraint.criterion, constraint.reference
    negatives, positives = cells.counts.T[..., None]
    fp, tp = negatives * _NEGATIVES, positives * _POSITIVES
    counts = Counts(0 * fp, 0 * fp, negatives - fp, fp, positives - tp, tp)

    factors = [_factors(RATES[rate].formula, counts) for rate in CRITERIA[criterion].rates]
    powers = np.array([[power for power, _ in rate] for rate in factors])
    corners = np.array([[corner for _, corner in rate] for rate in factors])
    # Both are indexed (rates, factors), and the corners further by (groups, 3).
    defined = np.isfinite(corners).all(axis=(1, 3))
    corners = np.nan_to_num(corners, nan=1)
    slopes = np.einsum("rfgs,gh->rfghs", corners[..., 1:] - corners[..., :1], np.eye(groups))
    terms = np.hstack([corners[..., 0].reshape(-1, 1) + FLOOR, slopes.reshape(-1, 2 * groups)])

    against_reference = np.eye(groups) - np.eye(groups)[reference]
    compared = defined & defined[:, [reference]]
    signs = np.einsum(
        "qh,hg,qr,rf->qhrfg", compared, against_reference, np.eye(len(factors)), powers
    )
    return Gaps(signs.reshape(compared.size, -1), terms, strength)


def _factors(formula: Formula, counts: Counts) -> list[tuple[int, Floats]]:
    """Return a rate's affine factors, of about 0 to 1, each with its exponent of 1 or -1."""
    match formula:
        case Proportion(hits, misses):
            top, bottom = counts.total(hits), counts.total(hits + misses)
            most = bottom.max(axis=-1, keepdims=True)
            most[most == 0] = np.nan
            return [(1, top / most), (-1, bottom / most)]
        case MonotoneTransform(inner):
            return _factors(inner, counts)
        case Difference():
            return [(1, (1 + formula(counts)) / 2)]
        case Ratio(first, second):
            inverse = [(-power, term) for power, term in _factors(second, counts)]
            return [*_factors(first, counts), *inverse]
        case _:
            raise ValueError("Only a rate of decisions has a penalty.")


ARM = ArmDefinition(requires="a custom loss", penalty=describe_gaps, tuned=True)
