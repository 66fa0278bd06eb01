from functools import partial

import pytest

from paritywatch.store import jobs
from paritywatch.store.deployments import ticks
from paritywatch.store.outbound import events
from tests.deployments.bench import Days as AnyDays
from tests.deployments.bench import midnight, only, traffic
from tests.stack import problem

FAIR, UNFAIR = {"rows": 800, "a": 0.5, "b": 0.5}, {"rows": 300, "a": 0.8, "b": 0.2}
UNSURE = {"rows": 20, "a": 0.5, "b": 0.5}


# These tests move the selection rates at will. Shifts from the baseline have their own.
Days = partial(AnyDays, muted=["selection_shift", "performance_drop"])


def test_an_alert_opens_once_outlasts_unsure_windows_and_resolves_on_a_fair_one(bench):
    days = Days(bench)
    assert days.live(**FAIR) == []
    for day in (UNFAIR, UNFAIR, UNSURE):
        assert days.live(**day) == [("unfair", "b")]
    assert days.live(**FAIR) == []
    audits, [alert] = bench.audits(), bench.alerts(status="resolved")
    assert (alert["opened_by"], alert["resolved_by"]) == (audits[1]["id"], audits[4]["id"])
    assert alert["breaches"][0]["audit_id"] == audits[2]["id"]
    assert alert["message"] == (
        f"Since {midnight(-9):%Y-%m-%d}, 'b' (g) has been outside the band against 'a' in "
        "selection rate (20% against 80%, a ratio of 0.25), which is about 180 fewer people "
        "selected in 1 day."
    )
    assert days.changes() == [("alert.opened", "unfair"), ("alert.resolved", "unfair")]
    assert days.events()[1]["data"] == bench.get(f"/v1/alerts/{alert['id']}")
    days.live(**UNFAIR)
    assert [each["status"] for each in bench.alerts()] == ["resolved", "open"]


@only("postgres")
def test_an_audit_that_is_only_just_unfair_wakes_nobody(bench):
    assert Days(bench).live(rows=500, a=0.5, b=0.33) == []
    assert bench.audits()[0]["report"]["verdict"] == "unfair"


@only("postgres")
def test_the_interval_allows_for_ticks_rates_groups_and_revisions(bench):
    days = Days(bench, {})
    days.live(**UNFAIR, c=0.8)
    [breach] = bench.alerts()[0]["breaches"]
    # Two groups, and four rates in the four default criteria.
    assert 1 - breach["confidence"] == pytest.approx(0.045 / 366 / 8 / 2)
    bench.label(days.deployment, [{"id": days.sent[0]["id"], "y": 1}])
    bench.revise()
    [breach] = bench.alerts()[0]["breaches"]
    assert 1 - breach["confidence"] == pytest.approx(0.045 / 366 / 8 / 6)


@only("postgres")
def test_each_group_has_one_alert_whatever_its_number_of_criteria(bench):
    days = Days(bench, {})
    assert days.live(**UNFAIR, c=0.8) == [("unfair", "b")]
    bench.label(days.deployment, [{"id": each["id"], "y": each["id"] % 2} for each in days.sent])
    bench.revise()
    [alert] = bench.alerts()
    assert {breach["rate"]: breach["criteria"] for breach in alert["breaches"]} == {
        "selection_rate": ["statistical_parity"],
        "true_positive_rate": ["equal_opportunity", "equalized_odds"],
        "false_positive_rate": ["equalized_odds"],
    }
    assert days.live(**UNFAIR, c=0.2) == [("unfair", "b"), ("unfair", "c")]


@only("postgres")
def test_late_outcomes_open_an_alert_through_an_older_window(bench):
    days = Days(bench, {})
    days.live(**FAIR)
    older = days.sent
    assert days.live(**FAIR) == []
    missed_in_b = [{"id": r["id"], "y": r["p"] if r["g"] == "a" else 1} for r in older]
    bench.label(days.deployment, missed_in_b)
    bench.revise()
    assert days.open() == [("unfair", "b")]
    assert days.live(**FAIR) == [("unfair", "b")], "parity alone says nothing of missed cases"


@pytest.mark.parametrize(("older", "newer", "alerts"), [(UNFAIR, FAIR, 0), (FAIR, UNFAIR, 1)])
@only("postgres")
def test_the_newer_window_counts_even_if_the_older_ends_last(bench, older, newer, alerts):
    days = Days(bench)
    first, second = days.fire(**older), days.fire(**newer)
    bench.work(second, first)
    assert len(days.open()) == len(days.changes()) == alerts


@only("postgres")
def test_silence_is_an_alert_and_resolves_no_other(bench):
    days = Days(bench)
    days.live(**UNFAIR)
    assert days.live() == [("unfair", "b"), ("no_data", None)]
    assert days.live(rows=50, b=0.5) == [("unfair", "b"), ("no_data", None)]
    assert "Group 'a' has no rows" in bench.alerts(kind="no_data")[0]["message"]
    assert days.live(rows=50, a=0.5) == [("unfair", "b"), ("no_data", None)]
    assert days.live(**UNSURE) == [("unfair", "b")]
    assert len(days.changes()) == 3


@only("sqlite")
def test_outcomes_that_have_not_come_by_the_end_of_the_delay_are_an_alert(bench):
    deployment, sent = bench.deploy(), traffic(midnight(-3), **UNSURE)
    bench.send(deployment, sent)
    bench.schedule(deployment, midnight(-1), delay="P1D")
    bench.tick(midnight(-1))
    assert "has an outcome" in bench.alerts(kind="no_data", status="open")[0]["message"]
    bench.label(deployment, [{"id": sent[0]["id"], "y": 1}])
    bench.revise()
    assert bench.alerts(status="open") == []


def test_a_failed_audit_is_an_alert_that_quotes_nothing(bench):
    days = Days(bench)
    jobs.stop(bench.store, days.fire(**UNSURE))
    ticks.check_for_failures(bench.store)
    assert days.open() == []
    for _ in range(2):
        jobs.stop(bench.store, days.fire(**UNSURE), jobs.failure("Row 3 holds 'Ann'."))
        ticks.check_for_failures(bench.store)
    assert days.open() == [("audit_failed", None)]
    assert days.live(**UNSURE) == []
    assert days.changes() == [("alert.opened", "audit_failed"), ("alert.resolved", "audit_failed")]
    assert "Ann" not in str(days.events())


def test_a_report_is_not_kept_without_its_alert(bench, monkeypatch):
    days, emit = Days(bench), events.emit

    def break_on_alerts(session, project_id, type, *content):
        emit(session, project_id, type, *content)
        assert not type.startswith("alert.")

    monkeypatch.setattr(events, "emit", break_on_alerts)
    assert days.live(**UNFAIR) == []
    assert days.changes() == bench.get(f"{days.deployment}/history")["windows"] == []
    assert bench.audits()[0]["report"] is None


def test_a_deleted_alert_resolves_and_only_new_evidence_raises_it_again(bench):
    days = Days(bench)
    days.live(**UNFAIR)
    alert = f"/v1/alerts/{bench.alerts()[0]['id']}"
    assert bench.api.delete(alert).status_code == 204
    assert "There is no alert" in problem(bench.api.get(alert), 404)
    assert days.live(**UNSURE) == []
    assert days.live(**UNFAIR) == [("unfair", "b")]
    assert [type for type, _ in days.changes()] == [
        "alert.opened",
        "alert.resolved",
        "alert.opened",
    ]


def test_deleting_a_schedule_resolves_its_alerts_and_keeps_them_on_record(bench):
    days = Days(bench)
    days.live(**UNFAIR)
    unfinished = days.fire(**UNFAIR)
    bench.api.delete(days.schedule)
    bench.work(unfinished)
    [alert] = bench.alerts()
    assert (alert["status"], alert["resolved_by"]) == ("resolved", None)
    assert [audit["status"] for audit in bench.audits()] == ["succeeded"] * 2


@only("postgres")
def test_a_schedule_says_what_it_can_detect_at_its_latest_volume(bench):
    days = Days(bench)
    assert bench.get(days.schedule)["smallest_detectable"] is None
    found = []
    for day in (FAIR, UNSURE):
        days.live(**day)
        found += bench.get(days.schedule)["smallest_detectable"]
    assert 0.55 < found[0]["below"] < 0.65
    assert 1.4 < found[0]["above"] < 1.6
    assert (found[1]["group"], found[1]["below"], found[1]["above"]) == ("b", None, None)


@only("sqlite")
def test_a_regular_group_that_vanishes_is_an_alert_though_the_rest_are_fair(bench):
    days = Days(bench)
    days.live(**UNSURE, rare=0.5)
    assert days.live(**FAIR, c=0.5) == []
    assert days.live(**FAIR) == [("no_data", "c")]
    assert bench.alerts()[0]["message"] == (
        f"There have been no rows of 'c' (g) since the window that ended on {midnight(-8):%Y-%m-%d}"
        ", which had 800 people of that group."
    )
    assert days.live() == [("no_data", "c"), ("no_data", None)]
    assert days.live(**UNSURE, c=0.5) == []
    assert days.live(**UNSURE) == [("no_data", "c")]
    bench.api.delete(f"/v1/alerts/{bench.alerts(status='open')[0]['id']}")
    assert days.live(**UNSURE) == []


@only("sqlite")
def test_an_older_windows_success_does_not_resolve_a_newer_ones_failure(bench):
    days = Days(bench)
    older, newer = days.fire(**UNSURE), days.fire(**UNSURE)
    jobs.stop(bench.store, newer, jobs.failure("Broken."))
    bench.work(older)
    assert days.open() == [("audit_failed", None)]
    assert days.live(**UNSURE) == []


@only("sqlite")
def test_a_window_that_lacks_a_group_is_not_fair_until_the_group_is_retired(bench):
    days = Days(bench)
    days.live(**FAIR, c=0.5)
    assert days.live(**FAIR) == [("no_data", "c")]
    report = bench.audits()[-1]["report"]
    assert report["verdict"] == "inconclusive"
    assert "whether the model is fair, having no rows of 'c' (g)." in report["summary"]
    typo = bench.api.patch(days.deployment, json={"retired_groups": {"g": ["d"]}})
    assert "never had a group 'd'" in problem(typo, 422)
    bench.api.patch(days.deployment, json={"retired_groups": {"G": ["C"]}}).raise_for_status()
    assert days.live(**FAIR) == []
    assert bench.audits()[-1]["report"]["verdict"] == "fair"
