"""How each column of a causal graph follows from its causes, and what it would be if they changed.

Each mechanism is linear: in a number's value, or in the probability of each category.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.inputs.features import Categories, Feature, Numbers

World = dict[str, Feature]
"""The graph's columns, for some rows."""

_WIDTH = 500
"""For the categories of all causes together. Rarer ones count as one."""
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
    effect: _Encoder
    causes: Sequence[_Encoder]
    coefficients: Floats
    """Inputs × outputs."""
    errors: Floats
    """Draws × inputs × outputs: how far off the coefficients might be, from these few subjects."""

    @classmethod
    def fit(
        cls, world: World, effect: str, causes: Sequence[str], subjects: Codes, luck: Floats
    ) -> Self:
        """By least squares. `luck` is draws × subjects of standard normal numbers, by which each
        subject's residuals are multiplied: a wild bootstrap."""
        most = int(np.clip(_WIDTH // len(causes), 2, _CATEGORIES))
        encoders = [_Encoder.of(world[cause], most) for cause in causes]
        target, known = _Encoder.of(world[effect], _CATEGORIES), ~world[effect].missing
        inputs, outputs = _inputs(encoders, world)[known], target.encode(world[effect])[known]
        solve = np.linalg.pinv(inputs.T @ inputs, rtol=1e-10, hermitian=True) @ inputs.T
        coefficients = solve @ outputs
        residuals = outputs - inputs @ coefficients
        errors = [solve @ (draw[subjects[known], None] * residuals) for draw in luck]
        return cls(target, encoders, coefficients, np.array(errors))

    def nudged(self, draw: int, by: float) -> Self:
        return replace(self, coefficients=self.coefficients + by * self.errors[draw])

    def respond(self, actual: World, changed: World, chance: Floats) -> Feature:
        """The effect's values in the changed world, with each row's own residual kept.

        `chance` is 2 × rows of uniform numbers, which stand in for the residual of a category.
        """
        before, after = (_inputs(self.causes, w) @ self.coefficients for w in (actual, changed))
        feature = actual[self.effect.column]
        if isinstance(feature, Numbers):
            shift = self.effect.scale * (after - before)[:, 0]
            return replace(feature, values=feature.values + shift)
        return replace(feature, codes=_recategorized(feature.codes, before, after, chance))


def _inputs(causes: Sequence[_Encoder], world: Mapping[str, Feature]) -> Floats:
    features = [world[cause.column] for cause in causes]
    encoded = [cause.encode(feature) for cause, feature in zip(causes, features, strict=True)]
    return np.column_stack([np.ones(len(encoded[0])), *encoded, *(f.missing for f in features)])


def _recategorized(codes: Codes, before: Floats, after: Floats, chance: Floats) -> Codes:
    """As few rows move as the new probabilities allow: from each category that became less likely,
    in proportion, to those that became more so."""
    before, after = (_probabilities(fitted) for fitted in (before, after))
    rows: Rows = np.flatnonzero((codes >= 0) & (codes < before.shape[1]))
    leaves = chance[0, rows] * before[rows, codes[rows]] > after[rows, codes[rows]]
    rows = rows[leaves]
    gains = np.maximum(after[rows] - before[rows], 0).cumsum(axis=1)
    moved = codes.copy()
    moved[rows] = (gains < chance[1, rows, None] * gains[:, -1:]).sum(axis=1)
    return moved


def _probabilities(fitted: Floats) -> Floats:
    clipped = np.maximum(fitted, 1e-9)
    return np.asarray(clipped / clipped.sum(axis=1, keepdims=True))
