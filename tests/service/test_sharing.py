"""Projects share workers, threads and memory. benchmarks/service_isolation.py has the timings."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient

from paritywatch.api.allowance import Allowance
from paritywatch.api.app import create_app
from paritywatch.api.routes import audits as audit_routes
from paritywatch.errors import TooManyError, UnavailableError
from paritywatch.monitoring.periods import Window
from paritywatch.store import jobs
from paritywatch.store.deployments import audits, ingestion
from paritywatch.store.jobs import leases, scheduling
from paritywatch.store.tables import Job, Project, new_id
from paritywatch_migrations import migrate
from paritywatch_workers.handlers import HANDLERS
from paritywatch_workers.worker import working
from tests.deployments.bench import SPEC, record
from tests.servers import eventually
from tests.stack import Stack, problem


def queue(store, names):
    """Queue a job for each name. Its letter is its project's, and a * marks a scheduled audit."""
    for name in names.split():
        with store.db.begin() as session:
            session.merge(Project(id=name[0], name=name[0]))
        job = Job(id=new_id("audit"), project_id=name[0], kind="audit")
        if "*" in name:
            window = Window(start=datetime.now(UTC), end=datetime.now(UTC))
            audits.prepare(job, "deployment_1", window, None, pending=True)
        job.request = {"name": name}
        jobs.submit(store, job)


def test_projects_take_turns_and_their_scheduled_audits_go_first(store):
    queue(store, "a1 a2 a3 a4 a*")
    order = []
    while job_id := scheduling.next_job(store, "evaluation"):
        lease = leases.claim(store, job_id)
        order.append(lease.request["name"])
        leases.succeed(store, lease, b"{}")
        if order[-1] == "a*":
            queue(store, "b1 b2")
        if order[-1] == "b1":
            queue(store, "c1")
    assert " ".join(order) == "a* b1 c1 a1 b2 a2 a3 a4"


def test_long_jobs_in_every_slot_hold_up_no_scheduled_audit(store, monkeypatch):
    started, end = [], threading.Event()

    def run(attempt):
        started.append(attempt.job.request["name"])
        end.wait(60)
        leases.succeed(store, attempt.job, b"{}")

    monkeypatch.setitem(HANDLERS, "audit", run)
    with working(store, ["evaluation"]):
        try:
            queue(store, "a1 a2 a3 a4")
            eventually(lambda: len(started) >= 2)
            queue(store, "a*")
            eventually(lambda: "a*" in started)
            assert "a4" not in started
        finally:
            end.set()
        eventually(lambda: len(started) == 5)


def test_a_spare_slot_is_only_for_a_project_with_nothing_running(store, monkeypatch):
    monkeypatch.setattr(scheduling, "_GRACE", -scheduling._GRACE)
    queue(store, "a1 a2 a* a*")

    def take(rule):
        job_id = scheduling.next_job(store, "evaluation", rule)
        return job_id and leases.claim(store, job_id).request["name"]

    assert [take(scheduling.first_scheduled) for _ in range(2)] == ["a*", None]
    queue(store, "b1 b2")
    assert [take(scheduling.of_idle_project) for _ in range(2)] == ["b1", None]


def test_an_allowance_keeps_shares_order_and_capacity():
    async def scenario():
        memory, granted = Allowance("memory", share=4, capacity=8), []

        async def use(owner, amount):
            async with memory.reserved(owner, amount, 60):
                granted.append((owner, amount))

        async with AsyncExitStack() as held:
            await held.enter_async_context(memory.reserved("a", 3, 0))
            await held.enter_async_context(memory.reserved("b", 99, 0))
            for owner, error in (("a", TooManyError), ("c", UnavailableError)):
                with pytest.raises(error):
                    await held.enter_async_context(memory.reserved(owner, 2, 0.01))
            waiting = [asyncio.create_task(use(*c)) for c in [("a", 4), ("a", 1), ("a", 2)]]
            await use("c", 1)
            waiting.pop().cancel()
        await asyncio.gather(*waiting)
        await use("a", 4)
        return granted

    assert asyncio.run(scenario()) == [("c", 1), ("a", 4), ("a", 1), ("a", 4)]


@pytest.fixture
def serve(tmp_path):
    """Return a function that serves with settings, and gives a client and two projects' headers."""
    with ExitStack() as stacks:

        def start(**settings):
            stack = stacks.enter_context(Stack(tmp_path, **settings))
            migrate(stack.store.engine)
            api = stacks.enter_context(TestClient(create_app(stack.store)))
            return api, *({"Authorization": f"Bearer {stack.key()}"} for _ in range(2))

        yield start


def hold(monkeypatch, module, name):
    """Make a function wait for an event. Return that, and a list that grows with each call."""
    function, release, calls = getattr(module, name), threading.Event(), []

    def held(*arguments, **options):
        calls.append(1)
        assert release.wait(60)
        return function(*arguments, **options)

    monkeypatch.setattr(module, name, held)
    return release, calls


def test_writes_behind_a_long_batch_take_no_threads(serve, monkeypatch):
    api, busy, other = serve()
    made = api.post("/v1/deployments", json={"name": "m", "spec": SPEC}, headers=busy)
    path = f"{made.headers['location']}/predictions"
    release, calls = hold(monkeypatch, ingestion, "add_predictions")
    with ThreadPoolExecutor(50) as pool:
        sent = [
            pool.submit(api.post, path, json={"records": [record(n)]}, headers=busy)
            for n in range(50)
        ]
        log = "/v1/access-log?action=change"
        eventually(lambda: len(api.get(log, headers=busy).json()["data"]) == 50)
        assert api.get("/v1/datasets", headers=other).is_success
        assert len(calls) == 1
        release.set()
    assert [each.result().json()["new"] for each in sent] == [1] * 50


def test_large_audits_past_a_projects_memory_get_a_429(serve, monkeypatch):
    api, busy, other = serve(request_memory_bytes=2**26, admission_seconds=0.2)
    rows, spec = [{"p": 1, "g": "a"}, {"p": 0, "g": "b"}], {"prediction": "p", "sensitive": ["g"]}
    large = {"records": rows * 25_000, "spec": spec}
    release, calls = hold(monkeypatch, audit_routes, "audit")
    with ThreadPoolExecutor() as pool:
        admitted = [pool.submit(api.post, "/v1/audits", json=large, headers=busy)]
        eventually(lambda: calls)
        refused = api.post("/v1/audits", json=large, headers=busy)
        for body, headers in ((large, other), ({"records": rows, "spec": spec}, busy)):
            admitted.append(pool.submit(api.post, "/v1/audits", json=body, headers=headers))
        eventually(lambda: len(calls) == 3)
        release.set()
    assert "its share of the memory" in problem(refused, 429)
    assert refused.headers["retry-after"]
    assert [each.result().status_code for each in admitted] == [201] * 3
