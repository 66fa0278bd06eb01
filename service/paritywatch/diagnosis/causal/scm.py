"""This module fits a structural causal model, and computes its counterfactuals.

Each mechanism is linear: in a number's value, or in the probability of each category.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.inputs.features import Categories, Feature, Numbers

NodeValues = dict[str, Feature]
"""This holds the graph's columns for some rows."""

_WIDTH = 500
"""A mechanism encodes at most about this many categories in all. Rarer ones count as one."""
_CATEGORIES = 100


@dataclass(frozen=True)
class _Encoder:
    column: str
    center: float
    scale: float
    categories: int

    @classmethod
    def of(cls, feature: Feature, most: int) -> Self:
        if isinstance(feature, Categories):
            return cls(feature.column, 0, 1, min(len(feature.names), most))
        known = feature.values[~feature.missing]
        center = float(known.mean()) if len(known) else 0
        return cls(feature.column, center, float(np.abs(known - center).max(initial=0)) or 1, 0)

    def encode(self, feature: Feature) -> Floats:
        if isinstance(feature, Categories):
            return np.equal.outer(feature.codes, np.arange(self.categories)).astype(np.float64)
        return np.nan_to_num((feature.values[:, None] - self.center) / self.scale)


@dataclass(frozen=True)
class Mechanism:
    """A linear structural equation for one column, given its causes."""

    effect: _Encoder
    causes: Sequence[_Encoder]
    coefficients: Floats
    """The axes are (inputs, outputs)."""
    errors: Floats
    """These are bootstrap errors of the coefficients, on the axes (draws, inputs, outputs)."""

    @classmethod
    def fit(
        cls, nodes: NodeValues, effect: str, causes: Sequence[str], subjects: Codes, noise: Floats
    ) -> Self:
        """Fit the equation by least squares, with errors from a wild cluster bootstrap.

        `noise` holds standard normal numbers on the axes (draws, subjects), by which each subject's
        residuals are multiplied.
        """
        most = int(np.clip(_WIDTH // len(causes), 2, _CATEGORIES))
        encoders = [_Encoder.of(nodes[cause], most) for cause in causes]
        target, known = _Encoder.of(nodes[effect], _CATEGORIES), ~nodes[effect].missing
        inputs, outputs = _inputs(encoders, nodes)[known], target.encode(nodes[effect])[known]
        solve = np.linalg.pinv(inputs.T @ inputs, rtol=1e-10, hermitian=True) @ inputs.T
        coefficients = solve @ outputs
        residuals = outputs - inputs @ coefficients
        errors = [solve @ (draw[subjects[known], None] * residuals) for draw in noise]
        return cls(target, encoders, coefficients, np.array(errors))

    def perturbed(self, draw: int, by: float) -> Self:
        """Return the equation with `by` times one bootstrap error added to its coefficients."""
        return replace(self, coefficients=self.coefficients + by * self.errors[draw])

    def counterfactual(self, actual: NodeValues, changed: NodeValues, uniforms: Floats) -> Feature:
        """Return the effect's values under the changed causes, keeping each row's own residual.

        `uniforms` holds two uniform numbers for each row, which stand in for a category's residual.
        """
        before, after = (_inputs(self.causes, w) @ self.coefficients for w in (actual, changed))
        feature = actual[self.effect.column]
        if isinstance(feature, Numbers):
            shift = self.effect.scale * (after - before)[:, 0]
            return replace(feature, values=feature.values + shift)
        return replace(feature, codes=_recategorized(feature.codes, before, after, uniforms))


def _inputs(causes: Sequence[_Encoder], nodes: Mapping[str, Feature]) -> Floats:
    features = [nodes[cause.column] for cause in causes]
    encoded = [cause.encode(feature) for cause, feature in zip(causes, features, strict=True)]
    return np.column_stack([np.ones(len(encoded[0])), *encoded, *(f.missing for f in features)])


def _recategorized(codes: Codes, before: Floats, after: Floats, uniforms: Floats) -> Codes:
    """Move as few rows as the new probabilities allow.

    They go from each category that became less likely, in proportion, to those that became more so.
    """
    before, after = (_probabilities(fitted) for fitted in (before, after))
    rows: Rows = np.flatnonzero((codes >= 0) & (codes < before.shape[1]))
    leaves = uniforms[0, rows] * before[rows, codes[rows]] > after[rows, codes[rows]]
    rows = rows[leaves]
    gains = np.maximum(after[rows] - before[rows], 0).cumsum(axis=1)
    moved = codes.copy()
    moved[rows] = (gains < uniforms[1, rows, None] * gains[:, -1:]).sum(axis=1)
    return moved


def _probabilities(fitted: Floats) -> Floats:
    clipped = np.maximum(fitted, 1e-9)
    return np.asarray(clipped / clipped.sum(axis=1, keepdims=True))
