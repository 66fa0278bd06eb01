import re

import numpy as np
import pytest

import paritywatch
from paritywatch.rendering import render
from paritywatch.rendering.regression import outcome_plots
from tests.fairness.test_regression import audit, cohort
from tests.rendering.reading import body


def costs(**spec):
    columns = cohort(offset=1)
    return audit(columns | {name: 1000 * columns[name] for name in "yp"}, **spec)


def test_the_page_gives_each_group_s_errors_in_the_outcome_s_units():
    report = costs()
    shown = body(report)
    for group in report.attributes[0].groups:
        assert f"{group.errors.mean_absolute_error.value:,.0f}" in shown
        assert f"{group.errors.root_mean_squared_error.value:,.0f}" in shown
    tolerance = report.attributes[0].comparisons[0].band[1]
    assert f"−{tolerance:g} to {tolerance:g} in y" in shown
    assert not re.search("Selection rate|Threshold|Shortfall", shown)


def test_the_page_shows_the_decisions_that_follow():
    shown = body(costs(threshold=12_000))
    assert "Selection rate" in shown
    assert "12000 or more" in shown


def test_an_understated_group_is_drawn_above_the_reference_on_the_same_axes():
    report = costs()
    plots = outcome_plots(report.attributes[0], report.provenance.spec)
    assert (plots["a"].x, plots["a"].y) == (plots["b"].x, plots["b"].y)
    heights = np.array([[mark.y for mark in plots[name].marks] for name in "ab"])
    assert heights.shape == (2, 10)
    assert (heights[1] < heights[0]).all()  # Positions count from the top.
    assert plots["b"].paths["curve reference"] == plots["a"].paths["trend"]


@pytest.mark.parametrize(
    "columns",
    [
        {"g": list("ab"), "y": [1, 2], "p": [2, 2]},
        {"g": list("abab"), "y": [None] * 4, "p": [1, 2, 3, 4]},
        {"g": list("ab") * 50, "y": [3] * 100, "p": [3, 3.01] * 50},
    ],
)
def test_a_degenerate_regression_has_a_page_without_python_values(columns):
    assert not re.search(r"\b(None|nan|inf)\b", render(audit(columns)))


def test_a_score_has_no_errors_and_no_diagonal():
    report = paritywatch.audit(cohort(), task="regression", label="y", score="p", sensitive="g")
    assert "Outcome against score" in body(report)
    assert not re.search("Mean error|outcome = prediction", body(report))
