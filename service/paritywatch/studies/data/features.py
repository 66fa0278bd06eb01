"""Simple questions about a study's features."""

from collections.abc import Sequence

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.inputs.features import Categories, Feature, Numbers


def values_of(feature: Feature) -> Floats | Codes:
    """Return each row's number, or the code of its category."""
    return feature.values if isinstance(feature, Numbers) else feature.codes


def varies(feature: Feature, rows: Rows) -> bool:
    """Tell whether these rows differ in the feature, if only by lacking it."""
    values = values_of(feature)[rows]
    return not np.array_equal(values, np.full_like(values, values[0]), equal_nan=True)


def count_inputs(features: Sequence[Feature]) -> int:
    """Return the most inputs that one-hot encoding can give. A fold may need fewer."""
    return sum(
        (len(each.names) if isinstance(each, Categories) else 1) + int(each.missing.any())
        for each in features
    )
