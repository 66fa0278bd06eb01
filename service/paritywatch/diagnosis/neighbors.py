"""This module finds each row's nearest neighbors without a matrix of all pairs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Floats, Mask, Rows
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import generator, simple_sample, stratified_sample
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.stats.partition import Partition

_NEIGHBORS = 5
_QUERY_ROWS = 2_000
"""Neighbors are found for this many rows, and for as many again for each sensitive column, in equal
numbers from its groups."""
_CANDIDATES = 50_000
_SUBJECT_ROWS = 20
_AXES = 400
"""The search one-hot encodes the categories of all features in about this many dimensions."""
_JITTER = 1e-5


class Pairs(NamedTuple):
    """Pairs of similar rows, each from two different subjects."""

    first: Rows
    second: Rows
    distance: Floats
    partitions: list[Partition]
    """These divide the pairs by their first row: a random sample of all, then one for each
    attribute."""
    candidates: int
    """Neighbors were sought among this many rows."""


def similar_pairs(data: DiagnosisInputs, eligible: Mask) -> Pairs:
    """Pair each of a sample of the eligible rows with its nearest rows of other subjects."""
    capped = stratified_sample(np.where(eligible, data.subjects, -1), _SUBJECT_ROWS)
    pool = simple_sample(capped, _CANDIDATES)
    partitions = [Partition.whole("all", data.subjects), *data.attributes]
    sizes = ((p.codes[pool], max(_QUERY_ROWS // len(p.names), 100)) for p in partitions)
    samples = [stratified_sample(codes, size) for codes, size in sizes]
    queries = np.unique(np.concatenate(samples))
    weighted = [(f, data.weights[f.column]) for f in data.features if f.column in data.weights]
    axes = max(_AXES // len(weighted), 8)
    points = np.hstack([weight**0.5 * _coordinates(f, pool, axes) for f, weight in weighted])
    # Rows that are identical would otherwise all be given the same few neighbors.
    points += generator().normal(0, _JITTER, points.shape)

    from sklearn.neighbors import NearestNeighbors  # slow to import, and only workers need it

    subjects = data.subjects[pool]
    count = min(_NEIGHBORS + int(np.bincount(subjects).max()), len(pool))
    search = NearestNeighbors(n_neighbors=count).fit(points)
    near = search.kneighbors(points[queries], return_distance=False)
    another = subjects[near] != subjects[queries, None]
    row, rank = np.nonzero(another & (another.cumsum(axis=1) <= _NEIGHBORS))
    first, second = pool[queries[row]], pool[near[row, rank]]
    squares = sum(weight * _squared_gap(f, first, second) for f, weight in weighted)
    of_pairs = [
        replace(p.take(first), codes=np.where(np.isin(first, pool[rows]), p.codes[first], -1))
        for p, rows in zip(partitions, samples, strict=True)
    ]
    return Pairs(first, second, np.sqrt(squares), of_pairs, len(pool))


def _coordinates(feature: Feature, rows: Rows, most: int) -> Floats:
    """Return coordinates whose distances match `_squared_gap`, except for the rarest categories."""
    if isinstance(feature, Numbers):
        values = feature.standardized()[rows]
        missing = [np.isnan(values)] if np.isnan(values).any() else []
        return np.column_stack([np.nan_to_num(values), *missing])
    kinds = np.minimum(feature.codes[rows].astype(np.intp) + 1, most - 1)
    return np.asarray(kinds[:, None] == np.unique(kinds), np.float64)


def _squared_gap(feature: Feature, first: Rows, second: Rows) -> Floats:
    """Return the squared distance between paired rows in one feature.

    Two random rows differ in a standardized number by a mean square of 2, so different categories
    count as 2. A missing number is taken as the mean, and is 1 further from any known one.
    """
    if not isinstance(feature, Numbers):
        return np.where(feature.codes[first] == feature.codes[second], 0.0, 2.0)
    one, other = feature.standardized().take([first, second])
    gap = np.nan_to_num(one) - np.nan_to_num(other)
    return np.asarray(gap**2 + (np.isnan(one) != np.isnan(other)))
