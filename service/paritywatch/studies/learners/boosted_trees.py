"""Gradient-boosted trees: scikit-learn fits them, and NumPy alone predicts from what is stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from paritywatch.arrays import Floats, Mask, Rows
from paritywatch.inputs.features import Categories, Feature
from paritywatch.limits import Limits
from paritywatch.shard_format import Context, Result, Shard, Task, Trained, TrainingError, Weights
from paritywatch.studies.data.encoding import Encoding, OneHot, values_of, varies
from paritywatch.studies.learners.definition import Cost, Setup, TableLearner

MAX_BINS = 255
"""Scikit-learn tells this many categories, or ranges of a number, apart in one feature."""
CELL_WORK, LEAF_WORK = 150, 1_000_000
"""One tree's pass over a cell, and growing one leaf, take as long as so many multiplications."""
_TREES_AT_ONCE = 128
_ROWS_CHECKED = 1000


class Forest(NamedTuple):
    """These are one seed's stored tensors. The nodes of all trees lie end to end."""

    intercept: Floats
    roots: NDArray[np.int32]
    """Each tree starts at this node."""
    feature: NDArray[np.int32]
    """Each node splits on this input. It is -1 for a leaf."""
    threshold: Floats
    """A number at or below this goes left."""
    category_set: NDArray[np.int32]
    """A split on a category has this row of `left_categories`. It is -1 for any other node."""
    left_categories: NDArray[np.uint8]
    """Category c goes left if bit c % 8, from the lowest, of a row's byte c // 8 is set."""
    missing_left: Mask
    children: NDArray[np.int32]
    """These are each node's left and right child."""
    value: Floats
    """A leaf adds this to the log-odds."""

    def leaves(self, inputs: Floats, roots: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the leaf that each row reaches from each root, of shape (rows, roots)."""
        reached = np.tile(roots, len(inputs))
        moving = np.arange(len(reached))
        while len(moving := moving[self.feature[reached[moving]] >= 0]):
            nodes = reached[moving]
            values = inputs[moving // len(roots), self.feature[nodes]]
            known, sets = ~np.isnan(values), self.category_set[nodes]
            left = np.where(known, values <= self.threshold[nodes], self.missing_left[nodes])
            by_category = np.flatnonzero(known & (sets >= 0))
            byte, bit = np.divmod(values[by_category].astype(np.intp), 8)
            left[by_category] = self.left_categories[sets[by_category], byte] >> bit & 1
            reached[moving] = self.children[nodes, (~left).view(np.int8)]
        return reached.reshape(len(inputs), len(roots))


class BoostedTrees(TableLearner):
    """Its inputs are the features as they are, and its weights are the fields of `Forest`."""

    entry_point = f"{__name__}:train"
    capabilities = frozenset({"sample weights"})
    underfit_hint = (
        "Try more informative features, or a lower model.min_leaf_rows on a small table."
    )

    def cost(self, setup: Setup[Feature], limits: Limits) -> Cost:
        """Count a pass over every cell for each tree, and the overhead of each leaf."""
        model, features = setup.model, len(setup.sources)
        rows = len(values_of(setup.sources[0]))
        leaves = model.trees * min(model.leaves, rows // model.min_leaf_rows + 1)
        weights = len(Forest._fields) * 2 * leaves
        hint = "Lower model.trees or model.leaves."
        limits.enforce("network_weights", weights, "The trees hold {} numbers", hint)
        return Cost(
            weights, features, model.trees * features * CELL_WORK + leaves * LEAF_WORK / rows
        )

    def encode(self, encodings: Sequence[Encoding], features: Sequence[Feature]) -> Floats:
        """Return each number, or each category's position. A missing or unseen value is NaN."""
        by_column = {feature.column: feature for feature in features}

        def column(encoding: Encoding) -> Floats:
            feature = by_column[encoding.column]
            if isinstance(encoding, OneHot) and isinstance(feature, Categories):
                positions = encoding.positions(feature)
                return np.where(positions < 0, np.nan, positions)
            return np.asarray(values_of(feature), np.float64)

        return np.stack(list(map(column, encodings)), axis=1)

    def task(self, task: Task, setup: Setup[Feature]) -> Task:
        """Add the model's settings, and say which inputs are categories."""
        rows: Rows = task.training_set.examples["row"].astype(np.intp)
        kinds = [isinstance(each, Categories) for each in setup.sources if varies(each, rows)]
        return replace(task, options=setup.model.model_dump() | {"categorical": kinds})

    def explain_unfamiliar(self, encoding: Encoding) -> str:
        """Say where the trees send a value that no training row had."""
        return "At each split on it, they go the way that most training rows went."

    def logits(self, weights: Weights, inputs: Floats) -> Floats:
        """Add the value of the leaf that each row reaches in each tree to the intercept."""
        forest = Forest(**weights)
        blocks = np.split(forest.roots, range(_TREES_AT_ONCE, len(forest.roots), _TREES_AT_ONCE))
        sums = (forest.value[forest.leaves(inputs, roots)].sum(axis=1) for roots in blocks)
        return np.asarray(sum(sums, forest.intercept))


LEARNER = BoostedTrees()


class _Bins:
    """This codes one input by at most `MAX_BINS` consecutive numbers, from the training rows.

    Scikit-learn would refuse more categories, so the rarest share a code. It would also bin the
    numbers itself, but with sample weights that takes longer than the boosting.
    """

    def __init__(self, values: Floats, *, categorical: bool) -> None:
        values, self.categorical = values[~np.isnan(values)], categorical
        distinct, counts = np.unique(values, return_counts=True)
        if categorical:
            ranks = np.argsort(np.argsort(-counts, kind="stable"))
            self.codes = np.minimum(ranks, MAX_BINS - 1)
            return
        ends = np.arange(len(distinct) - 1)
        if len(distinct) > MAX_BINS:
            quantiles = np.linspace(0, len(values), MAX_BINS + 1)[1:-1]
            ends = np.intersect1d(ends, np.searchsorted(counts.cumsum(), quantiles))
        below, above = distinct[ends], distinct[ends + 1]
        middle = below / 2 + above / 2
        self.edges = np.append(np.where(middle < above, middle, below), np.inf)

    def apply(self, values: Floats) -> Floats:
        """Return each value's code, or NaN if it is missing."""
        missing = np.isnan(values)
        if self.categorical:
            return np.where(missing, np.nan, self.codes[np.nan_to_num(values).astype(np.intp)])
        return np.where(missing, np.nan, np.searchsorted(self.edges, values))


def train(shard: Shard[Task], context: Context) -> Result:
    """Fit each of a shard's models. This is the entry point of `boosted_trees`."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # Scoring does not need it.

    outputs: list[Trained] = []
    # Sums over several threads would make a model depend on the number of cores.
    with threadpool_limits(1):
        for task in shard.tasks:
            outputs.append(_fit(HistGradientBoostingClassifier, task))
            context.on_progress(len(outputs) / len(shard.tasks))
    return shard.result(outputs)


def _fit(estimator: Any, task: Task) -> Trained:
    inputs = np.asarray(task.training_set.inputs, np.float64)
    examples, options = task.training_set.examples, task.options
    categorical, rows = np.array(options["categorical"]), examples["row"]
    # Scikit-learn's nodes number the categorical inputs first.
    order = np.argsort(~categorical, kind="stable")
    bins = [_Bins(inputs[rows, each], categorical=categorical[each]) for each in order]
    binned = np.stack(
        [own.apply(inputs[:, each]) for own, each in zip(bins, order, strict=True)], 1
    )
    model = estimator(
        max_iter=options["trees"],
        learning_rate=options["learning_rate"],
        max_leaf_nodes=options["leaves"],
        min_samples_leaf=options["min_leaf_rows"],
        max_features=float(options["feature_share"]),
        categorical_features=categorical[order],
        early_stopping=False,  # Its validation rows would share subjects with its training rows.
        random_state=task.seed,
    ).fit(binned[rows], examples["target"], examples["weight"])
    logits = model.decision_function(binned)
    if not task.keep_weights:
        return Trained(logits[task.scored])
    weights = _export(model, order, bins)._asdict()
    # The trees are read from private attributes, whose meaning a later release could change.
    checked = slice(None, None, len(inputs) // _ROWS_CHECKED + 1)
    if not np.allclose(LEARNER.logits(weights, inputs[checked]), logits[checked]):
        raise TrainingError(
            "The stored trees would not predict what the fitted ones do. Install the version of "
            "scikit-learn that this release of paritywatch was tested with, which is 1.9."
        )
    return Trained(logits[task.scored], weights)


def _export(model: Any, order: Rows, bins: Sequence[_Bins]) -> Forest:
    """Restate the fitted trees in terms of the inputs, rather than of their bins."""
    trees = [tree for (tree,) in model._predictors]
    nodes, sizes = np.concatenate([each.nodes for each in trees]), [len(t.nodes) for t in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    splits = nodes["is_leaf"] == 0
    by_category = splits & (nodes["is_categorical"] == 1)
    first_set = np.cumsum([0, *(len(tree.raw_left_cat_bitsets) for tree in trees[:-1])])
    sets = np.concatenate([tree.raw_left_cat_bitsets for tree in trees]).astype("<u4")
    left_codes = np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little")
    category_set = np.where(by_category, nodes["bitset_idx"] + np.repeat(first_set, sizes), -1)

    threshold = np.zeros(len(nodes))
    most = max((len(each.codes) for each in bins if each.categorical), default=0)
    left = np.zeros((len(sets), most), np.uint8)
    for position, each in enumerate(bins):
        own = splits & (nodes["feature_idx"] == position)
        if each.categorical:
            own_sets = category_set[own]
            left[own_sets, : len(each.codes)] = left_codes[np.ix_(own_sets, each.codes)]
        else:
            last_bin = nodes["num_threshold"][own].clip(max=len(each.edges) - 1)
            threshold[own] = each.edges[last_bin.astype(np.intp)]
    children = np.stack([nodes["left"], nodes["right"]], axis=1) + np.repeat(roots, sizes)[:, None]
    return Forest(
        intercept=model._baseline_prediction.ravel(),
        roots=roots.astype(np.int32),
        feature=np.where(splits, order[nodes["feature_idx"]], -1).astype(np.int32),
        threshold=threshold,
        category_set=category_set.astype(np.int32),
        left_categories=np.packbits(left, axis=1, bitorder="little"),
        missing_left=nodes["missing_go_to_left"].astype(bool),
        children=np.where(splits[:, None], children, -1).astype(np.int32),
        value=np.where(splits, 0, nodes["value"]),
    )
