"""From features to a network's inputs. An encoding is fitted on training rows alone."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Rows
from paritywatch.inputs.features import Categories, Feature, Numbers
from paritywatch.inputs.values import match_key
from paritywatch.schema import Output
from paritywatch.studies.data.features import varies

Inputs = NDArray[np.float32]
"""(rows, inputs)"""

FURTHEST = 1e6
"""Standard deviations. A wild value saturates a score rather than overflowing."""
_BOOLEANS = (("false", "true"), ("no", "yes"), ("0", "1"))


class Standardized(Output):
    """One input, (value − mean) / scale, which is 0 where the value is missing."""

    kind: Literal["number"]
    column: str
    mean: float
    scale: float | None
    """Null, and the input always 0, if the training rows held only one value."""
    marks_missing: bool
    """Whether a second input follows, which is 1 where the value is missing."""

    @classmethod
    def fit(cls, feature: Numbers, rows: Rows) -> Self:
        values = feature.values[rows]
        present = values[~np.isnan(values)]
        # Squares of very large or very small numbers leave the range of floats.
        unit = np.abs(present).max() or 1.0
        return cls(
            kind="number",
            column=feature.column,
            mean=unit * np.mean(present / unit),
            scale=unit * np.std(present / unit) or None,
            marks_missing=len(present) < len(values),
        )

    def encode(self, feature: Numbers) -> Inputs:
        missing = feature.missing
        with np.errstate(over="ignore"):
            scaled = (feature.values - self.mean) / (self.scale or np.inf)
        columns = [np.where(missing, 0, scaled.clip(-FURTHEST, FURTHEST)), missing]
        return np.stack(columns[: 1 + self.marks_missing], axis=1, dtype=np.float32)


class OneHot(Output):
    """An input for each category. One that training never met leaves them all 0."""

    kind: Literal["category"]
    column: str
    categories: list[str]
    """In lower case. A missing value is ''."""

    @classmethod
    def fit(cls, feature: Categories, rows: Rows) -> Self:
        keys = category_keys(feature)
        seen = sorted(keys[code] for code in np.unique(feature.codes[rows]))
        return cls(kind="category", column=feature.column, categories=seen)

    def positions(self, feature: Categories) -> Rows:
        """Each row's position in `categories`, or -1. A boolean may be spelled in any way."""
        known = {name: position for position, name in enumerate(self.categories)}
        for pair in _BOOLEANS:
            if set(self.categories) <= {"", *pair}:
                for own, spellings in zip(pair, zip(*_BOOLEANS, strict=True), strict=True):
                    known |= dict.fromkeys(spellings, known.get(own, -1))
        return np.array([known.get(name, -1) for name in category_keys(feature)], np.intp)[
            feature.codes
        ]

    def encode(self, feature: Categories) -> Inputs:
        hot: NDArray[np.bool_] = self.positions(feature)[:, None] == np.arange(len(self.categories))
        return hot.astype(np.float32)


Encoding = Standardized | OneHot


def category_keys(feature: Categories) -> list[str]:
    """Spell the categories as `OneHot` stores them. The last is '', for the missing code -1."""
    return [*map(match_key, feature.names), ""]


def fit_encodings(features: Sequence[Feature], rows: Rows) -> list[Encoding]:
    """A feature that is constant on these rows gets none: its weights would stay random."""
    return [
        Standardized.fit(feature, rows)
        if isinstance(feature, Numbers)
        else OneHot.fit(feature, rows)
        for feature in features
        if varies(feature, rows)
    ]


def encode(encodings: Sequence[Encoding], features: Sequence[Feature]) -> Inputs:
    by_column = {feature.column: feature for feature in features}
    # An encoding's feature is always of the kind that it was fitted on.
    return np.hstack([each.encode(by_column[each.column]) for each in encodings])  # type: ignore[arg-type]
