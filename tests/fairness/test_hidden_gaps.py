"""Warnings that need no new field in the spec, and the fields that settle them."""

import numpy as np
import pytest

from tests.fairness.reading import (
    audit,
    columns_of,
    comparison,
    findings,
    from_counts,
    group,
    screening,
    sentences,
)

MISSED = {"men": (4900, 500, 4500, 100), "women": (4100, 500, 4500, 900)}
THREE = {"A": (25_000, 0, 25_000, 0), "B": (11_700, 0, 8300, 0), "C": (8300, 0, 11_700, 0)}


def test_a_gap_in_misses_behind_a_fair_verdict_is_stated():
    report = from_counts(**MISSED)
    assert report.verdict == "fair"
    assert "'women' (g) is missed 9 times as often as 'men'" in report.summary
    assert "`effect: assistive`" in findings(report)["miss_rate_gap"].message
    assert "the answer on the deciding criteria alone is settled" in report.summary
    (worst,) = report.worst_served
    assert (worst.group, worst.rate, worst.shortfall.value) == ("women", "false_negative_rate", 800)

    assistive = from_counts({"effect": "assistive"}, **MISSED)
    assert assistive.verdict == "unfair"
    assert "miss_rate_gap" not in findings(assistive)


def test_the_hidden_error_is_the_one_that_harms():
    spec = {"effect": "punitive", "criteria": ["equal_accuracy"]}
    assert not findings(from_counts(spec, **MISSED))
    alarms = from_counts(spec, a=(4000, 100, 4900, 1000), b=(4000, 600, 4400, 1000))
    assert (
        "'b' (g) is falsely flagged 6 times as often" in findings(alarms)["false_alarm_gap"].message
    )


def test_a_gap_between_the_best_and_the_worst_group_is_stated():
    report = from_counts({"label": None}, **THREE)
    assert report.verdict == "fair"
    assert "the selection rate of 'C' (g) is 0.71 times that of 'B'" in report.summary
    assert "`compare: most_favored`" in findings(report)["gap_between_other_groups"].message
    assert (report.worst_served[0].group, report.worst_served[0].compared_with) == ("C", "B")


@pytest.mark.parametrize(
    ("effect", "best", "ratios"),
    [
        (None, "B", {"A": 0.5 / 0.585, "C": 83 / 117}),
        ("punitive", "C", {"A": 0.5 / 0.415, "B": 117 / 83}),
    ],
)
def test_the_most_favored_group_follows_the_effect(effect, best, ratios):
    report = from_counts({"label": None, "compare": "most_favored", "effect": effect}, **THREE)
    (attribute,) = report.attributes
    assert (report.verdict, attribute.reference, group(report, best).verdict) == (
        "unfair",
        best,
        None,
    )
    assert {c.group: c.ratio.value for c in attribute.comparisons} == pytest.approx(ratios)
    assert report.provenance.spec.reference == {}


def test_each_rate_has_its_own_most_favored_group():
    report = from_counts(
        {"compare": "most_favored"}, a=(900, 300, 700, 100), b=(600, 100, 900, 400)
    )
    pairs = {
        (c.group, part.rate, part.reference)
        for c in report.attributes[0].comparisons
        if c.criterion == "equalized_odds"
        for part in c.components
    }
    assert pairs == {("b", "true_positive_rate", "a"), ("a", "false_positive_rate", "b")}


@pytest.mark.parametrize("strata", [[], ["site"]])
def test_a_tiny_group_is_the_most_favored_only_if_it_is_surely_ahead(strata):
    def most_favored(selected, rejected):
        columns = columns_of(**THREE, D=(selected, 0, rejected, 0))
        spec = {"label": None, "compare": "most_favored", "strata": strata}
        report = audit(spec, **columns, site=["x"] * len(columns["g"]))
        return report.attributes[0].reference, report.verdict

    assert most_favored(2, 1) == ("B", "unfair")
    assert most_favored(90, 10) == ("D", "unfair")


def test_halved_probabilities_with_the_same_decisions_are_a_calibration_gap():
    rows = screening(0, 20_000)
    rows |= {"p": rows["s"] >= 0.3, "s": np.where(rows["g"] == "b", rows["s"] / 2, rows["s"])}
    spec = {"reference": {"g": "a"}}
    report = audit(spec, **rows)
    assert report.verdict == "fair"
    assert "calibrated differently" in report.summary
    assert "`sufficiency`" in findings(report)["calibration_gap"].message

    judged = audit(spec | {"criteria": ["sufficiency", "auc_parity"]}, **rows)
    sufficiency = comparison(judged, "sufficiency")
    assert (sufficiency.verdict, comparison(judged, "auc_parity").verdict) == ("unfair", "fair")
    assert sufficiency.ratio.low < 2 < sufficiency.ratio.high
    assert judged.worst_served[0].group == "b"
    punitive = audit(spec | {"criteria": "sufficiency", "effect": "punitive"}, **rows)
    assert punitive.worst_served[0].group == "a"


def test_calibrated_scores_are_sufficient_on_any_scale_though_prevalences_differ():
    low, high = screening(1, 30_000, prevalence=0.05), screening(2, 30_000, prevalence=0.3)
    rows = {name: np.concatenate([low[name], high[name]]) for name in "ys"}
    rows["g"] = np.repeat(["a", "b"], 30_000)
    spec = {"criteria": ["sufficiency"], "top": 0.1}
    plain = comparison(audit(spec, **rows), "sufficiency")
    assert plain.verdict == "fair"
    assert plain.ratio.low < 1 < plain.ratio.high
    rescaled = audit(spec, **rows | {"s": 100 * np.log(rows["s"])})
    assert comparison(rescaled, "sufficiency").ratio == plain.ratio


def test_a_default_threshold_that_selects_almost_nobody_opens_the_summary():
    rows = screening(3, 20_000, prevalence=0.11, separation=0.8)
    report = audit(**rows)
    assert report.overall.rates.selection_rate.value < 0.005
    assert "probably not the threshold in use" in sentences(report)[0]
    assert "`top`" in findings(report)["threshold_unlikely"].message
    for spec in ({"threshold": 0.51}, {"top": 0.002}):
        assert "threshold_unlikely" not in findings(audit(spec, **rows))


def test_a_few_people_with_most_rows_are_stated_and_can_count_once():
    rng = np.random.default_rng(4)
    rows = np.tile([60, 60, *[3] * 38], 2)
    who = np.arange(80).repeat(rows)
    p = rng.random(len(who)) < np.where(rows == 60, 0.6, 0.2)[who]
    columns = {"who": who, "g": np.array(["a", "b"])[who // 40], "p": p}
    report = audit(**columns)
    assert "2 of the 40 subjects in 'a' (g) hold 51% of its rows" in report.summary
    assert "`unit: subject`" in findings(report)["few_subjects_hold_most_rows"].message

    once = audit({"unit": "subject"}, **columns)
    assert not findings(once)
    by_person = np.bincount(who, p) / rows
    assert group(once, "a").rates.selection_rate.value == pytest.approx(by_person[:40].mean())


def test_fair_clean_data_seldom_carries_a_warning():
    reports = [
        audit({"threshold": 0.2}, **screening(seed, rows, (0.6, 0.25, 0.1, 0.05)))
        for seed, rows in enumerate([300, 3000] * 20)
    ]
    assert sum("Warning" in report.summary for report in reports) <= 2
