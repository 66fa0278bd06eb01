"""A criterion in a form that training can differentiate.

With the labels fixed, every count of a confusion table is affine in the shares of a group's
negatives and positives that are selected. Every rate is, or rises with, a quotient of such terms.
The logarithm of a group's ratio to the reference is therefore a signed sum of their logarithms.
"""

from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Floats, Rows
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import (
    RATES,
    Difference,
    Formula,
    MonotoneTransform,
    Proportion,
    Ratio,
)
from paritywatch.studies.cohort import Cohort

FLOOR = 0.01
"""Added to each term, so that a group in which nobody is selected has a finite slope."""

# Nobody selected, only the negatives, only the positives: three points fix an affine function.
_NEGATIVES, _POSITIVES = np.array([0.0, 1, 0]), np.array([0.0, 0, 1])


@dataclass(frozen=True)
class Gaps:
    """The gaps are `signs @ log(terms @ [1, *selection])`, where `selection` holds the share
    selected of each group's negatives and positives in turn."""

    signs: Floats
    """(gaps, terms)"""
    terms: Floats
    """(terms, 1 + cells)"""


def describe_gaps(criterion: CriterionName, cohort: Cohort, rows: Rows) -> Gaps:
    """A gap for each group and rate. It is 0 where these rows leave the rate undefined."""
    groups = len(cohort.groups.names)
    known = rows[cohort.groups.codes[rows] >= 0]
    cells = 2 * cohort.groups.codes[known].astype(np.intp) + cohort.labels[known]
    negatives, positives = np.bincount(cells, minlength=2 * groups).reshape(-1, 2).T[..., None]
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

    against_reference = np.eye(groups) - np.eye(groups)[cohort.reference]
    compared = defined & defined[:, [cohort.reference]]
    signs = np.einsum(
        "qh,hg,qr,rf->qhrfg", compared, against_reference, np.eye(len(factors)), powers
    )
    return Gaps(signs.reshape(compared.size, -1), terms)


def _factors(formula: Formula, counts: Counts) -> list[tuple[int, Floats]]:
    """Affine terms of about 0 to 1, each with the power, 1 or -1, that it has in the rate."""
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
