"""This module decides each subject's rows by policies that were fitted on other subjects."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from paritywatch.arrays import Codes, Mask
from paritywatch.mitigation.budget import row_sizes
from paritywatch.mitigation.constraint import Fit
from paritywatch.mitigation.methods import METHODS
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.threshold_sweep import SortedScores, ThresholdSweep, sort_scores
from paritywatch.stats.folds import stratified_group_kfold


class CrossFitting:
    """A cross-fitting sorts the scores once for all fits."""

    def __init__(self, inputs: MitigationInputs) -> None:
        rows, groups = inputs.rows, inputs.grouping.groups
        self.inputs = inputs
        others = [each.groups.codes for each in rows.groupings if each is not inputs.grouping]
        labeled, budget = inputs.labeled_rows, inputs.options.budget
        self.sorted_scores = sort_scores(
            inputs.scores,
            labeled.labels,
            groups.codes,
            len(groups.names),
            rows.weights,
            others,
            label_weights=None if labeled.weights is rows.weights else labeled.weights,
            sizes=row_sizes(rows, budget) if budget and labeled.weights is not None else None,
        )

    def sweeps(self, kept: Mask | None = None) -> list[ThresholdSweep]:
        """Return each group's threshold sweep over the `kept` rows, or over all rows."""
        return [each.sweep(self.inputs.threshold, kept) for each in self.sorted_scores]

    def fit(
        self,
        names: Iterable[CandidateName],
        sweeps: Sequence[ThresholdSweep],
        kept: Mask | None = None,
    ) -> dict[CandidateName, Fit]:
        """Run each named method's search on the sweeps of the `kept` rows, or of all rows."""
        inputs, goal = self.inputs, self.inputs.goal
        # With one comparison, its group is fitted whatever the rows show.
        if kept is not None and len({gap.group for gap in inputs.gaps.defined}) > 1:
            goal = replace(goal, tied=inputs.gaps.within(np.flatnonzero(kept)).tied)
        return {name: METHODS[name].search(sweeps, goal, inputs) for name in names}

    def held_out(self, names: Collection[CandidateName], seed: int) -> dict[CandidateName, Mask]:
        """Return each method's out-of-fold decisions for one random split into folds."""
        scores, codes = self.inputs.scores, self.inputs.grouping.groups.codes
        folds = assign_folds(self.inputs, self.sorted_scores, seed)
        decisions = {name: np.zeros(len(scores), np.bool_) for name in names}
        for fold in range(self.inputs.options.folds):
            held, kept = np.flatnonzero(folds == fold), folds != fold
            for name, fit in self.fit(names, self.sweeps(kept), kept).items():
                decisions[name][held] = fit.rule.decide(scores[held], codes[held])
        return decisions


def assign_folds(inputs: MitigationInputs, groups: Sequence[SortedScores], seed: int) -> Codes:
    """Give each row a fold, grouped by subject and stratified by group and label.

    Subjects are taken in the order of their ids, and rows without subjects in the order of their
    scores, so sorting a file differently does not change the result.
    """
    rows, codes = inputs.rows, inputs.grouping.groups.codes
    strata = 3 * (codes.astype(np.int16) + 1) + (0 if rows.labels is None else rows.labels + 1)
    if (subjects := rows.subjects) is None:
        ranked = np.concatenate([*(each.rows for each in groups), np.flatnonzero(codes < 0)])
        subjects = np.empty_like(ranked)
        subjects[ranked] = np.arange(len(ranked))
    random = np.random.default_rng(seed)
    return stratified_group_kfold(strata, subjects, inputs.options.folds, random)
