"""What must hold of any audit."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paritywatch import fairness
from paritywatch.fairness.spec import AuditSpec
from paritywatch.table import Table
from tests.fairness.reading import audit, clustered, leaves

pytestmark = pytest.mark.filterwarnings("error")
SEEDS = range(4)


def taken(columns, rows):
    return {name: cells[rows] for name, cells in columns.items()}


def components(report):
    return [part for each in report.attributes[0].comparisons for part in each.components]


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_changes_nothing(seed):
    rng, columns = np.random.default_rng(seed), clustered(seed)
    size = len(columns["y"])
    if seed % 2:
        columns |= {"w": rng.lognormal(size=size), "g": rng.choice(list("abc"), size)}
    if seed > 1:
        del columns["who"]
    shuffled = taken(columns, rng.permutation(size))
    assert leaves(audit(**shuffled)) == pytest.approx(leaves(audit(**columns)))


@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_the_reference_inverts_the_ratio(seed):
    columns = clustered(seed)
    if seed % 2:
        columns["g"] = np.random.default_rng(seed).permutation(columns["g"])
    one, other = (components(audit({"reference": {"g": name}}, **columns)) for name in "ab")
    for there, back in zip(one, other, strict=True):
        assert there.difference.low == pytest.approx(-back.difference.high)
        if there.rate != "informedness":
            assert there.ratio.value * back.ratio.value == pytest.approx(1)
            assert there.ratio.low * back.ratio.high == pytest.approx(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_repeating_rows_adds_no_certainty_once_subjects_are_named(seed):
    def widths(columns):
        report = audit(**columns)
        ranges = [part.difference for part in components(report)[:6]] + [report.overall.scores.auc]
        return np.array([each.high - each.low for each in ranges])

    once = clustered(seed, subjects=80)
    tenfold = taken(once, np.arange(len(once["y"])).repeat(10))
    assert widths(tenfold) == pytest.approx(widths(once), rel=0.02)
    del tenfold["who"]
    assert (widths(tenfold) < 0.35 * widths(once)).all()


@pytest.mark.parametrize("scale", [1e-200, 7, 1e200])
def test_equal_weights_are_no_weights(scale):
    columns = clustered(0)
    weights = np.full(len(columns["y"]), scale)
    assert leaves(audit(w=weights, **columns)) == pytest.approx(leaves(audit(**columns)))


def test_one_row_for_each_subject_is_no_subject_column():
    columns = clustered(0)
    del columns["who"]
    named = audit(who=np.arange(len(columns["y"])), **columns)
    assert named.attributes == audit(**columns).attributes


def test_a_calibration_bin_is_measured_as_a_group_of_its_own():
    columns = clustered(1, subjects=100)
    report = audit(**columns)
    starts = [each.start for each in report.overall.scores.calibration]
    tenth = np.char.add(columns["g"], np.digitize(columns["s"], starts).astype(str))
    alone = {
        g.name: g.rates.prevalence for g in audit(**columns | {"g": tenth}).attributes[0].groups
    }
    for each in report.attributes[0].groups:
        for found in each.scores.calibration:
            expected = alone.pop(f"{each.name}{starts.index(found.start) + 1}")
            assert found.prevalence.model_dump() == pytest.approx(expected.model_dump())
    assert not alone


def estimates_in(node):
    if isinstance(node, dict) and set(node) == {"value", "low", "high"}:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from estimates_in(child)


ROWS = st.fixed_dictionaries(
    {
        "y": st.sampled_from([0, 1, None]),
        "s": st.sampled_from([0, 0.2, 0.5, 0.75, 1, None]),
        "old": st.sampled_from([0, 1]),
        "g": st.sampled_from(["a", "b", "c", None]),
        "h": st.sampled_from(["x", "y"]),
        "who": st.integers(0, 5),
        "w": st.sampled_from([0, 1e-6, 1, 3]),
    }
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "label": st.just("y"),
        "subject": st.just("who"),
        "weight": st.just("w"),
        "baseline_score": st.just("old"),
        "intersections": st.just(True),
        "reference": st.just({"g": "a"}),
        "confidence": st.sampled_from([0.5, 0.999999]),
    },
)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.lists(ROWS, max_size=14), OPTIONS)
def test_any_window_gets_a_report_whose_intervals_hold_their_values(rows, options):
    table = Table.of({name: [r[name] for r in rows] for name in ["old", "who", *"ysghw"]})
    spec = AuditSpec(score="s", sensitive=["g", "h"], **options)
    report = fairness.audit(table, spec, allow_absent=True)
    tally = report.rows
    assert tally.received == len(rows) == tally.used + tally.without_prediction + tally.zero_weight
    assert "nan" not in report.summary.split()
    for estimate in estimates_in(json.loads(json.dumps(report.model_dump(), allow_nan=False))):
        known = [estimate[end] for end in ("low", "value", "high") if estimate[end] is not None]
        assert known == pytest.approx(sorted(known), abs=1e-9)
