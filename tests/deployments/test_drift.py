"""Alerts against the baseline: `performance_drop` and `selection_shift`."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.deployments.bench import Days, midnight, only
from tests.stack import problem

SCORED = {"prediction": None, "score": "s", "band": [0.01, 100]}
REGRESSION = {"task": "regression", "band": [0.01, 100], "criteria": ["error_parity"]}


def scored(fault=None, within="abc", rows=900, labeled=True):
    """A day's rows from a good model, or from one whose `fault` spoils some groups' scores."""
    random = np.random.default_rng(len(fault or ""))
    group, site = np.array(list("abc"))[np.arange(rows) % 3], np.arange(rows) % 2
    label = random.random(rows) < 0.4
    score = 0.3 + 0.35 * label + random.normal(0, 0.15, rows)
    spoiled = np.isin(group, list(within))
    if fault:
        score[spoiled] = {"shuffled": random.permutation, "zero": np.zeros_like}[fault](
            score[spoiled]
        )
    return [
        {"g": str(g), "site": int(at), "s": float(s), "y": int(y) if labeled else None}
        for g, at, s, y in zip(group, site, score, label, strict=True)
    ]


def test_shuffled_scores_are_one_alert_that_ends_with_the_fault(bench):
    days = Days(bench, SCORED | {"sensitive": ["g", "site"], "intersections": True})
    good, bad = scored(), scored("shuffled")
    assert days.live_with(good) == []
    assert days.live_with(bad) == [("performance_drop", None)]
    [alert] = bench.alerts()
    [auc] = [s for s in alert["shifts"] if (s["group"], s["rate"]) == (None, "auc")]
    for rows, value in ((good, auc["baseline"]), (bad, auc["value"])):
        assert value == pytest.approx(roc_auc_score(*([row[k] for row in rows] for k in "ys")))
    before, after = (np.array([r["s"] >= 0.5 for r in rows if not r["y"]]) for rows in (good, bad))
    assert alert["people"] == round(after.sum() - before.mean() * len(after))
    assert alert["message"] == (
        f"Since {midnight(-9):%Y-%m-%d}, the AUC for everyone has fallen from a baseline of "
        f"{auc['baseline']:.2f} to {auc['value']:.2f}, which is about {alert['people']} more "
        "people falsely flagged in 1 day."
    )
    assert "<html" in bench.api.get(alert["audit_url"]).text
    assert days.live_with(scored("shuffled")) == [("performance_drop", None)]
    assert days.live_with(scored()) == days.live_with(scored()) == []
    assert bench.get(days.schedule)["baseline"]["rows"] == 900, "it took in none of the fault"
    assert len(days.changes()) == 2


@only("sqlite")
def test_scores_of_zero_are_noticed_before_any_outcome(bench):
    days = Days(bench, SCORED)
    days.live_with(scored(labeled=False))
    assert ("selection_shift", None) in days.live_with(scored("zero", labeled=False))
    [alert] = bench.alerts(kind="selection_shift")
    assert "to 0%, which is about" in alert["message"]
    assert {shift["group"] for shift in alert["shifts"]} == {None, "a", "b", "c"}


@only("sqlite")
def test_a_fault_in_one_group_names_it_and_pages_again_only_if_it_spreads(bench):
    days = Days(bench, SCORED | {"sensitive": ["g", "site"]})
    days.live_with(scored(rows=3000))
    assert days.live_with(scored("shuffled", "b", 3000)) == [("performance_drop", "b")]
    assert None in {shift["group"] for shift in bench.alerts()[0]["shifts"]}, "the whole moved too"
    assert days.live_with(scored(rows=3000)) == []
    days.live_with(scored("shuffled", "b"))
    assert days.live_with(scored("shuffled")) == [("performance_drop", g) for g in ("b", None)]


@only("sqlite")
def test_outcomes_that_come_late_for_the_baseline_too_still_show_a_drop(bench):
    days, outcomes = Days(bench, SCORED), []
    for rows in (scored(), scored("shuffled")):
        assert days.live_with([row | {"y": None} for row in rows]) == []
        outcomes += [
            {"id": sent["id"], "y": r["y"]} for sent, r in zip(days.sent, rows, strict=True)
        ]
    bench.label(days.deployment, outcomes)
    bench.revise()
    assert days.open() == [("performance_drop", None)]


@pytest.mark.parametrize(
    ("plan", "alerts"),
    [
        ({}, 0),
        ({"selection_margin": 0}, 1),
        ({"selection_margin": 0, "muted": ["selection_shift"]}, 0),
    ],
)
@only("sqlite")
def test_a_certain_but_small_change_is_within_the_margin(bench, plan, alerts):
    days = Days(bench, **plan)
    days.live(rows=2500, a=0.5, b=0.5)
    assert len(days.live(rows=2500, a=0.59, b=0.59)) == alerts


@only("sqlite")
def test_a_new_threshold_does_not_excuse_scores_that_have_stopped_ranking(bench):
    days = Days(bench, SCORED)
    days.live_with(scored())
    days.live_with(scored("shuffled"))
    change = {"threshold": 0.4, "effective_from": midnight(days.day).isoformat()}
    bench.api.patch(days.deployment, json=change).raise_for_status()
    for _ in range(3):
        assert days.live_with(scored("shuffled")) == [("performance_drop", None)]
    assert {shift["rate"] for shift in bench.alerts()[0]["shifts"]} == {"auc"}
    assert days.live_with(scored()) == []
    assert len(days.changes()) == 2


@only("sqlite")
def test_a_better_model_raises_nothing(bench):
    days = Days(bench, SCORED)
    days.live_with(scored("shuffled"))
    assert days.live_with(scored()) == []


def test_a_chosen_audit_is_the_baseline_and_outlives_its_deletion(bench):
    days = Days(bench, SCORED)
    spec = {"label": "y", "score": "s", "sensitive": ["g"]}
    validation = bench.post("/v1/audits", records=scored(), spec=spec)["id"]
    chosen = bench.api.patch(days.deployment, json={"baseline_audit_id": validation})
    assert chosen.json()["baseline_audit_id"] == validation
    bench.api.delete(f"/v1/audits/{validation}")
    assert days.live_with(scored("shuffled")) == [("performance_drop", None)]
    # The team accepts the new level.
    bench.api.patch(days.deployment, json={"baseline_audit_id": bench.audits()[-1]["id"]})
    assert days.live_with(scored("shuffled")) == []


@pytest.mark.parametrize(
    ("change", "cause"), [({"threshold": 0.3}, "`threshold` 0.3"), ({"sensitive": ["site"]}, "'g'")]
)
@only("sqlite")
def test_an_audit_that_cannot_be_compared_is_refused_as_a_baseline(bench, change, cause):
    spec = {"label": "y", "score": "s", "sensitive": ["g"]} | change
    audit = bench.post("/v1/audits", records=scored(rows=60), spec=spec)["id"]
    reply = bench.api.patch(bench.deploy(SCORED), json={"baseline_audit_id": audit})
    assert cause in problem(reply, 422)


@only("sqlite")
def test_the_baseline_outlives_its_rows(bench):
    days = Days(bench)
    for _ in range(7):
        days.live(rows=200, a=0.5, b=0.5)
    bench.api.patch(days.deployment, json={"retention": "P4D"}).raise_for_status()
    assert days.live(rows=200, a=0.1, b=0.1) == [("selection_shift", None)]
    assert bench.get(days.schedule)["baseline"]["rows"] == 4 * 400


@only("sqlite")
def test_a_count_as_top_selects_in_each_window_of_the_baseline(bench):
    days = Days(bench, SCORED | {"top": 300})
    for _ in range(5):
        assert days.live_with(scored()) == []


@only("sqlite")
def test_a_regression_whose_errors_grow_is_a_drop(bench):
    def predicted(error):
        random = np.random.default_rng(0)
        cost = random.gamma(2, 500, 600)
        guess = cost + random.normal(0, error, 600)
        return [{"g": "ab"[n % 2], "y": cost[n], "p": guess[n]} for n in range(600)]

    days = Days(bench, REGRESSION)
    days.live_with(predicted(100))
    assert days.live_with(predicted(110)) == []
    assert days.live_with(predicted(300)) == [("performance_drop", None)]
    assert "mean absolute error for everyone has risen" in bench.alerts()[0]["message"]


@only("sqlite")
def test_a_class_that_is_no_longer_predicted_is_a_shift(bench):
    days = Days(bench, {"classes": [0, 1, 2], "label": None})
    for classes in (3, 2):
        days.live_with([{"g": "ab"[n // 300], "p": n % classes} for n in range(600)])
    [alert] = bench.alerts(kind="selection_shift")
    assert "selection rate for class '2' for everyone has fallen" in alert["message"]
