"""Where the rows say nothing, a check is neither found nor clear."""

import numpy as np
import pytest

from benchmarks.diagnosis_causes import clean, erratic_scores, labels_drift, planted
from tests.diagnosis.running import check, check_of, report

ON_DECISIONS = ["temporal", "omitted_variable", "linkage", "awareness"]
FOUR = {
    "g": list("aabb"),
    "y": [0, 1, 0, 1],
    "d": [0, 1, 0, 1],
    "x": list("uvuv"),
    "n": [1, 2, 3, 4],
    "spare": [0.5, 0.1, 0.7, 0.2],
}
ROLES = {"features": ["x"], "prediction": "d", "connections": "n"}


@pytest.fixture(scope="module")
def percentages():
    """Scores from 1 to 99, wrong for a fifth of everybody. The isolated are seldom ill."""
    random = np.random.default_rng(1)
    n = random.integers(30, size=6000)
    x = random.normal(np.where(n < 10, -1, 1))
    data = {"g": random.integers(2, size=len(n)), "n": n, "x": x, "s": 50 + 49 * np.tanh(x / 3)}
    data["y"] = (x > 0) ^ (random.random(len(n)) < 0.2)
    return data | {"t": random.random(len(n)), "spare": random.normal(size=len(n))}


@pytest.mark.parametrize(("threshold", "opening"), [(0.5, "Every row"), (500, "No row")])
def test_a_threshold_off_the_scale_is_pointed_out_and_settles_nothing(
    percentages, threshold, opening
):
    spec = {"features": ["x"], "score": "s", "connections": "n", "timestamp": "t"}
    seen = report(percentages, checks=ON_DECISIONS, threshold=threshold, **spec)
    [finding] = seen.findings
    assert (finding.code, finding.severity) == ("one_decision", "warning")
    assert finding.message.startswith(opening)
    assert f"`threshold`, {threshold}," in finding.message
    assert [c.status for c in seen.checks] == ["inconclusive"] * 4
    assert all(finding.message in c.message for c in seen.checks)

    mended = report(percentages, checks=["linkage"], threshold=50, **spec)
    assert (mended.findings, mended.checks[0].status) == ([], "clear")


def test_a_few_scores_near_zero_do_not_hide_that_the_default_threshold_is_off(percentages):
    data = percentages | {"s": np.where(np.arange(6000) < 30, 0, percentages["s"])}
    spec = {"score": "s", "connections": "n", "checks": ["linkage"]}
    seen = report(data, **spec)
    assert seen.findings[0].message.startswith("Nearly every row")
    assert seen.checks[0].status == "inconclusive"
    assert report(data, threshold=1, **spec).findings == []


def test_one_prediction_for_everybody_is_pointed_out():
    [finding] = report(FOUR | {"d": [1, 1, None, 1]}, prediction="d").findings[-1:]
    assert finding.code == "one_decision"
    assert "Check `positive`" in finding.message


@pytest.mark.parametrize(
    ("code", "cause"), [("temporal", labels_drift), ("awareness", erratic_scores)]
)
def test_what_does_not_rest_on_decisions_is_found_despite_the_threshold(code, cause):
    assert check_of(planted(cause, 1, 600, 4), code, threshold=5).status == "found"


def test_a_model_that_decides_every_row_alike_does_not_pass_the_counterfactual():
    cohort = clean(1, 2000)
    cohort.model.bonus = 1
    assert check_of(cohort, "counterfactual", graph=[]).status == "found"
    seen = check_of(cohort, "counterfactual", graph=[], threshold=50)
    assert seen.status == "inconclusive"
    assert "`threshold`, 50," in seen.message


@pytest.mark.parametrize("code", ["linkage", "omitted_variable"])
def test_four_rows_without_an_error_clear_nothing(code):
    seen = check(code, FOUR, **ROLES)
    assert seen.status == "inconclusive"
    assert "makes no error" in seen.message


@pytest.mark.parametrize("code", ["linkage", "omitted_variable", "temporal"])
def test_errors_that_are_unknown_are_not_said_to_be_absent(code):
    apart = {"y": [0, None, 1, None], "d": [None, 0, None, 1], "t": [1, 2, 3, 4]}
    seen = check(code, FOUR | apart, timestamp="t", **ROLES)
    assert seen.status == "inconclusive"
    assert "No row has both a label and a decision." in seen.message


@pytest.mark.parametrize(
    ("code", "columns", "spec", "reason"),
    [
        ("proxy", {}, {"features": ["g"]}, "no feature other than the sensitive"),
        ("measurement", {}, {"features": ["x"]}, "No value is missing"),
        ("measurement", {"site": ["one"] * 4}, {"source": "site"}, "come from one 'site'"),
        ("truncation", {"n": [1, 2, None, None]}, {"steps": ["n"], "length": 5}, "No row of 'b'"),
    ],
)
def test_a_check_without_a_comparison_says_why(code, columns, spec, reason):
    seen = check(code, FOUR | columns, **spec)
    assert (seen.status, seen.comparisons) == ("inconclusive", 0)
    assert reason in seen.message


def test_only_facts_about_the_rows_are_clear_on_four_of_them():
    data = FOUR | {"p": list("pqrs"), "side": list("ttee"), "t": [1, 2, 3, 4]}
    spec = {"subject": "p", "split": "side", "timestamp": "t", "steps": ["n"], "length": 5}
    clear = [c.code for c in report(data, **ROLES, **spec).checks if c.status == "clear"]
    assert clear == ["sampling", "truncation", "subject_leakage", "unawareness"]
