"""Labels that exist only for some decisions, or only for events."""

import numpy as np
import pytest

from tests.fairness.reading import (
    audit,
    columns_of,
    comparison,
    findings,
    group,
    leaves,
    screening,
    triple,
)

NOTHING = (None, None, None)


@pytest.fixture(scope="module")
def full():
    """Both groups are selected as often and as precisely, but b is missed five times as often."""
    return columns_of(a=(1800, 1200, 6800, 200), b=(1800, 1200, 5200, 1800))


def labeled_where(columns, kept):
    return columns | {"y": np.where(kept, columns["y"], np.nan)}


@pytest.mark.parametrize(
    ("decision", "known", "value"),
    [(1, "precision", 0.6), (0, "negative_predictive_value", 52 / 70)],
)
def test_labels_for_one_decision_leave_the_other_rates_undefined(full, decision, known, value):
    report = audit(**labeled_where(full, full["p"] == decision))
    rates = group(report, "b").rates
    assert {name for name, rate in rates if triple(rate) != NOTHING} == {"selection_rate", known}
    assert getattr(rates, known).value == pytest.approx(value)
    assert (report.verdict, comparison(report, "equal_opportunity").verdict) == (
        "inconclusive",
        "undefined",
    )
    assert findings(report)["labels_depend_on_decision"].severity == "warning"
    assert "so the rates that need those labels are undefined" in report.summary
    assert f"no label for any {'negative' if decision else 'positive'} decision" in report.summary


def test_a_sample_of_the_other_decision_gives_begg_and_greenes_rates(full):
    checked = (full["p"] == 1) | (np.random.default_rng(0).random(20_000) < 0.1)
    report = audit(**labeled_where(full, checked))
    b = group(report, "b")
    found, missed = 3000 * 0.6, 7000 * b.counts.fn / (b.counts.fn + b.counts.tn)
    assert b.rates.true_positive_rate.value == pytest.approx(found / (found + missed))
    _, low, high = triple(comparison(report, "equal_opportunity").ratio)
    assert low < 0.5 / 0.9 < high < 0.8
    assert report.verdict == "unfair"
    assert "assumption that only group and decision" in report.summary
    assert b.rates.selection_rate == group(audit(**full), "b").rates.selection_rate
    assert report.worst_served[0].shortfall.low < 1440 < report.worst_served[0].shortfall.high


def test_opposite_habits_of_labeling_in_two_groups_do_not_cancel(full):
    seldom = (full["g"] == "a") == (full["p"] == 1)
    checked = np.random.default_rng(1).random(20_000) < np.where(seldom, 0.2, 0.8)
    report = audit(**labeled_where(full, checked))
    _, low, high = triple(comparison(report, "equal_opportunity").ratio)
    assert low < 0.5 / 0.9 < high


def test_labels_that_are_missing_at_random_are_not_corrected(full):
    report = audit(**labeled_where(full, np.random.default_rng(2).random(20_000) < 0.3))
    b = group(report, "b")
    assert "labels_depend_on_decision" not in findings(report)
    assert b.rates.true_positive_rate.value == b.counts.tp / (b.counts.tp + b.counts.fn)


def test_scores_curves_and_the_change_from_a_baseline_are_corrected_too():
    rows = screening(3, 40_000)
    rows["old"] = rows["s"] / 2
    spec = {"threshold": 0.3, "baseline_score": "old"}
    truth = audit(spec, **rows)
    checked = (rows["s"] >= 0.3) | (np.random.default_rng(4).random(40_000) < 0.1)
    report = audit(spec, **labeled_where(rows, checked))
    assert report.overall.scores.auc.value == pytest.approx(
        truth.overall.scores.auc.value, abs=0.015
    )
    found, wanted = (r.change.overall.rates.true_positive_rate for r in (report, truth))
    assert (found.before, found.after) == pytest.approx((wanted.before, wanted.after), abs=0.03)

    blind = audit(spec, **labeled_where(rows, rows["s"] >= 0.3))
    assert triple(blind.overall.scores.auc) == NOTHING
    assert blind.change.overall.rates.true_positive_rate.after is None
    curves = {curve.rate: set(curve.ratios) for curve in blind.attributes[0].threshold_curves}
    assert curves["true_positive_rate"] == {None} != curves["selection_rate"]


def test_several_classes_are_corrected_by_the_class_that_was_decided():
    rng = np.random.default_rng(5)
    y = rng.integers(0, 3, 30_000)
    p = np.where(rng.random(30_000) < 0.6, y, rng.integers(0, 3, 30_000))
    rows = {"g": np.tile(["a", "b"], 15_000), "y": y, "p": p}
    checked = rng.random(30_000) < np.array([0.1, 0.5, 1])[p]
    report = audit({"classes": [0, 1, 2]}, **labeled_where(rows, checked))
    recalls = [each.rates.true_positive_rate.value for each in report.overall.classes]
    assert recalls == pytest.approx([0.6 + 0.4 / 3] * 3, abs=0.03)


def test_a_table_of_events_points_to_the_field_that_reads_it(full):
    events = labeled_where(full, full["y"] == 1)
    report = audit(**events)
    rates = group(report, "b").rates
    assert triple(rates.precision) == triple(rates.accuracy) == triple(rates.prevalence) == NOTHING
    assert rates.true_positive_rate.value == 0.5
    assert comparison(report, "equal_accuracy").verdict == "undefined"
    assert "`unlabeled: negative`" in findings(report)["labels_one_class"].message
    assert "every label in 'y' is positive" in report.summary
    assert "labels_depend_on_decision" not in findings(report)

    read = audit({"unlabeled": "negative"}, **events)
    assert leaves(read.model_copy(update={"findings": []})) == leaves(
        audit(**full).model_copy(update={"findings": []})
    )
    assert "14,400 rows" in findings(read)["unlabeled_as_negative"].message


def test_events_that_were_sought_only_among_the_flagged_give_no_sensitivity(full):
    report = audit(**labeled_where(full, (full["y"] == 1) & (full["p"] == 1)))
    assert triple(group(report, "b").rates.true_positive_rate) == NOTHING


def test_counting_empty_labels_as_negative_does_not_hide_that_nobody_checked_for_misses(full):
    spec = {"unlabeled": "negative"}
    report = audit(spec, **labeled_where(full, full["p"] == 1))
    assert findings(report)["labels_depend_on_decision"].severity == "warning"
    assert "seem to miss nobody" in report.summary
    events = audit(spec, **labeled_where(full, full["y"] == 1))
    assert "labels_depend_on_decision" not in findings(events)


@pytest.fixture(scope="module")
def two_models():
    rows = screening(0, 40_000)
    return rows | {"old": rows["s"] + np.random.default_rng(1).normal(0, 0.3, 40_000)}


def test_labels_that_only_the_baseline_gathered_leave_the_rates_undefined(two_models):
    spec = {"baseline_score": "old", "effect": "assistive"}
    report = audit(spec, **labeled_where(two_models, two_models["old"] >= 0.5))
    assert report.verdict == "undefined"
    assert triple(report.change.overall.rates.accuracy.difference) == NOTHING
    assert "100% of the baseline's positive decisions have a label" in report.summary
    assert "the change in these criteria is not measured" in report.summary


@pytest.mark.parametrize("deciding", ["old", "s"])
def test_labels_are_corrected_by_the_decisions_of_the_model_that_gathered_them(
    two_models, deciding
):
    kept = (two_models[deciding] >= 0.5) | (np.random.default_rng(2).random(40_000) < 0.1)
    change = audit({"baseline_score": "old"}, **labeled_where(two_models, kept)).change
    rate, ill = change.overall.rates.true_positive_rate, two_models["y"] == 1
    truth = [np.mean(two_models[name][ill] >= 0.5) for name in ("old", "s")]
    assert [rate.before, rate.after] == pytest.approx(truth, abs=0.03)


def test_labels_that_are_sought_more_at_higher_scores_invent_no_gap():
    rows, spec = screening(0, 60_000), {"threshold": 0.4, "effect": "assistive"}
    chance = np.where(rows["g"] == "b", rows["s"], 0.5)
    known = np.random.default_rng(1).random(60_000) < chance
    partial = audit(spec, **rows | {"y": np.where(known, rows["y"], np.nan)})
    seen, true = (group(r, "b").rates.true_positive_rate for r in (partial, audit(spec, **rows)))
    assert seen.low < true.value < seen.high
    assert not any(each.certain for each in partial.worst_served)
