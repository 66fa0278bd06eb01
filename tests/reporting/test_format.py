import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import paritywatch
from paritywatch.rendering import render
from paritywatch.reporting.format import number
from paritywatch_cli.reports import present


@pytest.mark.parametrize(
    ("value", "edges", "text"),
    [
        (0.7997, [0.8, 1.2], "0.7997"),
        (0.8, [0.8, 1.2], "0.80"),
        (0.8004, [0.8, 1.2], "0.8004"),
        (0.7999999, [0.8, 1.2], "0.7999999"),
        (0.8332, [0.833, 1.2], "0.8332"),
        (0.6 / 0.75, [0.8, 1.2], "0.80"),
        (0.7997, [], "0.80"),
        (0.0004, [], "0.0004"),
        (None, [], "–"),
        (math.nan, [], "–"),
    ],
)
def test_a_number_has_the_digits_that_it_needs(value, edges, text):
    assert number(value, edges) == text


@given(st.integers(500, 999), st.integers(-(10**6), 10**6), st.integers(6, 11))
def test_a_number_is_never_written_on_the_wrong_side_of_an_edge(edge, offset, digits):
    edge = edge / 1000
    value = round(edge + offset / 10**digits, 11)
    shown = float(number(value, [edge]))
    assert (shown < edge, shown > edge) == (value < edge, value > edge)


def test_the_summary_the_page_and_the_command_write_a_ratio_alike(capsys):
    decisions = [1] * 10_000 + [0] * 10_001 + [1] * 7_997 + [0] * 12_004
    table = {"g": ["a"] * 20_001 + ["b"] * 20_001, "decision": decisions}
    report = paritywatch.audit(table, prediction="decision", sensitive=["g"])
    present("audit", report, as_json=False, html=None)
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "[0.78, 0.82]" in line)
    assert row.split()[4:] == ["0.7997", "[0.78,", "0.82]", "no", "inconclusive"]
    assert "a ratio of 0.7997" in report.summary
    assert render(report).count("0.7997") > 1
