"""Decisions for each subject from policies that were fitted on the other subjects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes
from paritywatch.mitigation.constraint import Fit
from paritywatch.mitigation.methods import METHODS
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.threshold_sweep import Ranking, ThresholdSweep, rank_scores
from paritywatch.stats.folds import stratified_group_kfold


class CrossFitting:
    """The named methods on one problem, whose scores are sorted once for all the fits."""

    def __init__(self, problem: MitigationInputs, names: Sequence[CandidateName]) -> None:
        rows, groups = problem.rows, problem.grouping.groups
        self.problem, self.names = problem, names
        others = [each.groups.codes for each in rows.groupings if each is not problem.grouping]
        self.rankings = rank_scores(
            problem.scores, rows.labels, groups.codes, len(groups.names), rows.weights, others
        )

    def cuts(self, kept: NDArray[np.bool_] | None = None) -> list[ThresholdSweep]:
        """Of the `kept` rows, or of all."""
        return [ranking.cuts(self.problem.rows.spec.threshold, kept) for ranking in self.rankings]

    def fit(self, cuts: Sequence[ThresholdSweep]) -> dict[CandidateName, Fit]:
        return {name: METHODS[name].search(cuts, self.problem) for name in self.names}

    def held_out(self, seed: int) -> dict[CandidateName, NDArray[np.bool_]]:
        scores, codes = self.problem.scores, self.problem.grouping.groups.codes
        folds = assign_folds(self.problem, self.rankings, seed)
        decisions = {name: np.zeros(len(scores), np.bool_) for name in self.names}
        for fold in range(self.problem.options.folds):
            held = np.flatnonzero(folds == fold)
            for name, fit in self.fit(self.cuts(folds != fold)).items():
                decisions[name][held] = fit.rule.decide(scores[held], codes[held])
        return decisions


def assign_folds(problem: MitigationInputs, rankings: Sequence[Ranking], seed: int) -> Codes:
    """Each row's fold. A subject's rows stay together, and each group and label is spread evenly.

    Subjects are taken in the order of their ids, and lone rows in that of their scores, so sorting
    a file differently does not change the result.
    """
    rows, codes = problem.rows, problem.grouping.groups.codes
    strata = 3 * (codes.astype(np.int16) + 1) + (0 if rows.labels is None else rows.labels + 1)
    if (subjects := rows.subjects) is None:
        ranked = np.concatenate([*(each.rows for each in rankings), np.flatnonzero(codes < 0)])
        subjects = np.empty_like(ranked)
        subjects[ranked] = np.arange(len(ranked))
    random = np.random.default_rng(seed)
    return stratified_group_kfold(strata, subjects, problem.options.folds, random)
