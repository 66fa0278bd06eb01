"""This module fits a regression that stands in for the model, and decomposes gaps by its terms.

It is an additive logistic model of the decisions, with an intercept for each group. A feature so
gets a part only for moving the decisions within the groups, and none for predicting the group.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, Rows, renumber
from paritywatch.diagnosis.gaps.design import Design
from paritywatch.diagnosis.gaps.measuring import Difference
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import generator, stratified_sample
from paritywatch.stats.decomposition import BLOCKS, Decomposition
from paritywatch.stats.logistic import jackknife_coefficients
from paritywatch.stats.partition import Partition
from paritywatch.stats.shapley import Pairing, contributions

_CELLS, _GROUP_ROWS = 10_000_000, (5_000, 200_000)
"""The groups share this many rows times features, and each gets rows within these limits."""
_FITTED_ROWS, _MIN_FITTED_ROWS = 20_000, 500
"""Of those, the fit takes this many, shared by the groups' positive and negative decisions."""
_PENALTY = 0.1
"""This weak penalty keeps the fit finite where the features determine the decision."""
_REFITTED_PAIRS = 2_000
"""What each refit of the jackknife changes is measured on this many pairs of rows."""
_UNIDENTIFIED = 0.3
"""A part is not identified if this much of its feature's shift, by length, is collinear."""


@dataclass(frozen=True)
class ByFeature:
    """A gap's parts: one for each of `names`, and last the unexplained rest."""

    decomposition: Decomposition
    names: Sequence[str]
    ambiguous: Sequence[str]
    """The parts of these features cannot be told from another part."""
    merged: Sequence[str]
    sampled_rows: int | None


@dataclass(frozen=True)
class Surrogate:
    """The regression for one sensitive column, and the sample of rows that it is applied to."""

    names: Sequence[str]
    rows: Rows
    blocks: Codes
    """Each of `rows` has its block here, and its terms of the log odds in `terms`."""
    terms: Floats
    design: Design
    fits: Floats
    """These are the coefficients on all rows, and then without each block in turn."""
    ambiguous: Mask
    """On the axes (group, term), this marks the parts that the rows do not identify."""

    @classmethod
    def fit(cls, data: DiagnosisInputs, attribute: Partition, blocks: Codes) -> Self | None:
        """Fit the decisions or else the labels. Return None without features or enough rows."""
        # The order in which the spec lists the features must not change a random draw.
        if not (features := sorted(data.features_besides(attribute), key=attrgetter("column"))):
            return None
        outcomes = data.decisions if data.spec.has_output else data.labels
        count = len(attribute.names)
        most = int(np.clip(_CELLS // (count * len(features)), *_GROUP_ROWS))
        rows = stratified_sample(np.where(outcomes < 0, -1, attribute.codes), most)
        groups, outcomes, blocks = (
            attribute.codes[rows].astype(np.intp),
            outcomes[rows],
            blocks[rows],
        )
        subjects = int(renumber(data.subjects[rows]).max()) + 1
        design = Design.of([feature.take(rows) for feature in features], groups, subjects)
        if design is None or outcomes.min() == outcomes.max():
            return None

        cells = 2 * groups + outcomes
        fitted = stratified_sample(cells, max(_FITTED_ROWS // (2 * count), _MIN_FITTED_ROWS))
        matrix = design.matrix(fitted)
        # Sampling by outcome raises only a group's log odds, by a known amount (case-control).
        kept, whole = (np.bincount(each).clip(1) for each in (cells[fitted], cells))
        log_shares = np.pad(np.log(kept / whole), (0, len(kept) % 2)).reshape(-1, 2)
        fits = _regress(matrix, outcomes[fitted], blocks[fitted])
        fits = design.with_intercepts_lowered(fits, log_shares[:, 1] - log_shares[:, 0])

        [terms] = design.terms(np.arange(len(rows)), fits[:1])
        ambiguous = _unidentified(matrix, design.owners, attribute.take(rows[fitted]))
        return cls([f.column for f in features], rows, blocks, terms, design, fits, ambiguous)

    def decompose(self, difference: Difference, freedom: float) -> ByFeature | None:
        """Divide a difference among the features, unless the sample has too few of its rows."""
        rates = difference.rates
        outcomes, groups = rates.outcomes[self.rows], difference.attribute.codes[self.rows]
        own, others = (np.flatnonzero((groups == g) & (outcomes >= 0)) for g in difference.pair)
        if min(len(np.unique(self.blocks[rows])) for rows in (own, others)) < 2:
            return None
        whole = _means(outcomes[own], self.blocks[own]) - _means(
            outcomes[others], self.blocks[others]
        )
        parts = self._shapley_values(own, others)
        # The groups' intercepts are unexplained, and so is whatever the regression misses.
        parts[:, -1] = whole - parts[:, :-1].sum(axis=1)
        used = len(own) + len(others)
        return ByFeature(
            Decomposition.of(parts[0], parts[1:], freedom),
            self.names,
            list(compress(self.names, self.ambiguous[difference.group])),
            self.design.merged,
            used if used < rates.measured.totals[difference.pair].sum() else None,
        )

    def _shapley_values(self, own: Rows, others: Rows) -> Floats:
        """Return each term's value on all rows, and then without each block in turn."""
        random = generator()
        pairs = Pairing.draw(len(own), len(others), self.terms.shape[1], random)
        first, second = own[pairs.first], others[pairs.second]
        changes = contributions(self.terms[first], self.terms[second], pairs.orders)
        blocks = np.arange(-1, BLOCKS)[:, None]
        weights = pairs.weights * ((self.blocks[first] != blocks) & (self.blocks[second] != blocks))
        values = weights @ changes / weights.sum(axis=1, keepdims=True)

        # Leaving out a block changes the fit as well as the rows.
        few = pairs.sample(_REFITTED_PAIRS, random)
        sides = (
            self.design.terms(rows, self.fits) for rows in (own[few.first], others[few.second])
        )
        refitted = [
            contributions(a, b, few.orders).mean(axis=0) for a, b in zip(*sides, strict=True)
        ]
        return np.asarray(values + (np.array(refitted) - refitted[0]))


def _regress(matrix: Floats, outcomes: Codes, blocks: Codes) -> Floats:
    """Return the coefficients on all rows, and then without each block in turn."""
    from scipy.sparse import csr_array  # These are slow to import, and only workers need them.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=1 / _PENALTY, fit_intercept=False, solver="newton-cholesky", tol=1e-5
    )
    # If most decisions are certain, the solver warns and finishes by L-BFGS. Whatever the fit then
    # misses is shown as unexplained.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        [fitted] = model.fit(csr_array(matrix), outcomes).coef_
    refitted = jackknife_coefficients(matrix, outcomes, fitted, _PENALTY, blocks, BLOCKS)
    return np.vstack([fitted, refitted])


def _means(outcomes: Codes, blocks: Codes) -> Floats:
    """Return the mean of all rows, and then without each block in turn."""
    hits, rows = (np.bincount(blocks + 1, each, BLOCKS + 1) for each in (outcomes, None))
    return np.asarray((hits.sum() - hits) / (rows.sum() - rows))


def _unidentified(matrix: Floats, owners: Codes, groups: Partition) -> Mask:
    """Mark each group's parts that cannot be told from another, as with a copy of a feature.

    That is so where a term's columns shift from the reference's along a direction in which the
    coefficients can change without changing any row's fit.
    """
    products = matrix.T @ matrix
    norms = np.sqrt(np.diag(products)).clip(1e-9)
    values, vectors = np.linalg.eigh(products / np.outer(norms, norms))
    collinear = vectors[:, values < 1e-11 * values[-1]]
    members = groups.codes == np.arange(len(groups.names))[:, None]
    means = members @ matrix / members.sum(axis=1, keepdims=True).clip(1) / norms
    of_term = np.arange(owners[-1] + 1)[:, None] == owners
    shifts = (means - means[groups.reference])[:, None] * of_term
    along, whole = (np.linalg.norm(each, axis=2) for each in (shifts @ collinear, shifts))
    return np.asarray(along > _UNIDENTIFIED * whole + 1e-12)
