"""The fields that describe a decision, as they act on scheduled audits, history and alerts."""

import numpy as np
import pytest

from tests.deployments.bench import PARITY, codes, groups, midnight, only, traffic
from tests.deployments.test_alerts import FAIR, UNFAIR, UNSURE, Days
from tests.deployments.test_history import gauges, parity, value
from tests.stack import problem

SCORED = {"prediction": None, "score": "s"}


def one_day(bench, spec, columns, **schedule):
    """The open alerts after one tick on rows that have these columns."""
    deployment, cells = bench.deploy(spec), [np.asarray(c).tolist() for c in columns.values()]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    time = midnight(-3).isoformat()
    bench.send(deployment, [row | {"id": id, "time": time} for id, row in enumerate(rows)])
    due = midnight(-1 if "delay" in schedule else -2)
    schedule_id = bench.schedule(deployment, due, **schedule).rpartition("/")[2]
    bench.tick(due)
    alerts = bench.alerts(schedule_id=schedule_id, kind="unfair")
    return [(alert["group"], breach["rate"]) for alert in alerts for breach in alert["breaches"]]


def table(names, *cells):
    """Columns from rows that each end in how often they occur."""
    rows = [row for *row, times in cells for _ in range(times)]
    return dict(zip(names.split(), zip(*rows, strict=True), strict=True))


@only("sqlite")
def test_strata_explain_a_gap_that_would_otherwise_alert(bench):
    sites = table(
        "site g p",
        *(("x", "a", 1, 720), ("x", "a", 0, 180), ("x", "b", 1, 80), ("x", "b", 0, 20)),
        *(("y", "a", 1, 20), ("y", "a", 0, 80), ("y", "b", 1, 180), ("y", "b", 0, 720)),
    )
    assert one_day(bench, PARITY, sites) == [("b", "selection_rate")]
    assert one_day(bench, PARITY | {"strata": ["site"]}, sites) == []
    deployment = f"/v1/deployments/{bench.audits()[-1]['deployment_id']}"
    assert parity(bench, deployment) == {"b": [1]}
    reply = bench.api.post(
        f"{deployment}/predictions", json={"records": traffic(midnight(0), 1, a=1)}
    )
    assert "no column 'site'" in problem(reply, 422)


@pytest.mark.parametrize(
    ("field", "alerts"),
    [({}, 1), ({"negligible": 0.7}, 0), ({"min_subjects": 301}, 0)],
)
@only("sqlite")
def test_a_negligible_gap_or_a_small_group_does_not_alert(bench, field, alerts):
    Days(bench, PARITY | field).live(**UNFAIR)
    assert len(bench.alerts(kind="unfair")) == alerts


@only("sqlite")
def test_the_effect_chooses_the_error_that_alerts(bench):
    missed = table(
        "g y p",
        *(("a", 1, 1, 980), ("a", 1, 0, 20), ("b", 1, 1, 820), ("b", 1, 0, 180)),
        *((g, 0, p, 300) for g in "ab" for p in (0, 1)),
    )
    assert one_day(bench, {"effect": "assistive"}, missed) == [("b", "false_negative_rate")]
    assert one_day(bench, {"effect": "punitive"}, missed) == []


@only("sqlite")
def test_top_selects_within_each_window_from_either_end(bench):
    rows = {"g": ["a"] * 500 + ["b"] * 500, "s": np.arange(1000)}
    spec = PARITY | SCORED | {"top": 0.2, "lower_is_positive": True}
    assert one_day(bench, spec, rows) == [("b", "selection_rate")]
    selected = groups(bench.audits()[0])
    assert [selected[g]["rates"]["selection_rate"]["value"] for g in "ab"] == [0.4, 0]


@only("sqlite")
def test_with_each_subject_counted_once_a_few_frequent_visitors_do_not_alert(bench):
    once = [(g, f"{g}{who}", who % 5 == 0, 1) for g in "ab" for who in range(400)]
    rows = table("g who p", *once, *(("b", f"often{who}", True, 30) for who in range(60)))
    spec = PARITY | {"subject": "who"}
    assert one_day(bench, spec, rows) == [("b", "selection_rate")]
    assert one_day(bench, spec | {"unit": "subject"}, rows) == []


@pytest.mark.parametrize(
    ("criterion", "rate"), [("auc_parity", "auc"), ("sufficiency", "outcome_at_equal_score")]
)
@only("sqlite")
def test_criteria_of_scores_alert(bench, criterion, rate):
    random, in_b = np.random.default_rng(0), np.arange(3000) % 2 == 1
    risk = random.random(3000)
    damaged = random.random(3000) if criterion == "auc_parity" else risk / 2
    rows = {"g": np.where(in_b, "b", "a"), "y": random.random(3000) < risk}
    spec = SCORED | {"criteria": [criterion]}
    assert one_day(bench, spec, rows | {"s": risk}) == []
    assert one_day(bench, spec, rows | {"s": np.where(in_b, damaged, risk)}) == [("b", rate)]
    deployment = f"/v1/deployments/{bench.audits()[-1]['deployment_id']}"
    shown = gauges(bench, deployment)
    own = {"deployment_id": deployment.rpartition("/")[2], "criterion": criterion}
    assert value(shown, "comparison_verdict", **own, verdict="unfair") == 1


@only("postgres")
def test_the_most_favored_group_changes_and_its_alert_resolves_when_it_surely_leads(bench):
    days = Days(bench, PARITY | {"reference": {}, "compare": "most_favored"})
    assert days.live(**UNFAIR, c=0.8) == [("unfair", "b")]
    [breach] = bench.alerts()[0]["breaches"]
    assert 1 - breach["confidence"] == pytest.approx(0.045 / 366 / 3 / 2), "three pairs"
    assert days.live(**UNSURE | {"b": 0.6}, c=0.5) == [("unfair", "b")]
    assert days.live(**FAIR | {"b": 0.55}, c=0.5) == []
    assert bench.get(days.deployment)["spec"]["reference"] == {}
    assert parity(bench, days.deployment)["b"] == [0.25, 1, 1]
    samples = gauges(bench, days.deployment)
    assert value(samples, "comparison_verdict", group="b", verdict="fair") == 1


@only("sqlite")
def test_empty_labels_count_as_negative_in_alerts_only_after_a_delay(bench):
    # The events of b, which would make its flagged rows true positives, are still to come.
    rows = table(
        "g y p",
        *(("a", 1, 1, 300), ("a", None, 1, 50), ("a", None, 0, 650)),
        *(("b", 1, 1, 30), ("b", None, 1, 320), ("b", None, 0, 650)),
    )
    spec = {"unlabeled": "negative", "effect": "punitive"}
    assert one_day(bench, spec, rows) == []
    [audit] = bench.audits()
    assert "outcomes_pending" in codes(audit)
    assert [each["labeled"] for each in audit["label_coverage"]] == [300, 30]
    assert one_day(bench, spec, rows, delay="P1D") == [("b", "false_positive_rate")]


@only("sqlite")
def test_outcomes_that_come_sooner_for_one_decision_raise_no_false_alert(bench):
    # Both groups have a true positive rate of one half, but b's misses are seldom known yet.
    rows = table(
        "g y p",
        *((g, y, 1, 600) for g in "ab" for y in (0, 1)),
        *(("a", y, 0, 600) for y in (0, 1)),
        *(("b", y, 0, 60) for y in (0, 1)),
        ("b", None, 0, 1080),
    )
    assert one_day(bench, {"criteria": ["equal_opportunity"]}, rows) == []
    assert "labels_depend_on_decision" in codes(bench.audits()[0])
