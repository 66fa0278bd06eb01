"""Encoding features as a model's inputs. An encoding is fitted on training rows alone."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.inputs.features import Categories, Feature, Numbers
from paritywatch.inputs.values import match_key
from paritywatch.schema import Output

Inputs = NDArray[np.float32]
"""Inputs have the shape (rows, inputs)."""

FURTHEST = 1e6
"""Inputs are clipped at this many standard deviations, so that an outlier cannot overflow."""
_BOOLEANS = (("false", "true"), ("no", "yes"), ("0", "1"))


class Standardized(Output):
    """A number becomes one input, (value − mean) / scale, which is 0 where it is missing."""

    kind: Literal["number"]
    column: str
    mean: float
    scale: float | None
    """This is null, and the input is always 0, if the training rows held only one value."""
    marks_missing: bool
    """If true, a second input follows, which is 1 where the value is missing."""

    @classmethod
    def fit(cls, feature: Numbers, rows: Rows) -> Self:
        """Take the mean and the standard deviation from these rows."""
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
        """Return the one or two inputs of every row."""
        missing = feature.missing
        with np.errstate(over="ignore"):
            scaled = (feature.values - self.mean) / (self.scale or np.inf)
        columns = [np.where(missing, 0, scaled.clip(-FURTHEST, FURTHEST)), missing]
        return np.stack(columns[: 1 + self.marks_missing], axis=1, dtype=np.float32)


class OneHot(Output):
    """Each category becomes one input. A category unseen in training leaves them all 0."""

    kind: Literal["category"]
    column: str
    categories: list[str]
    """These are in lower case, and a missing value is ''."""

    @classmethod
    def fit(cls, feature: Categories, rows: Rows) -> Self:
        """Take the categories that occur in these rows."""
        keys = category_keys(feature)
        seen = sorted(keys[code] for code in np.unique(feature.codes[rows]))
        return cls(kind="category", column=feature.column, categories=seen)

    def positions(self, feature: Categories) -> Rows:
        """Return each row's position in `categories`, or -1. Booleans match in any spelling."""
        known = {name: position for position, name in enumerate(self.categories)}
        for pair in _BOOLEANS:
            if set(self.categories) <= {"", *pair}:
                for own, spellings in zip(pair, zip(*_BOOLEANS, strict=True), strict=True):
                    known |= dict.fromkeys(spellings, known.get(own, -1))
        return np.array([known.get(name, -1) for name in category_keys(feature)], np.intp)[
            feature.codes
        ]

    def encode(self, feature: Categories) -> Inputs:
        """Return every row's inputs, of which at most one is 1."""
        hot: NDArray[np.bool_] = self.positions(feature)[:, None] == np.arange(len(self.categories))
        return hot.astype(np.float32)


Encoding = Standardized | OneHot


def category_keys(feature: Categories) -> list[str]:
    """Spell the categories as `OneHot` stores them. The last is '', for the missing code -1."""
    return [*map(match_key, feature.names), ""]


def values_of(feature: Feature) -> Floats | Codes:
    """Return each row's number, or the code of its category."""
    return feature.values if isinstance(feature, Numbers) else feature.codes


def varies(feature: Feature, rows: Rows) -> bool:
    """Tell whether these rows differ in the feature, if only by lacking it."""
    if (missing := feature.missing[rows]).any():
        return not missing.all()
    values = values_of(feature)[rows]
    return bool(values.min() < values.max())


def count_inputs(features: Sequence[Feature]) -> int:
    """Return the most inputs that one-hot encoding can give. A fold may need fewer."""
    return sum(
        (len(each.names) if isinstance(each, Categories) else 1) + int(each.missing.any())
        for each in features
    )


def fit_encodings(features: Sequence[Feature], rows: Rows) -> list[Encoding]:
    """Fit an encoding to each feature but the constant ones, whose weights would stay random."""
    return [
        Standardized.fit(feature, rows)
        if isinstance(feature, Numbers)
        else OneHot.fit(feature, rows)
        for feature in features
        if varies(feature, rows)
    ]


def encode(encodings: Sequence[Encoding], features: Sequence[Feature]) -> Inputs:
    """Return the inputs of all the encodings, side by side."""
    by_column = {feature.column: feature for feature in features}
    # An encoding's feature is always of the kind that it was fitted on.
    return np.hstack([each.encode(by_column[each.column]) for each in encodings])  # type: ignore[arg-type]
