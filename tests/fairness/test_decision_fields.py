"""The fields that say what the decision is: which rows it selects, and what counts as a gap."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import paritywatch
from paritywatch import InputError
from paritywatch.fairness.spec import AuditSpec
from tests.fairness.reading import (
    audit,
    comparison,
    findings,
    from_counts,
    group,
    screening,
)

ON_REQUEST = {
    "predictive_parity": lambda tn, fp, fn, tp: tp / (tp + fp),
    "predictive_equality": lambda tn, fp, fn, tp: fp / (fp + tn),
    "false_negative_rate_parity": lambda tn, fp, fn, tp: fn / (fn + tp),
    "false_discovery_rate_parity": lambda tn, fp, fn, tp: fp / (tp + fp),
    "false_omission_rate_parity": lambda tn, fp, fn, tp: fn / (fn + tn),
}


def selected(each):
    return each.counts.tp + each.counts.fp


@pytest.mark.parametrize(("score", "black"), [("log_cost_t_hat", 93), ("gagne_sum_t_hat", 137)])
@pytest.mark.parametrize("top", [0.03, 482])
def test_the_top_of_obermeyers_scores_is_as_published(real_data, score, black, top):
    table = pl.read_csv(real_data / "obermeyer.csv").with_columns(ill=pl.col("gagne_sum_t") > 0)
    report = paritywatch.audit(table, label="ill", score=score, sensitive="race", top=top)
    assert (selected(report.overall), selected(group(report, "black"))) == (482, black)
    assert report.threshold == table[score].sort(descending=True)[481]


@pytest.mark.parametrize(
    ("top", "rows", "threshold"),
    [(1, 1, 9), (2, 1, 9), (4, 4, 7), (0.45, 4, 7), (0.7, 7, 3), (0.05, 0, None), (99, 10, 0)],
)
def test_ties_never_push_the_selection_over_top(top, rows, threshold):
    report = audit({"top": top}, s=[9, 7, 7, 7, 5, 4, 3, 2, 1, 0], y=[0, 1] * 5, g=list("ab") * 5)
    assert (selected(report.overall), report.threshold) == (rows, threshold)
    assert ("top_not_filled" in findings(report)) == (top == 2)


def test_a_share_is_of_the_weighted_rows_and_a_count_is_of_the_rows():
    columns = {"s": [4, 3, 2, 1], "w": [1, 1, 1, 7], "y": [1, 0, 1, 0], "g": list("abab")}
    assert [selected(audit({"top": top}, **columns).overall) for top in (0.3, 0.29, 2)] == [3, 2, 2]


@pytest.mark.parametrize(
    ("rule", "mirrored"), [({"threshold": 3}, {"threshold": -3}), ({"top": 0.2},) * 2]
)
def test_low_scores_can_be_the_positive_ones(rule, mirrored):
    rows = screening(0, 2000)
    rows |= {"s": np.ceil(10 * rows["s"]) + 1, "old": np.ceil(8 * rows["s"]) + 1}
    spec = {"baseline_score": "old", "criteria": ["equalized_odds", "auc_parity", "sufficiency"]}
    high = audit(spec | rule, **rows)
    negated = rows | {name: -rows[name] for name in ("s", "old")}
    low = audit(spec | mirrored | {"lower_is_positive": True}, **negated)
    assert (low.overall, low.change, low.summary) == (high.overall, high.change, high.summary)
    assert low.attributes[0].comparisons == high.attributes[0].comparisons
    assert (low.threshold, low.thresholds) == (-high.threshold, [-t for t in high.thresholds[::-1]])
    curves = [report.attributes[0].threshold_curves[0].ratios for report in (low, high)]
    assert curves[0] == curves[1][::-1]


def test_the_further_criteria_equal_scikit_learns_and_appear_only_when_they_decide():
    rows = screening(1, 4000)
    spec = {"threshold": 0.2, "reference": {"g": "a"}}
    report = audit(spec | {"criteria": [*ON_REQUEST, "auc_parity"]}, **rows)
    y, s = ([rows[column][rows["g"] == name] for name in "ab"] for column in "ys")
    cells = [metrics.confusion_matrix(y[at], s[at] >= 0.2).ravel() for at in (0, 1)]
    for name, rate in ON_REQUEST.items():
        assert comparison(report, name).ratio.value == pytest.approx(
            rate(*cells[1]) / rate(*cells[0])
        )
    aucs = list(map(metrics.roc_auc_score, y, s))
    assert comparison(report, "auc_parity").ratio.value == pytest.approx(aucs[1] / aucs[0])
    assert len(audit(spec, **rows).attributes[0].comparisons) == 9


@pytest.mark.parametrize(
    ("effect", "criteria"),
    [
        ("assistive", ["equal_opportunity", "false_negative_rate_parity"]),
        ("punitive", ["predictive_equality"]),
    ],
)
def test_an_effect_chooses_the_criteria(effect, criteria):
    spec = {"prediction": "p", "sensitive": "g", "effect": effect}
    assert AuditSpec(**spec, label="y").criteria == criteria
    assert AuditSpec(**spec).criteria == ["statistical_parity"]


def test_a_sure_gap_in_a_rare_error_is_sized_in_people_and_can_be_negligible():
    groups = {"a": (4000, 95, 189_905, 1000), "b": (4000, 190, 189_810, 1000)}
    report = from_counts(**groups)
    assert report.verdict == "unfair"
    assert "about 95 more people falsely flagged" in report.summary
    excused = from_counts({"negligible": 0.001}, **groups)
    assert (excused.verdict, excused.worst_served, excused.findings) == ("fair", [], [])
    assert "which is negligible" in excused.summary
    # The difference is 0.0005, give or take 0.0002.
    verdicts = [from_counts({"negligible": n}, **groups).verdict for n in (0.0005, 0.0001)]
    assert verdicts == ["inconclusive", "unfair"]


def test_two_groups_without_a_false_positive_are_settled_by_a_negligible_difference():
    groups = dict.fromkeys("ab", (4000, 0, 45_000, 1000))
    report = from_counts(**groups)
    assert report.verdict == "inconclusive"
    assert "`negligible`" in report.summary
    assert from_counts({"negligible": 0.001}, **groups).verdict == "fair"


def test_small_groups_are_named_but_do_not_decide():
    groups = {"a": (4000, 2000, 8000, 1000), "b": (4000, 2000, 8000, 1000), "c": (4, 2, 8, 1)}
    assert from_counts(**groups).verdict == "inconclusive"
    report = from_counts({"min_subjects": 16}, **groups)
    assert (report.verdict, group(report, "c").verdict) == ("fair", "inconclusive")
    assert "'c' (g) is too small to decide the verdict" in report.summary
    assert from_counts({"min_subjects": 15}, **groups).verdict == "inconclusive"
    assert from_counts({"min_subjects": 10**6}, **groups).verdict == "undefined"


def test_a_small_group_that_is_surely_treated_unfairly_is_never_silent():
    groups = dict.fromkeys("ab", (4000, 2000, 8000, 1000)) | {"c": (0, 0, 40, 40)}
    report = from_counts({"min_subjects": 100}, **groups)
    assert (report.verdict, group(report, "c").verdict) == ("fair", "unfair")
    assert "too small to decide the verdict, but its" in report.summary
    assert report.worst_served[0].group == "c"


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ({"score": "s", "top": 0.1, "threshold": 0.3}, ["top", "threshold"]),
        ({"score": "s", "top": 0.1, "threshold": 0.5}, ["top", "threshold"]),
        ({"score": "s", "top": 0.1, "prediction": "p"}, ["top", "prediction"]),
        ({"prediction": "p", "top": 0.1}, ["top", "score"]),
        ({"prediction": "p", "lower_is_positive": True}, ["lower_is_positive", "score"]),
        ({"prediction": "p", "unit": "subject"}, ["unit", "subject"]),
        ({"prediction": "p", "unlabeled": "negative"}, ["unlabeled", "label"]),
        (
            {"prediction": "p", "compare": "most_favored", "reference": {"g": "a"}},
            ["compare", "reference"],
        ),
        ({"prediction": "p", "classes": [0, 1, 2], "effect": "punitive"}, ["effect", "classes"]),
        ({"prediction": "p", "strata": ["G"]}, ["strata", "sensitive"]),
        ({"prediction": "p", "label": "y", "criteria": ["sufficiency"]}, ["criteria", "score"]),
    ],
)
def test_a_spec_that_contradicts_itself_names_both_fields(spec, fields):
    with pytest.raises(InputError) as refusal:
        paritywatch.audit({}, sensitive="g", **spec)
    assert all(f"`{field}`" in str(refusal.value) for field in fields)


def test_a_count_of_rows_is_whole():
    with pytest.raises(InputError, match="top: give a share below 1"):
        paritywatch.audit({}, sensitive="g", score="s", top=2.5)


@pytest.mark.parametrize(
    "spec",
    [
        {"top": 0.1, "effect": "assistive", "baseline_score": "s"},
        {"compare": "most_favored", "strata": ["site"], "negligible": 0.01, "min_subjects": 5},
    ],
)
def test_a_reports_own_spec_gives_the_same_report(spec):
    rows = screening(2, 600) | {"site": np.arange(600) % 3}
    report = audit(spec, **rows)
    assert paritywatch.audit(rows, **report.provenance.spec.model_dump(mode="json")) == report
