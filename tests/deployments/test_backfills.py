import pytest

from paritywatch.store.jobs import scheduling
from paritywatch_workers.handlers import backfills
from tests.deployments.bench import ALL_TIME, PARITY, midnight, only, traffic
from tests.stack import problem

# The rates of a and of b on the days from -8 to -1.
DAYS = [(0.5, 0.5)] * 2 + [(0.5, 0.1)] * 2 + [(0.5, 0.5)] * 2 + [(0.1, 0.1)] * 2


@pytest.fixture
def one_tick_a_turn(monkeypatch):
    monkeypatch.setattr(backfills, "_TURN_SECONDS", 0)


def with_a_past(bench, days=DAYS, **fields):
    deployment = bench.deploy(PARITY, **fields)
    rows = [traffic(midnight(day), 400, a=a, b=b) for day, (a, b) in enumerate(days, -len(days))]
    bench.send(deployment, [row for day in rows for row in day])
    return deployment


def start(bench, schedule, day=-7):
    reply = bench.api.post(f"{schedule}/backfill", json={"start": midnight(day).isoformat()})
    assert reply.status_code == 202, reply.text
    return reply.headers["location"]


def finish(bench, backfill):
    while bench.queued():
        bench.work()
    return bench.get(backfill)


def windows(bench, deployment):
    return bench.get(f"{deployment}/history")["windows"]


def test_a_backfill_fills_the_history_and_says_what_live_ticks_would_have(bench, one_tick_a_turn):
    deployment = with_a_past(bench)
    events = bench.listen(["alert.opened", "alert.resolved", "job.succeeded"])
    schedule = bench.schedule(deployment)
    backfill = start(bench, schedule)
    report = finish(bench, backfill)["report"]
    assert [w["verdict"] == "unfair" for w in windows(bench, deployment)] == [
        a != b for a, b in DAYS
    ]
    assert (bench.alerts(), [event["data"]["kind"] for event in events()]) == ([], ["backfill"])

    def at(day):
        return f"{midnight(day):%Y-%m-%dT%H:%M:%SZ}"

    assert [
        (a["kind"], a["group"], a["opened_at"], a["resolved_at"]) for a in report["alerts"]
    ] == [
        ("unfair", "b", at(-5), at(-3)),
        ("selection_shift", "b", at(-5), at(-3)),
        ("selection_shift", None, at(-1), None),
    ]
    assert report["summary"].startswith("In 8 ticks, 3 alerts would have fired (1 unfair and 2 s")
    assert (
        "has fallen from a baseline of 50% to 10%" in bench.api.get(f"{backfill}/report.html").text
    )

    live = bench.schedule(deployment, midnight(-7)).rpartition("/")[2]
    for day in range(-7, 1):
        bench.tick(midnight(day))
    fired = [
        (alert["kind"], alert["group"], alert["since"]) for alert in bench.alerts(schedule_id=live)
    ]
    assert fired == [(alert["kind"], alert["group"], alert["since"]) for alert in report["alerts"]]


@only("sqlite")
def test_a_tick_that_is_in_the_history_is_replayed_and_not_added_again(bench):
    deployment = with_a_past(bench, DAYS[:3])
    schedule = bench.schedule(deployment, midnight(0))
    bench.tick(midnight(0))
    for added in (2, 0):
        report = finish(bench, start(bench, schedule, -2))["report"]
        assert (report["ticks"], report["audits_added"], len(report["alerts"])) == (3, added, 2)
    assert len(windows(bench, deployment)) == 3


@only("sqlite")
def test_late_outcomes_for_a_backfilled_window_page_nobody(bench):
    deployment, rows = bench.deploy(), traffic(midnight(-1), 400, a=0.8, b=0.1)
    bench.send(deployment, rows)
    finish(bench, start(bench, bench.schedule(deployment), 0))
    bench.label(deployment, [{"id": row["id"], "y": row["id"] % 2} for row in rows])
    bench.revise()
    assert bench.alerts() == []


def test_a_backfill_gives_up_its_worker_after_each_turn_and_can_be_cancelled(
    bench, one_tick_a_turn
):
    deployment = with_a_past(bench, DAYS[:4])
    backfill = start(bench, bench.schedule(deployment), -3)
    bench.work()
    bench.work()
    assert len(bench.queued()) == 1
    assert 0 < bench.get(backfill)["progress"] < 1
    assert bench.post(f"{backfill}/cancel")["status"] == "cancelled"
    assert finish(bench, backfill)["report"] is None
    assert len(windows(bench, deployment)) == 2


def test_live_ticks_and_other_jobs_go_ahead_of_an_earlier_backfill(bench, one_tick_a_turn):
    deployment = bench.deploy()
    backfill = start(bench, bench.schedule(deployment), -1).rpartition("/")[2]
    asked_for = bench.post(
        "/v1/audits", deployment_id=deployment.rpartition("/")[2], window=ALL_TIME
    )
    live = bench.post(f"{bench.schedule(deployment)}/run")
    for expected in (live["id"], backfill, asked_for["id"], backfill):
        assert scheduling.next_job(bench.store, "evaluation") == expected
        bench.work(expected)


@only("sqlite")
def test_a_backfill_whose_schedule_is_deleted_fails_with_that_reason(bench):
    schedule = bench.schedule(bench.deploy())
    backfill = start(bench, schedule)
    bench.api.delete(schedule)
    assert "has been deleted" in finish(bench, backfill)["error"]["detail"]


@only("sqlite")
def test_a_backfill_that_cannot_be_done_is_refused_at_once(bench):
    def refusal(schedule, day, status=422):
        body = {"start": midnight(day).isoformat()}
        return problem(bench.api.post(f"{schedule}/backfill", json=body), status)

    schedule = bench.schedule(bench.deploy())
    assert "`backfill_ticks`" in refusal(schedule, -100_000)
    assert "no past tick" in refusal(schedule, 1)
    assert "retention" in refusal(bench.schedule(bench.deploy(retention="P5D")), -7)
    for _ in range(4):
        start(bench, schedule, 0)
    assert "`queued_backfills`" in refusal(schedule, 0, 429)
