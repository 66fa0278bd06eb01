"""How well features predict a yes or no, for subjects that the predictor never saw."""

import math
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from paritywatch.arrays import Codes, Floats, Mask, sums_by
from paritywatch.diagnosis.levels import level_codes
from paritywatch.diagnosis.subsample import draw_from_each, generator
from paritywatch.inputs.features import Categories, Feature, Numbers
from paritywatch.stats.folds import stratified_group_kfold

_FOLDS = 5
_PRIOR_ROWS = 5
"""A level's rate is pulled toward the overall one, as if it had this many average rows more."""
_TREE_FOLDS = 3
_TREE_LEVELS = 128
_TREE_ROWS = 10_000
"""Of each outcome, to train on."""


def by_levels(feature: Feature, outcomes: Codes, subjects: Codes, folds: Codes) -> Floats:
    """For each row, how much more often the outcome is 1 at its level, in the other folds.

    A missing value is a level too. Numbers get more levels the more subjects there are.
    """
    bins = int(np.clip(math.sqrt(np.count_nonzero(np.bincount(subjects))) / 2, 3, 64))
    levels = 1 + level_codes(feature, bins if isinstance(feature, Numbers) else 10_000)
    shape = _FOLDS, int(levels.max()) + 1
    cells = np.ravel_multi_index((folds, levels), shape)

    def elsewhere(counted: Mask) -> Floats:
        own = sums_by(cells, counted, math.prod(shape)).reshape(shape)
        return np.asarray(own.sum(axis=0) - own, np.float64)

    hits, rows = elsewhere(outcomes == 1), elsewhere(outcomes >= 0)
    overall = hits.sum(axis=1, keepdims=True) / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    lift: Floats = (hits - overall * rows) / (rows + _PRIOR_ROWS)
    return lift.ravel()[cells]


def level_folds(subjects: Codes, groups: Codes) -> Codes:
    return stratified_group_kfold(groups, subjects, _FOLDS, generator())


def by_trees(features: Sequence[Feature], outcomes: Codes, subjects: Codes) -> Floats:
    """For each row, a score that rises with the chance of outcome 1, by boosted trees."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # slow, and only workers need it

    inputs = np.column_stack([1 + level_codes(feature, _TREE_LEVELS) for feature in features])
    folds = stratified_group_kfold(outcomes, subjects, _TREE_FOLDS, generator())
    scores = np.zeros(len(outcomes))
    for fold in range(_TREE_FOLDS):
        held_out = folds == fold
        train = draw_from_each(np.where(held_out, -1, outcomes), _TREE_ROWS)
        if not held_out.any() or len(np.unique(outcomes[train])) < 2:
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
        with threadpool_limits(limits=1, user_api="openmp"):
            trees.fit(inputs[train], outcomes[train])
            scores[held_out] = trees.predict(inputs[held_out]) - outcomes[train].mean()
    return scores
