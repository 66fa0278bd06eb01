"""The objective: the cost that a threshold implies, and what policies do at that cost."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import paritywatch
from benchmarks.mitigation_cohorts import SCREENING, UNEVEN
from benchmarks.mitigation_harm import Runs
from benchmarks.mitigation_population import Population
from paritywatch.fairness import read_inputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import cut_scores
from paritywatch.mitigation.net_benefit import NetBenefit, implied_miss_cost
from paritywatch.table import Table
from tests.mitigation.lookup import by_code, candidate


@pytest.mark.parametrize("threshold", [0.05, 0.2, 0.5])
def test_calibrated_risks_imply_the_odds_against_their_threshold_on_any_scale(threshold):
    rng = np.random.default_rng(0)
    risk = rng.beta(0.8, 4, 100_000)
    ill, selected = (rng.random(len(risk)) < risk).astype(np.int8), risk >= threshold
    cost = implied_miss_cost(risk, ill, selected)
    assert cost == pytest.approx((1 - threshold) / threshold, rel=0.1)
    assert implied_miss_cost(7 * logit(risk), ill, selected) == cost


def test_net_benefit_equals_that_of_dcurves(real_data):
    table = pl.read_csv(real_data / "decision-curve.csv").with_columns(g=pl.int_range(750) % 2)
    spec = AuditSpec(label="cancer", score="cancerpredmarker", sensitive=["g"], threshold=0.2)
    rows = read_inputs(Table.of(table), spec)
    benefit, selected = NetBenefit.of(rows, miss_cost=4), rows.decisions > 0
    assert benefit.estimate(selected).value == pytest.approx(67.333, abs=1e-3)
    assert benefit.value(selected) == pytest.approx(67.333, abs=1e-3)


def test_a_screening_model_keeps_its_sensitivity_on_new_people():
    runs = Runs.of(SCREENING, runs=5)
    assert runs.after.min() >= 0.6
    assert runs.in_band.all()


def test_even_if_accuracy_is_asked_for_no_group_falls_below_the_worst_served():
    rows = SCREENING.draw(np.random.default_rng(0))
    report = paritywatch.mitigate(rows, **SCREENING.spec, miss_cost=1, repeats=1)
    decided = rows.with_columns(
        before=pl.col("score") >= SCREENING.spec["threshold"],
        after=pl.Series(candidate(report, "group_thresholds").policy.decide(rows).decisions),
    )
    rates = decided.filter("label").group_by("group").agg(pl.mean("before", "after"))
    assert rates["after"].min() > rates["before"].min()
    assert report.miss_cost == 1


def test_rescaled_scores_get_the_same_cost_and_the_same_thresholds():
    found = []
    for scale in ("probability", "class-weighted", "log-odds"):
        cohort = replace(SCREENING, sizes=(4000, 2000), scale=scale)
        rows = cohort.draw(np.random.default_rng(0))
        report = paritywatch.mitigate(rows, **cohort.spec, repeats=1, folds=2)
        decided = candidate(report, "group_thresholds").policy.decide(rows).decisions
        found.append((report.miss_cost, decided))
    assert found[0] == found[1] == found[2]


def test_groups_that_are_not_shown_to_differ_keep_the_references_threshold():
    report = paritywatch.mitigate(UNEVEN.draw(np.random.default_rng(0)), **UNEVEN.spec, repeats=1)
    for fitted in report.candidates[1:]:
        a, b, *others = (group.threshold for group in fitted.policy.groups)
        assert others == [a] * 3
        assert b < a
    assert "'c', 'd', 'e'" in by_code(report.findings)["groups_share_threshold"]


def test_where_thresholds_reach_parity_only_by_leveling_down_none_is_recommended():
    # The model is noisier in group b, whose accuracy no threshold can raise to that of a.
    rng = np.random.default_rng(0)
    ill, in_b = rng.random((2, 8000)) < 0.5
    score = rng.normal(np.where(in_b, 0.5, 2) * (2 * ill - 1))
    data = {"y": ill, "s": score, "g": np.where(in_b, "b", "a").tolist()}
    spec = {"label": "y", "score": "s", "sensitive": "g", "threshold": 0}
    report = paritywatch.mitigate(data, **spec, criterion="equal_accuracy", repeats=1)
    assert report.recommended == "none"
    assert "Only leveling down reaches the band" in report.reason


def test_a_small_biased_cohort_is_offered_a_provisional_policy_and_a_fair_one_is_not():
    def reports(bias):
        population, rng = Population(55, 13, bias=bias), np.random.default_rng(0)
        draws = (population.draw(rng) for _ in range(8))
        return [paritywatch.mitigate(rows, **population.spec, repeats=1) for rows in draws]

    offered = [report for report in reports(0.8) if report.provisional]
    assert len(offered) >= 3
    assert {(r.recommended, r.provisional.name) for r in offered} == {("none", "reject_option")}
    assert not any(report.provisional for report in reports(0))


def test_the_frontier_rises_with_disparity_and_bounds_the_refitted_policies():
    rows = UNEVEN.draw(np.random.default_rng(0))
    report = paritywatch.mitigate(rows, **UNEVEN.spec, criterion="statistical_parity", repeats=1)
    disparities, benefits = np.array([[p.disparity, p.net_benefit] for p in report.frontier]).T
    assert (np.diff(disparities) > 0).all()
    assert (np.diff(benefits) >= 0).all()
    worth = np.where(rows["label"], 1000, -1000 / report.miss_cost)
    for each in report.candidates:
        assert np.mean(worth * each.policy.decide(rows).decisions) <= benefits[-1] + 1e-9


def test_smoothed_true_positives_follow_a_known_risk_more_closely_than_the_labels_do():
    rng = np.random.default_rng(0)
    risk = np.sort(expit(rng.normal(-2.5, 1.5, 5000)))
    ill = (rng.random(len(risk)) < risk).astype(np.int8)
    (sweep,) = cut_scores(risk, ill, np.zeros(len(risk), np.int8), 1)
    true, counted, smoothed = (
        -np.diff(tp[::100])
        for tp in (np.append(risk[::-1].cumsum()[::-1], 0), sweep.counts.tp, sweep.smoothed_tp)
    )
    assert np.abs(smoothed - true).mean() < np.abs(counted - true).mean() / 2
