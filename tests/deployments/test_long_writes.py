"""Large batches on SQLite, made small here: four rows to a slice, and a commit after each."""

import threading

import pytest
from sqlalchemy import select

from paritywatch.errors import UnavailableError
from paritywatch.monitoring.periods import Window
from paritywatch.store import long_writes
from paritywatch.store.deployments import bulk, erasure, records
from paritywatch.store.tables import Base, Deployment
from tests.deployments.bench import ALL_TIME, only, record
from tests.stack import problem


@pytest.fixture
def deployment(bench, monkeypatch):
    """A deployment with predictions, some outcomes, and an outcome that waits for its own."""
    monkeypatch.setattr(bulk, "SLICE_ROWS", 4)
    monkeypatch.setattr(long_writes, "_SHORT_ROWS", 4)
    monkeypatch.setattr(long_writes, "_TURN_SECONDS", 0)
    monkeypatch.setattr(long_writes, "_PAUSE_SECONDS", 0)
    path = bench.deploy({"subject": "who"})
    bench.send(path, [record(n, who=f"O'{n}", y=[0, None][n % 2]) for n in range(10)])
    bench.label(path, [{"id": 12, "y": 1}])
    return path


def everything(bench):
    tables = [
        t for name, t in Base.metadata.tables.items() if name not in ("access_log", "api_keys")
    ]
    with bench.store.db() as session:
        return {table.name: session.execute(select(table)).all() for table in tables}


def between_slices(monkeypatch, action):
    take_turns = long_writes.take_turns

    def interrupted(session, **options):
        take_turns(session, **options)
        if threading.current_thread() is not threading.main_thread():
            action()

    monkeypatch.setattr(long_writes, "take_turns", interrupted)


NEW = [record(n, who="new", g="c") for n in range(10, 30)]


@only("sqlite")
def test_others_write_meanwhile_but_see_no_part_of_the_batch(bench, deployment, monkeypatch):
    deployment_id, keys = deployment.rpartition("/")[2], []

    def meanwhile():
        keys.append(bench.stack.key())
        with pytest.raises(UnavailableError):
            erasure.erase(bench.store, deployment_id, ["10"])
        with bench.store.autocommit_session() as session:
            row, limits = session.get(Deployment, deployment_id), bench.store.settings.limits
            with pytest.raises(UnavailableError):
                records.read_window(session, row, Window(**ALL_TIME), None, limits)

    with monkeypatch.context() as patch:
        between_slices(patch, meanwhile)
        assert bench.send(deployment, NEW)["new"] == 20
    assert len(keys) > 5
    assert bench.audit(deployment)["report"]["rows"]["used"] == 30
    assert everything(bench)["undo_steps"] == []


@only("sqlite")
def test_a_conflict_in_the_last_row_undoes_the_slices_before_it(bench, deployment):
    before, batch = everything(bench), [*NEW, record(3, who="O'3", p=0)]
    problem(bench.api.post(f"{deployment}/predictions", json={"records": batch}), 409)
    assert everything(bench) == before


@only("sqlite")
@pytest.mark.parametrize("slices", [1, 5, 7, 10])
def test_a_crash_after_any_slice_is_undone_at_the_next_start(
    bench, deployment, monkeypatch, slices
):
    before, left = everything(bench), iter(range(slices - 1, -1, -1))
    outcomes = [{"id": n, "y": 1} for n in range(16)]

    def crash():
        if not next(left):
            raise UnavailableError("The process has died.")

    with monkeypatch.context() as patch:
        between_slices(patch, crash)
        patch.setattr(long_writes, "_settle", lambda *_: None)
        problem(bench.api.post(f"{deployment}/outcomes", json={"records": outcomes}), 503)
    assert everything(bench) != before
    long_writes.recover(bench.store)
    assert everything(bench) == before
    assert bench.label(deployment, outcomes)["corrected"] == 5


@only("sqlite")
def test_a_crash_after_the_last_commit_undoes_nothing(bench, deployment, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(long_writes, "_settle", lambda *_: None)
        bench.send(deployment, NEW)
    stored = everything(bench)
    long_writes.recover(bench.store)
    assert stored["undo_steps"]
    assert everything(bench) == stored | {"undo_steps": []}
