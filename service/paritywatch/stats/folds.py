"""Folds for cross-validation."""

import numpy as np

from paritywatch.arrays import Codes, code_type, renumber


def stratified_group_kfold(
    strata: Codes, subjects: Codes, folds: int, random: np.random.Generator
) -> Codes:
    """Give each row a fold, keeping a subject's rows together and spreading every stratum evenly.

    A subject is in the highest stratum of its rows, and a stratum's counts of subjects differ by at
    most one between folds. scikit-learn's `StratifiedGroupKFold` balances rows, not subjects, and
    loops over the subjects in Python, which takes minutes for a million.
    """
    subjects = renumber(subjects)
    count = int(subjects.max(initial=-1)) + 1
    stratum = np.full(count, -1, np.int64)
    np.maximum.at(stratum, subjects, strata.astype(np.int64))
    fold_of = np.empty(count, code_type(folds))
    fold_of[np.argsort(stratum * count + random.permutation(count))] = np.arange(count) % folds
    return fold_of[subjects]
