from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from paritywatch.store.deployments import records, revisions, ticks
from tests.deployments.bench import midnight, only, record


def on(day, id, **fields):
    return record(id, time=midnight(day).isoformat(), **fields)


def two_audited_days(bench, store=None, **plan):
    deployment = bench.deploy()
    bench.send(deployment, [on(-3, 1), on(-2, 2)], model_version="1")
    schedule = bench.schedule(deployment, midnight(-2), **plan)
    ticks.fire_due(store or bench.store, midnight(-1))
    bench.work()
    return deployment, schedule


def revised(bench):
    bench.revise()
    return [audit["revision"] for audit in bench.audits()]


def test_a_late_outcome_brings_a_new_revision_of_its_window_alone(bench):
    deployment, _ = two_audited_days(bench)
    first, second = bench.audits()
    bench.label(deployment, [{"id": 1, "y": 1}])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(revisions.revise_stale, [bench.store] * 3))
    assert revised(bench) == [1, 1, 2]
    old, untouched, new = bench.audits()
    assert (old, untouched) == (first | {"superseded_by": new["id"]}, second)
    assert (new["supersedes"], new["window"]) == (old["id"], old["window"])
    assert (old["report"]["rows"]["unlabeled"], new["report"]["rows"]["unlabeled"]) == (1, 0)
    windows = bench.get(f"{deployment}/history")["windows"]
    assert [window["audit_id"] for window in windows] == [new["id"], second["id"]]


@only("sqlite")
def test_corrections_and_late_predictions_revise_too(bench):
    deployment, _ = two_audited_days(bench)
    bench.send(deployment, [on(-2, 3, y=1)])
    assert revised(bench) == [1, 1, 2]
    bench.label(deployment, [{"id": 3, "y": 0}])
    assert revised(bench) == [1, 1, 2, 3]


def test_what_changes_nothing_in_a_window_does_not_revise_it(bench):
    deployment, _ = two_audited_days(bench, model_version="1")
    bench.send(deployment, [on(-3, 1), on(-4, 3), on(-1, 4)], model_version="1")
    bench.send(deployment, [on(-2, 5)], model_version="2")
    bench.label(deployment, [{"id": id, "y": 1} for id in (3, 4, 5, 6)])
    assert revised(bench) == [1, 1]


def test_a_row_that_comes_before_the_audit_reads_needs_no_revision(bench):
    deployment = bench.deploy()
    bench.schedule(deployment, midnight(-1))
    ticks.fire_due(bench.store, midnight(-1))
    bench.send(deployment, [on(-2, 1)])
    bench.work()
    assert revised(bench) == [1]


def test_a_row_that_comes_while_the_audit_runs_is_not_lost(bench, monkeypatch):
    deployment, read = bench.deploy(), records.read_window

    def read_then_receive(*arguments):
        rows = read(*arguments)
        bench.send(deployment, [on(-2, 1)])
        return rows

    monkeypatch.setattr(records, "read_window", read_then_receive)
    bench.schedule(deployment, midnight(-1))
    bench.tick(midnight(-1))
    bench.revise()
    assert [audit["report"]["rows"]["used"] for audit in bench.audits()] == [0, 1]


def test_only_recent_windows_are_revised(bench):
    by_age, _ = two_audited_days(bench, revise_for="P2D")
    by_number, _ = two_audited_days(bench, bench.limited(revised_windows=2))
    for deployment in (by_age, by_number):
        bench.label(deployment, [{"id": 1, "y": 1}, {"id": 2, "y": 1}])
        bench.revise()
        assert [w["revision"] for w in bench.get(f"{deployment}/history")["windows"]] == [1, 2]


@only("sqlite")
def test_a_revision_waits_its_turn(bench):
    patient = bench.store.settings.model_copy(update={"revision_seconds": 60})
    store = replace(bench.store, settings=patient)
    deployment, _ = two_audited_days(bench, store)
    bench.label(deployment, [{"id": 1, "y": 1}])
    assert revised(bench) == [1, 1]
    waits = [revisions.earliest_revision(store, midnight(0), n) - midnight(0) for n in (1, 3, 999)]
    assert [wait.total_seconds() for wait in waits] == [60, 960, 86400]


def test_a_paused_schedule_revises_when_it_goes_on(bench):
    deployment, schedule = two_audited_days(bench)
    bench.api.patch(schedule, json={"paused": True})
    bench.label(deployment, [{"id": 1, "y": 1}])
    assert revised(bench) == [1, 1]
    bench.api.patch(schedule, json={"paused": False})
    assert revised(bench) == [1, 1, 2]


@only("sqlite")
def test_a_window_that_retention_has_cut_into_keeps_its_report(bench):
    deployment, _ = two_audited_days(bench)
    bench.label(deployment, [{"id": 1, "y": 1}])
    bench.api.patch(deployment, json={"retention": "P3D"}).raise_for_status()
    assert revised(bench) == [1, 1]
