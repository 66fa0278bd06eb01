from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from paritywatch.errors import InputError
from paritywatch.monitoring.spec import ScheduleSpec
from paritywatch.store.deployments import schedules, ticks
from paritywatch.store.tables import Schedule
from tests.deployments.bench import DAY, midnight, only, traffic
from tests.stack import problem

when = datetime.fromisoformat


def log(bench, schedule):
    entries = bench.get(f"{schedule}/ticks", limit=200)["data"][::-1]
    return [(when(tick["due_at"]), tick["missed"]) for tick in entries]


def test_a_tick_audits_the_window_that_ended_one_delay_ago(bench):
    deployment = bench.deploy()
    for day in range(-6, 0):
        bench.send(deployment, traffic(midnight(day), 2**-day, a=0.5))
    schedule = bench.schedule(deployment, midnight(-1), window="P3D", delay="P1D")
    bench.tick(midnight(-1) - timedelta(seconds=1))
    assert bench.audits() == []
    bench.tick(midnight(-1) + timedelta(hours=5))
    [audit] = bench.audits()
    assert list(map(when, audit["window"].values())) == [midnight(-5), midnight(-2)]
    assert audit["report"]["rows"]["used"] == 32 + 16 + 8
    assert when(bench.get(schedule)["next_run_at"]) == midnight(0)


def test_a_schedule_takes_its_deployments_time_zone(bench):
    schedule = bench.get(bench.schedule(bench.deploy(timezone="asia/tokyo"), cron="0 6 * * *"))
    assert schedule["timezone"] == "Asia/Tokyo"
    assert when(schedule["next_run_at"]).hour == 21
    assert timedelta(0) < when(schedule["next_run_at"]) - when(schedule["created_at"]) <= DAY


def test_each_tick_fires_once_however_many_workers_try(bench):
    schedule = bench.schedule(bench.deploy(), midnight(-3))
    with ThreadPoolExecutor(6) as pool:
        moments = [midnight(day) for day in (-3, -1, -2, -1, -1, -3)] * 2
        list(pool.map(lambda moment: ticks.fire_due(bench.store, moment), moments))
    ticks.fire_due(bench.store, midnight(-1))
    assert log(bench, schedule) == [(midnight(day), 0) for day in (-3, -2, -1)]
    assert len(bench.audits()) == 3


def test_a_clock_set_back_fires_nothing_again(bench):
    schedule = bench.schedule(bench.deploy(), midnight(1))
    bench.tick(midnight(1))
    bench.api.patch(schedule, json={"paused": True})
    bench.api.patch(schedule, json={"paused": False})
    bench.tick(midnight(2))
    assert log(bench, schedule) == [(midnight(1), 0), (midnight(2), 0)]


def test_after_downtime_the_latest_ticks_run_and_the_rest_are_recorded_as_missed(bench):
    schedule = bench.schedule(bench.deploy(), midnight(-10))
    ticks.fire_due(bench.limited(catch_up_ticks=2), midnight(-1))
    assert log(bench, schedule) == [(midnight(-10), 8), (midnight(-2), 0), (midnight(-1), 0)]
    missed = bench.get(f"{schedule}/ticks")["data"][-1]
    assert (missed["status"], when(missed["missed_until"])) == ("missed", midnight(-3))
    assert [when(audit["window"]["end"]) for audit in bench.audits()] == [
        midnight(-2),
        midnight(-1),
    ]


def test_a_schedule_that_outruns_its_audits_misses_ticks_and_does_not_fill_the_queue(bench):
    schedule = bench.schedule(bench.deploy(), midnight(-3))
    for day in (-3, -2):
        ticks.fire_due(bench.limited(catch_up_ticks=1), midnight(day))
    bench.work()
    ticks.fire_due(bench.limited(catch_up_ticks=1), midnight(-1))
    assert log(bench, schedule) == [(midnight(-3), 0), (midnight(-2), 1), (midnight(-1), 0)]


def test_a_paused_schedule_has_no_ticks_but_runs_on_request(bench):
    schedule = bench.schedule(bench.deploy(), midnight(-3))
    assert bench.api.patch(schedule, json={"paused": True}).json()["next_run_at"] is None
    bench.tick(midnight(5))
    assert bench.audits() == []
    audit = bench.post(f"{schedule}/run")
    assert abs(when(audit["window"]["end"]) - datetime.now(UTC)) < timedelta(minutes=1)
    resumed = bench.api.patch(schedule, json={"paused": False}).json()
    assert when(resumed["next_run_at"]) == midnight(1)
    assert [tick["trigger"] for tick in bench.get(f"{schedule}/ticks")["data"]] == ["manual"]


def test_an_edit_keeps_what_it_leaves_out_and_what_is_overdue(bench):
    schedule = bench.schedule(bench.deploy(), midnight(-1), delay="P1D", model_version="1")
    edited = bench.api.patch(schedule, json={"window": "p7d", "model_version": None}).json()
    assert (edited["window"], edited["delay"], edited["model_version"]) == ("P7D", "P1D", None)
    assert when(edited["next_run_at"]) == midnight(-1)
    assert (
        when(bench.api.patch(schedule, json={"cron": "7 0 1 1 *"}).json()["next_run_at"]).minute
        == 7
    )
    assert "either a `window`" in problem(bench.api.patch(schedule, json={"window": None}), 422)
    assert "cron" in problem(bench.api.patch(schedule, json={"cron": "* * * * * *"}), 422)


def test_one_broken_schedule_does_not_stop_the_others(bench):
    deployment = bench.deploy()
    broken, sound = (bench.schedule(deployment, midnight(day)) for day in (-2, -1))
    with bench.store.db.begin() as session:
        row = session.get_one(Schedule, broken.rpartition("/")[2])
        row.plan = row.plan | {"timezone": "No/Longer"}
    bench.tick(midnight(-1))
    assert (log(bench, broken), log(bench, sound)) == ([], [(midnight(-1), 0)])


def test_a_deployment_has_only_so_many_schedules(bench):
    deployment = bench.deploy()
    bench.schedule(deployment)
    plan = ScheduleSpec(cron="0 0 * * *", window="P1D")
    with pytest.raises(InputError, match="limit `schedules`"):
        schedules.add(bench.limited(schedules=1), Schedule(), deployment.rpartition("/")[2], plan)


@only("sqlite")
def test_a_run_refuses_a_body_that_it_would_ignore(bench):
    schedule = bench.schedule(bench.deploy())
    reply = bench.api.post(f"{schedule}/run", json={"window": "P30D"})
    assert "takes no body" in problem(reply, 422)
    assert bench.audits() == []
    assert bench.api.post(f"{schedule}/run", json={}).status_code == 202
