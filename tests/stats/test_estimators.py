"""The estimators against SciPy and statsmodels, by hand, and in simulation."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from paritywatch.stats.contrasts import contrast
from paritywatch.stats.estimators import mean, proportion
from paritywatch.stats.partition import Partition


def levels(codes, subjects=None, weights=None):
    codes = np.asarray(codes)
    subjects = np.arange(len(codes)) if subjects is None else np.asarray(subjects)
    return Partition("g", list(map(str, range(codes.max() + 1))), codes, subjects, 0, weights)


def ends(interval, level):
    return [float(end[level]) for end in interval]


def test_a_proportion_of_independent_rows_and_its_contrast_are_wilsons_and_newcombes():
    outcomes = np.repeat([1, 0, -1, 1, 0, 1], [30, 70, 9, 12, 28, 5])
    found = proportion(levels(np.repeat([0, 1, -1], [109, 40, 5])), outcomes)
    wilson = proportion_confint(30, 100, method="wilson")
    assert ends(found.at(0.95), 0) == pytest.approx([0.3, *wilson])
    newcombe = confint_proportions_2indep(12, 40, 30, 100, method="newcomb")
    assert ends(contrast(found, 0).difference(0.95), 1) == pytest.approx([0, *newcombe])


def test_a_mean_of_independent_rows_has_students_interval():
    values = np.random.default_rng(0).normal(-3, 2, 40)
    found = mean(levels([0] * 41), np.append(values, np.nan)).at(0.9)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert ends(found, 0) == pytest.approx([values.mean(), *expected])


def test_a_weighted_mean_of_subjects_has_the_variance_of_leaving_each_out():
    random = np.random.default_rng(1)
    subjects, values, weights = np.arange(90) % 12, random.normal(size=90), random.random(90)
    value = np.average(values, weights=weights)
    without = [np.average(values, weights=weights * (subjects != each)) for each in range(12)]
    margin = stats.t.ppf(0.975, 11) * np.sqrt(11 / 12 * np.sum((without - value) ** 2))
    found = mean(levels([0] * 90, subjects, weights), values).at(0.95)
    assert ends(found, 0) == pytest.approx([value, value - margin, value + margin])


def test_repeating_every_row_does_not_narrow_an_interval():
    values = np.random.default_rng(2).normal(size=30)
    once = mean(levels([0] * 30), values).at(0.95)
    repeated = mean(levels([0] * 300, np.arange(30).repeat(10)), values.repeat(10)).at(0.95)
    assert ends(repeated, 0) == pytest.approx(ends(once, 0))


def test_one_subject_bounds_nothing_and_no_subject_has_no_value():
    found = mean(levels([0, 0, 1], [0, 0, 1]), np.array([1, 2, np.nan]), bounds=(0, 5)).at(0.95)
    assert ends(found, 0) == [1.5, 0, 5]
    assert np.isnan(ends(found, 1)).all()


def test_a_contrast_within_the_same_subjects_is_near_the_paired_interval():
    random = np.random.default_rng(3)
    before = random.normal(size=2000)
    after = before + random.normal(0.1, 0.5, 2000)
    found = mean(levels(np.repeat([0, 1], 2000), [*range(2000)] * 2), np.append(before, after))
    paired = stats.ttest_rel(after, before).confidence_interval()
    assert ends(contrast(found, 0).difference(0.95), 1)[1:] == pytest.approx(paired, abs=0.001)
