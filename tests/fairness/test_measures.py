"""Intersections, bins, classes, thresholds and a baseline."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import multilabel_confusion_matrix

import paritywatch
from paritywatch import InputError
from tests.fairness.reading import COMPAS, audit, clustered, comparison, findings, group

CROSSED = {"sensitive": ["sex", "race"], "intersections": True}
THREE_CELLS = {"p": [1, 0] * 3, "sex": list("fmmmmm"), "race": list("xxyyyx")}


def test_the_reference_is_the_largest_group_and_ties_go_by_name():
    assert audit(p=[1] * 5, g=list("ccbba")).attributes[0].reference == "b"


def test_an_intersections_reference_follows_those_of_its_columns(compas):
    def reference(**named):
        return (
            paritywatch.audit(compas, **COMPAS, **CROSSED, reference=named).attributes[2].reference
        )

    assert reference() == "Male × African-American"
    assert reference(race="caucasian") == "Male × Caucasian"
    assert reference(**{"sex × race": "female × hispanic"}) == "Female × Hispanic"


def test_an_empty_cell_is_never_the_reference():
    report = audit(CROSSED | {"reference": {"sex": "f", "race": "y"}}, **THREE_CELLS)
    assert report.attributes[2].reference == "m × y"
    with pytest.raises(InputError, match="'f × y' is no group"):
        audit(CROSSED | {"reference": {"sex × race": "f × y"}}, **THREE_CELLS)


def test_the_recorded_spec_gives_the_same_report_again(compas):
    report = paritywatch.audit(compas, **COMPAS, **CROSSED)
    assert paritywatch.audit(compas, **report.provenance.spec.model_dump(mode="json")) == report


def test_the_hash_follows_the_values_and_not_their_spelling():
    def digest(p):
        return audit(p=p, g=list("aabb")).provenance.data_sha256

    assert digest([1, 0, 1, 0]) == digest(["Yes", "no", "yes", "NO"]) != digest([1, 0, 1, 1])


def test_bins_start_at_their_edges(compas):
    report = paritywatch.audit(compas, **COMPAS, sensitive=["age"], bins={"age": [25, 45, 200]})
    published = dict(compas["age_cat"].value_counts().rows())
    assert [(each.name, each.rows) for each in report.attributes[0].groups] == [
        ("under 25", published["Less than 25"]),
        ("25 to under 45", published["25 - 45"]),
        ("45 to under 200", published["Greater than 45"]),
    ]


def test_a_code_for_an_unknown_age_is_not_binned():
    report = audit(
        {"bins": {"g": [40]}, "missing_values": [999, "?"]}, p=[1] * 4, g=[20, 50, 999, "?"]
    )
    assert report.attributes[0].unknown_rows == 2


def test_too_many_groups_are_refused():
    with pytest.raises(InputError, match="limit `groups`"):
        audit(p=[1] * 101, g=[f"g{n}" for n in range(101)])
    names = [f"g{n}" for n in range(40)]
    with pytest.raises(InputError, match="limit `audit_groups`"):
        audit(CROSSED, p=[1] * 40, sex=names, race=names)


def test_every_row_is_accounted_for():
    report = audit(s=[0.9, None, 0.1, 0.8, 0.2], w=[1, 1, 0, 1, 1], g=list("aacbb"))
    rows = report.rows
    assert (rows.received, rows.used, rows.without_prediction, rows.zero_weight) == (5, 3, 1, 1)
    assert [each.name for each in report.attributes[0].groups] == ["a", "b"]


def test_a_decision_column_overrides_the_score():
    report = audit(y=[1, 0, 1, 0], p=[0, 0, 0, 1], s=[0.9, 0.1, 0.8, 0.2], g=list("aabb"))
    assert (report.overall.rates.selection_rate.value, report.overall.scores.auc.value) == (0.25, 1)


@pytest.fixture(scope="module")
def triage():
    """Right nine times in ten, but half of group b's severe cases are called mild."""
    rng, classes = np.random.default_rng(0), ["none", "mild", "severe"]
    g, y = rng.choice(list("aab"), 9000), rng.choice(classes, 9000)
    p = np.where(rng.random(9000) < 0.15, rng.choice(classes, 9000), y)
    p[(g == "b") & (y == "severe") & (rng.random(9000) < 0.5)] = "mild"
    return y, p, g, audit({"classes": classes}, y=y, p=p, g=g)


def test_each_class_is_counted_against_the_rest(triage):
    y, p, g, report = triage
    found = group(report, "b")
    names = [each.name for each in found.classes]
    expected = multilabel_confusion_matrix(y[g == "b"], p[g == "b"], labels=names)
    counts = [each.counts for each in found.classes]
    assert [[[c.tn, c.fp], [c.fn, c.tp]] for c in counts] == expected.tolist()
    assert found.rates.accuracy.value == pytest.approx(np.mean((y == p)[g == "b"]))


def test_equalized_odds_must_hold_for_every_class(triage):
    odds = comparison(triage[-1], "equalized_odds")
    unfair = {(c.class_name, c.rate) for c in odds.components if c.verdict == "unfair"}
    assert unfair == {("severe", "true_positive_rate"), ("mild", "false_positive_rate")}
    assert (len(odds.components), odds.verdict, odds.class_name) == (6, "unfair", "mild")


def test_a_value_outside_the_classes_is_refused():
    with pytest.raises(InputError, match="'4' at row 2, which is not among `classes`"):
        audit({"classes": [1, 2, 3]}, p=[1, 4], g=["a", "b"])


@pytest.mark.parametrize("weighted", [False, True])
def test_a_threshold_curve_is_the_audit_at_each_threshold(weighted):
    columns = clustered(2)
    columns["y"] = np.where(columns["who"] == 3, np.nan, columns["y"])
    if weighted:
        columns["w"] = 1 + columns["who"] % 3
    report = audit({"threshold": 0.43}, **columns)
    assert 0.43 in report.thresholds
    assert len(report.attributes[0].threshold_curves) == 4
    for step, threshold in list(enumerate(report.thresholds))[::4]:
        there = audit({"threshold": threshold}, **columns).attributes[0].comparisons
        ratios = {part.rate: part.ratio.value for each in there for part in each.components}
        for curve in report.attributes[0].threshold_curves:
            assert curve.ratios[step] == pytest.approx(ratios[curve.rate])


def test_scores_that_are_not_probabilities_get_an_auc_alone(compas):
    report = paritywatch.audit(compas, **COMPAS, sensitive=["sex"])
    scores = report.overall.scores
    assert (round(scores.auc.value, 2), scores.brier.value, scores.calibration) == (0.7, None, [])
    assert report.thresholds == list(range(2, 11))
    assert "scores_not_probabilities" in findings(report)


def test_a_baseline_gives_the_step_between_two_audits(compas):
    eased = pl.col("decile_score") - 2 * (pl.col("race") == "African-American")
    rows = compas.with_columns(eased=eased, old=pl.col("decile_score") / 10)
    rows = rows.filter(pl.col("race").is_in(["African-American", "Caucasian"]))
    spec = COMPAS | {"sensitive": ["race"]}
    before, after = (
        paritywatch.audit(rows, **spec | {"score": s}) for s in ("decile_score", "eased")
    )
    baseline = {"score": "eased", "baseline_score": "old", "baseline_threshold": 0.5}
    report = paritywatch.audit(rows, **spec | baseline)

    step = next(c for c in report.change.attributes[0].comparisons if c.rate == "selection_rate")
    assert (step.before, step.after) == (
        comparison(before).ratio.value,
        comparison(after).ratio.value,
    )
    assert step.verdict == "fairer"
    assert "Compared with 'old', it is fairer by statistical parity" in report.summary
    assert (report.attributes, after.change) == (after.attributes, None)


def test_both_models_are_judged_on_the_same_rows():
    columns = {"s": [0.9, 0.1, 0.8, 0.2], "old": [0.9, None, 0.1, 0.2], "g": list("aabb")}
    report = audit({"baseline_score": "old"}, **columns)
    assert (report.rows.without_prediction, report.change.overall.rows) == (1, 3)
    assert report.change.overall.newly_selected == 1
    assert "'old'" in findings(report)["rows_left_out"].message


def test_a_baseline_on_another_scale_is_noticed():
    report = audit({"baseline_score": "old"}, s=[0.9, 0.1], old=[7, 2], g=["a", "b"])
    assert "`baseline_threshold`, 0.5" in findings(report)["baseline_one_decision"].message
