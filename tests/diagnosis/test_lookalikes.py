"""Patterns that resemble a cause and are not it."""

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.diagnosis_causes import clean, fewer_positives, planted
from tests.diagnosis.running import check, check_of, evidence


@pytest.fixture
def random():
    return np.random.default_rng(5)


def test_a_site_that_sees_a_sicker_group_is_not_called_strict(random):
    g = random.integers(2, size=20_000)
    data = {"g": g, "y": random.random(len(g)) < 0.2 + 0.4 * g}
    data["site"] = random.random(len(g)) < 0.15 + 0.7 * g
    seen = check("measurement", data, source="site")
    assert seen.status == "inconclusive"
    assert "groups that each one saw" in seen.message
    assert evidence(seen, "adjusted_label_rate_ratio").effect.value == pytest.approx(1, abs=0.05)


def test_a_group_with_more_of_the_more_variable_label_is_not_called_noisy(random):
    g = random.integers(2, size=8000)
    y = random.random(len(g)) < 0.15 + 0.7 * g
    data = {"g": g, "y": y, "x": random.normal(3 * y, 1 + 2 * y)}
    assert check("measurement", data, features=["x"]).status == "clear"


def test_fewer_rows_for_each_subject_do_not_look_like_less_noise(random):
    person = np.repeat(np.arange(1600), np.tile([2, 12], 800))
    data = {"g": person % 2, "y": person % 3 == 0, "p": person, "x": random.normal(person % 50)}
    seen = check("measurement", data, features=["x"], subject="p")
    assert evidence(seen, "noise_ratio").effect.value == pytest.approx(1, abs=0.06)


def test_unequal_label_rates_alone_are_not_aggregation():
    assert check_of(planted(fewer_positives, 1, 8000, 1), "aggregation").status == "clear"


def test_a_wider_range_under_one_rule_is_not_aggregation(random):
    g = random.integers(2, size=10_000)
    x = random.normal(0, 0.5 + 1.5 * g)
    data = {"g": g, "x": x, "y": random.random(len(g)) < expit(x)}
    assert check("aggregation", data, features=["x"]).status == "clear"


@pytest.mark.parametrize("output", [{"score": "s"}, {"prediction": "d"}])
def test_an_unused_copy_of_a_feature_explains_no_errors(random, output):
    x = random.normal(size=12_000)
    data = {"g": random.integers(2, size=len(x)), "x": x, "copy": 3 * x + 1}
    data |= {"y": random.random(len(x)) < expit(2 * x), "s": expit(2 * x), "d": x >= 0}
    assert check("omitted_variable", data, features=["x"], **output).status != "found"


def test_the_row_number_of_a_sorted_file_is_no_omitted_variable():
    cohort = clean(1, 1000)
    cohort.keep(np.argsort(cohort["ill"]))
    cohort["line"] = np.arange(1000)
    seen = check_of(cohort, "omitted_variable")
    assert seen.status != "found"
    assert "Left out as ids, dates, free text or mixed values: 'line'." in seen.message


def test_a_feature_that_only_identifies_people_is_no_proxy(random):
    person = np.repeat(np.arange(60), 50)
    data = {"g": person % 2, "y": person % 3 == 0, "ward": [f"w{p}" for p in person], "p": person}
    assert check("proxy", data, features=["ward"]).status == "found"
    held_out = check("proxy", data, features=["ward"], subject="p")
    assert held_out.effect.value == 0.5


def test_fewer_errors_on_the_isolated_are_not_linkage():
    cohort = clean(1, 4000)
    cohort.mislead((cohort["friends"] > 4) & cohort.sometimes(0.5))
    assert check_of(cohort, "linkage").status == "clear"


def test_a_real_but_small_gap_is_clear():
    y = [*[1] * 5000, *[0] * 5000, *[1] * 4500, *[0] * 5500]
    seen = check("historical", {"g": ["a"] * 10_000 + ["b"] * 10_000, "y": y})
    assert seen.effect.high < 1
    assert seen.status == "clear"


def test_unequal_groups_that_match_their_population_are_clear():
    data = {"g": ["a"] * 4000 + ["b"] * 1000, "y": [0, 1] * 2500}
    assert check("population", data).status == "found"
    assert check("population", data, population={"A": 80, "B": 20}).status == "clear"
