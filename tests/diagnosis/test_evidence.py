"""Effect sizes against hand calculations and peers."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks.diagnosis_causes import planted, simpsons_paradox
from tests.diagnosis.running import check, check_of, counts, evidence, report


def two_groups(a, b, size=100):
    """That many positives in each."""
    return {
        "g": ["a"] * size + ["b"] * size,
        "y": [int(i < n) for n in (a, b) for i in range(size)],
    }


def test_a_gap_in_missing_values_has_newcombes_interval():
    data = two_groups(50, 50) | {"x": [None if i < n else i for n in (10, 35) for i in range(100)]}
    gap = evidence(check("measurement", data, features=["x"]), "missing_rate_gap")
    low, high = confint_proportions_2indep(35, 100, 10, 100, method="newcomb")
    assert list(gap.effect.model_dump().values()) == pytest.approx([0.25, low, high])
    assert counts(gap) == {"b": (35, 100), "a": (10, 100)}
    assert (gap.tolerated_low, gap.tolerated_high, gap.status) == (-0.05, 0.05, "found")


def test_the_more_checks_run_the_more_a_finding_takes():
    data = two_groups(50, 35)
    assert check("historical", data).status == "found"
    assert report(data).checks[1].status == "inconclusive"


def test_a_ratio_on_the_edge_of_the_tolerance_is_not_found():
    assert check("historical", two_groups(7500, 6000, 10_000)).status == "inconclusive"
    assert check("historical", two_groups(7500, 5999, 10_000)).status == "found"


def test_the_user_decides_what_matters():
    data = two_groups(5000, 4400, 10_000)
    assert check("historical", data).status == "clear"
    assert check("historical", data, tolerances={"ratio": [0.95, 1.05]}).status == "found"


def test_a_ratio_to_a_rate_of_zero_is_found_by_its_lower_end():
    seen = check("historical", two_groups(0, 50))
    assert (seen.status, seen.effect.value, seen.effect.high) == ("found", None, None)


def test_a_group_that_the_target_has_and_the_data_lacks_is_found():
    seen = check("population", two_groups(50, 50), population={"a": 2, "b": 2, "c": 1})
    assert (seen.status, seen.evidence[0].group, seen.effect.value) == ("found", "c", 0)
    assert evidence(seen, "distance_from_target").effect.value == pytest.approx(0.2)


def test_lost_steps_are_counted_by_hand():
    data = {"g": list("aaabb"), "y": [0, 1, 0, 1, 0], "n": [5, 10, 25, 12, 18]}
    seen = check("truncation", data, length=10, steps=["n"])
    assert counts(evidence(seen, "cut_rate_ratio")) == {"b": (2, 2), "a": (1, 3)}
    assert counts(evidence(seen, "steps_lost_ratio")) == {"b": (10, 30), "a": (15, 40)}
    assert check("truncation", data, length=25, steps=["n"]).status == "clear"


def test_rows_and_days_between_them_are_counted_by_hand():
    days = ["2024-01-01", "2024-01-03", "2024-01-02", "2024-02-27", "2024-03-01"]
    data = {"g": list("aaabb"), "y": [0, 1, 0, 1, 0], "p": list("pppqq"), "t": days}
    seen = check("sampling", data, subject="p", timestamp="t")
    assert evidence(seen, "rows_per_subject_ratio").effect.value == pytest.approx(2 / 3)
    assert evidence(seen, "row_interval_ratio").effect.value == pytest.approx(3)


def test_one_subject_on_both_sides_is_enough():
    data = {"g": list("aaabb"), "y": [0, 1, 0, 1, 0], "p": ["ann", "ann", "bo", "cy", "cy"]}
    data["side"] = ["train", "test", "test", "Train", "train "]
    seen = check("subject_leakage", data, subject="p", split="side")
    assert (seen.status, seen.effect.value) == ("found", pytest.approx(1 / 3))
    assert "1 of 3 subjects. For example, see row 1." in seen.message


def test_periods_are_named_by_their_dates_and_ordered_by_time():
    days = ["31/12/2023"] * 200 + ["15/01/2024"] * 200 + ["01/02/2024"] * 200
    data = {"g": ["a", "b"] * 300, "y": [0, 0, 1, 1] * 100 + [1] * 200, "t": days}
    shift = evidence(check("temporal", data, timestamp="t"), "label_rate_ratio", group=None)
    assert counts(shift) == {"01/02/2024": (200, 200), "31/12/2023": (100, 200)}


def test_the_auc_of_each_group_is_scikit_learns_when_their_mixes_agree():
    x = np.tile(np.arange(5), 400)
    g = np.repeat([0, 1], 1000)
    y = np.random.default_rng(1).random(2000) < np.where(g, 0.8 - 0.15 * x, 0.2 + 0.15 * x)
    gap = evidence(check("aggregation", {"g": g, "y": y, "x": x}, features=["x"]), "auc_gap")
    expected = [roc_auc_score(y[g == group], x[g == group]) for group in (1, 0)]
    assert [side.value.value for side in gap.sides] == pytest.approx(expected)


def test_a_reversal_shows_a_group_and_the_pool_on_opposite_sides():
    seen = check_of(planted(simpsons_paradox, 1, 2000, 1), "aggregation")
    own, pooled = (side.value.value for side in evidence(seen, "reversal").sides)
    assert own < 0.4 < 0.6 < pooled


def test_proxies_are_ranked_and_have_the_auc_that_theory_gives():
    random = np.random.default_rng(2)
    g = random.integers(2, size=6000)
    shifts = {"faint": 0.2, "strong": 1.5, "fair": 0.8}
    data = {"g": g, "y": g * 0} | {name: random.normal(by * g) for name, by in shifts.items()}
    seen = check("proxy", data, features=[*shifts, "g"])
    single = {e.column: e.effect.value for e in seen.evidence if e.measure == "proxy_auc"}
    # Φ(shift / √2)
    assert single == pytest.approx({"strong": 0.856, "fair": 0.714, "faint": 0.556}, abs=0.025)
    assert list(single) == ["strong", "fair", "faint"]
