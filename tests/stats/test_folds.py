import numpy as np
import pytest

from paritywatch.stats.folds import stratified_group_kfold


def folds_of(strata, subjects, folds, seed=0):
    return stratified_group_kfold(strata, subjects, folds, np.random.default_rng(seed))


@pytest.mark.parametrize("folds", [2, 5, 200])
def test_a_subject_stays_in_one_fold_and_even_a_rare_stratum_is_spread(folds):
    random = np.random.default_rng(0)
    subjects = 3 * np.arange(600).repeat(random.integers(1, 30, 600))
    strata = random.choice([-1, 0, 7], 1800, p=[0.02, 0.9, 0.08])[subjects]
    found = folds_of(strata, subjects, folds)
    assert len(set(zip(subjects, found, strict=True))) == 600
    for stratum in (-1, 0, 7):
        own = [len(set(subjects[(strata == stratum) & (found == n)])) for n in range(folds)]
        assert max(own) - min(own) <= 1


def test_the_folds_follow_the_seed_and_not_the_order_of_the_rows():
    subjects, order = np.arange(200) // 2, np.random.default_rng(1).permutation(200)
    strata = np.arange(200) % 3
    expected = folds_of(strata, subjects, 4)
    assert (folds_of(strata[order], subjects[order], 4) == expected[order]).all()
    assert (folds_of(strata, subjects, 4, seed=1) != expected).any()
