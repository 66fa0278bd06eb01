"""Each person's most similar others, found without a matrix of all pairs."""

from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Floats, Rows
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import draw, draw_from_each, generator
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.stats.partition import Partition

_NEIGHBORS = 5
_ASKED = 2_000
"""Of all rows, and again for each sensitive column, in equal numbers from its groups."""
_CANDIDATES = 50_000
_SUBJECT_ROWS = 20
_AXES = 400
"""For the categories of all features together, in the search."""
_JITTER = 1e-5


class Pairs(NamedTuple):
    """Rows of two different subjects."""

    first: Rows
    second: Rows
    distance: Floats
    partitions: list[Partition]
    """Of the pairs, by their first row: a fair sample of all, then one for each attribute."""
    candidates: int
    """The rows among which neighbors were sought."""


def similar_pairs(data: DiagnosisInputs, eligible: Rows) -> Pairs:
    """For a sample of the eligible rows, each one's nearest rows of other subjects."""
    pool = draw(eligible[draw_from_each(data.subjects[eligible], _SUBJECT_ROWS)], _CANDIDATES)
    partitions = [Partition.whole("all", data.subjects), *data.attributes]
    samples = [draw_from_each(d.codes[pool], max(_ASKED // len(d.names), 100)) for d in partitions]
    asked = np.unique(np.concatenate(samples))
    weighted = [(f, data.weights[f.column]) for f in data.features if f.column in data.weights]
    axes = max(_AXES // len(weighted), 8)
    points = np.hstack([weight**0.5 * _axes(f, pool, axes) for f, weight in weighted])
    # Rows that are identical would otherwise all be given the same few neighbors.
    points += generator().normal(0, _JITTER, points.shape)

    from sklearn.neighbors import NearestNeighbors  # slow to import, and only workers need it

    subjects = data.subjects[pool]
    reach = min(_NEIGHBORS + int(np.bincount(subjects).max()), len(pool))
    search = NearestNeighbors(n_neighbors=reach).fit(points)
    near = search.kneighbors(points[asked], return_distance=False)
    another = subjects[near] != subjects[asked, None]
    row, rank = np.nonzero(another & (another.cumsum(axis=1) <= _NEIGHBORS))
    first, second = pool[asked[row]], pool[near[row, rank]]
    squares = sum(weight * _squared_gap(f, first, second) for f, weight in weighted)
    whose = data.subjects[first]
    of_pairs = [
        Partition(
            d.column, d.names, np.where(np.isin(first, pool[rows]), d.codes[first], -1), whose
        )
        for d, rows in zip(partitions, samples, strict=True)
    ]
    return Pairs(first, second, np.sqrt(squares), of_pairs, len(pool))


def _axes(feature: Feature, rows: Rows, most: int) -> Floats:
    """Coordinates whose distances are those of `_squared_gap`, but for the rarest categories."""
    if isinstance(feature, Numbers):
        values = feature.standardized()[rows]
        missing = [np.isnan(values)] if np.isnan(values).any() else []
        return np.column_stack([np.nan_to_num(values), *missing])
    kinds = np.minimum(feature.codes[rows].astype(np.intp) + 1, most - 1)
    return np.asarray(kinds[:, None] == np.unique(kinds), np.float64)


def _squared_gap(feature: Feature, first: Rows, second: Rows) -> Floats:
    """Two strangers differ in a number by 2 on average, so that is what another category counts.
    A missing number is the mean, and 1 away from any that is known."""
    if not isinstance(feature, Numbers):
        return np.where(feature.codes[first] == feature.codes[second], 0.0, 2.0)
    values, missing = np.nan_to_num(feature.standardized()), feature.missing
    return np.asarray((values[first] - values[second]) ** 2 + (missing[first] != missing[second]))
