"""This module predicts a binary outcome from features, out of fold and grouped by subject."""

import math
from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from paritywatch.arrays import Codes, Floats, Mask, sums_by
from paritywatch.diagnosis.levels import level_codes
from paritywatch.diagnosis.subsample import generator, stratified_sample
from paritywatch.inputs.features import Categories, Feature, Numbers
from paritywatch.stats.folds import stratified_group_kfold

_FOLDS = 5
_PRIOR_ROWS = 5
"""A level's rate is shrunk toward the overall one, as if it had this many more average rows."""
_TREE_FOLDS = 3
_TREE_LEVELS = 128
_TREE_ROWS = 10_000
"""The trees are trained on at most this many rows of each outcome."""


def target_encoding(feature: Feature, outcomes: Codes, subjects: Codes, folds: Codes) -> Floats:
    """Score each row by its level's outcome rate in the other folds, less the overall rate.

    A missing value is a level too. Numbers get more levels the more subjects there are.
    """
    bins = int(np.clip(math.sqrt(np.count_nonzero(np.bincount(subjects))) / 2, 3, 64))
    levels = 1 + level_codes(feature, bins if isinstance(feature, Numbers) else 10_000)
    shape = _FOLDS, int(levels.max()) + 1
    cells = np.ravel_multi_index((folds, levels), shape)

    def out_of_fold(counted: Mask) -> Floats:
        own = sums_by(cells, counted, math.prod(shape)).reshape(shape)
        return np.asarray(own.sum(axis=0) - own, np.float64)

    hits, rows = out_of_fold(outcomes == 1), out_of_fold(outcomes >= 0)
    overall = hits.sum(axis=1, keepdims=True) / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    lift: Floats = (hits - overall * rows) / (rows + _PRIOR_ROWS)
    return lift.ravel()[cells]


def encoding_folds(subjects: Codes, groups: Codes) -> Codes:
    """Give each row a fold for `target_encoding`, stratified by group."""
    return stratified_group_kfold(groups, subjects, _FOLDS, generator())


def boosted_tree_scores(features: Sequence[Feature], outcomes: Codes, subjects: Codes) -> Floats:
    """Score each row by boosted trees that were fitted on other subjects to predict outcome 1."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # slow, and only workers need it

    inputs = np.column_stack([1 + level_codes(feature, _TREE_LEVELS) for feature in features])
    folds = stratified_group_kfold(outcomes, subjects, _TREE_FOLDS, generator())
    scores = np.zeros(len(outcomes))
    threads = ThreadpoolController()
    for fold in range(_TREE_FOLDS):
        held_out = folds == fold
        train = stratified_sample(np.where(held_out, -1, outcomes), _TREE_ROWS)
        if not held_out.any() or np.count_nonzero(np.bincount(outcomes[train])) < 2:
            continue
        trees = HistGradientBoostingRegressor(
            learning_rate=0.25,
            max_iter=int(np.clip(math.sqrt(len(train)) / 2, 8, 40)),
            max_leaf_nodes=int(np.clip(len(train) // 100, 4, 24)),
            min_samples_leaf=int(np.clip(len(train) // 10, 2, 20)),
            categorical_features=[isinstance(feature, Categories) for feature in features],
            early_stopping=False,
            random_state=0,
        )
        # On a busy machine, OpenMP's threads spend far longer waiting for each other than working.
        with threads.limit(limits=1, user_api="openmp"):
            trees.fit(inputs[train], outcomes[train])
            scores[held_out] = trees.predict(inputs[held_out]) - outcomes[train].mean()
    return scores
