"""This module encodes features as the columns of an additive regression."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.inputs.features import Feature, Numbers

_COLUMNS = 400
"""Features are encoded more coarsely to stay within this many knots, if two each allow it."""
_ROWS_FOR_A_COLUMN = 8
_MIN_ROWS_FOR_A_FEATURE = 5
_KNOTS = (4, 16)
_SLOPE_HEIGHT, _INTERCEPT_HEIGHT = 100, 30


class _Spline(NamedTuple):
    """A linear spline with a column for each knot. On a knot, that column is an indicator."""

    term: int
    positions: Floats
    """Each row lies on a knot or between two, which are numbered from 0."""
    height: float = 1
    """The columns are multiplied by this, so that a ridge penalty shrinks them less."""

    @property
    def width(self) -> int:
        return math.ceil(float(self.positions.max())) + 1


@dataclass(frozen=True)
class Design:
    """A design matrix with a term for each feature, and a last term of the groups' intercepts."""

    splines: Sequence[_Spline]
    merged: Sequence[str]
    """The rarer categories of these features share a column."""

    @classmethod
    def of(cls, features: Sequence[Feature], groups: Codes, subjects: int) -> Self | None:
        """Encode the features as finely as the rows support, or return None if they are too few."""
        # Repeated rows count for more than one row of their subject, and for less than new people.
        size = math.sqrt(len(groups) * subjects)
        if size < _MIN_ROWS_FOR_A_FEATURE * len(features):
            return None
        knots = int(np.clip(size ** (1 / 3), *_KNOTS))
        wanted = np.array([knots if isinstance(f, Numbers) else len(f.names) for f in features])
        budget = min(_COLUMNS, size / _ROWS_FOR_A_COLUMN)
        caps = range(3, wanted.max() + 1)
        most = max((cap for cap in caps if np.minimum(wanted, cap).sum() <= budget), default=2)
        levels = np.minimum(wanted, most).tolist()
        splines = [s for term, f in enumerate(features) for s in _splines(term, f, levels[term])]
        intercepts = _Spline(len(features), groups.astype(np.float64), _INTERCEPT_HEIGHT)
        merged = [f.column for f in features if not isinstance(f, Numbers) and len(f.names) > most]
        return cls([*splines, intercepts], merged)

    @cached_property
    def _spans(self) -> list[slice]:
        ends = np.cumsum([spline.width for spline in self.splines]).tolist()
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def owners(self) -> Codes:
        """Give each column the position of its term."""
        return np.repeat([s.term for s in self.splines], [s.width for s in self.splines])

    def matrix(self, rows: Rows) -> Floats:
        """Build these rows of the matrix."""
        matrix, each = np.zeros((len(rows), len(self.owners))), np.arange(len(rows))
        for spline, span in zip(self.splines, self._spans, strict=True):
            beyond, left = np.modf(spline.positions[rows])
            columns = span.start + left.astype(np.intp)
            matrix[each, columns + (beyond > 0)] = spline.height * beyond
            matrix[each, columns] = spline.height * (1 - beyond)
        return matrix

    def terms(self, rows: Rows, fits: Floats) -> Floats:
        """Return each term's log odds under several fits, on the axes (fit, row, term)."""
        terms = np.zeros((self.owners[-1] + 1, len(fits), len(rows)))
        for spline, span in zip(self.splines, self._spans, strict=True):
            beyond, left = np.modf(spline.positions[rows])
            knots, heights = left.astype(np.intp), spline.height * fits[:, span]
            terms[spline.term] += heights.take(knots, axis=1)
            if beyond.any():
                terms[spline.term] += beyond * np.diff(heights, append=0).take(knots, axis=1)
        return np.moveaxis(terms, 0, -1)

    def with_intercepts_lowered(self, fits: Floats, amounts: Floats) -> Floats:
        """Return coefficients that lower each group's log odds by its amount."""
        return fits - np.pad(amounts / _INTERCEPT_HEIGHT, (self._spans[-1].start, 0))


def _splines(term: int, feature: Feature, levels: int) -> Iterator[_Spline]:
    """Encode a feature, with a knot of its own for a missing value.

    A number also gets a straight line. Shrinking its slope would pass some of its effect to the
    features that correlate with it.
    """
    missing = feature.missing
    positions = np.zeros(len(missing))
    if isinstance(feature, Numbers):
        values = np.nan_to_num(feature.standardized())
        yield _Spline(term, (values - values.min()) / (np.ptp(values) or 1), _SLOPE_HEIGHT)
        if levels > 2:
            positions[~missing] = _ranks(feature.values[~missing], levels)
        elif not missing.any():
            return
    else:
        positions[~missing] = np.minimum(feature.codes[~missing].astype(np.intp), levels - 1)
    positions[missing] = math.ceil(positions.max()) + 1
    yield _Spline(term, positions)


def _ranks(values: Floats, knots: int) -> Floats:
    """Place numbers from 0 to `knots` − 1 by their rank, so that scale and outliers do not matter.

    The rank is the mean of that among rows and that among distinct values, which leaves knots for
    the rest of a feature that is mostly one value.
    """
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= knots:
        return position.astype(np.float64)
    ranks = (counts.cumsum() - counts / 2) / len(values) + np.linspace(0, 1, len(counts))
    return np.asarray((knots - 1) * ((ranks - ranks[0]) / (ranks[-1] - ranks[0])))[position]
