"""200 jobs on real Postgres and Redis with two workers, in five waves that each meet a fault."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest
from sqlalchemy import select

from paritywatch.store.tables import Delivery, Job
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.fixtures import or_skip
from tests.outbound.receiver import Receiver
from tests.servers import Postgres, Redis, eventually
from tests.stack import Stack

WAVE = 40
SETTINGS = {
    "lease_seconds": 3,
    "max_attempts": 10,
    "spare_slots": False,
    "outbound_allow": "127.0.0.1",
}

pytestmark = pytest.mark.slow


@pytest.fixture
def two_workers(tmp_path):
    with (
        or_skip(Postgres, durable=True) as postgres,
        or_skip(Redis) as redis,
        Stack(tmp_path, postgres, redis, **SETTINGS) as stack,
    ):
        stack.postgres, stack.redis = postgres, redis
        yield stack.up(workers=2)


def job_ids(stack, *conditions):
    with stack.store.db() as session:
        return set(session.scalars(select(Job.id).where(Job.kind == "audit", *conditions)))


def pause_during_a_job(stack):
    """Stop the first worker in the middle of a job, and return the ids that it holds."""
    first, second = stack.workers

    def caught():
        first.send_signal(signal.SIGCONT)
        time.sleep(0.03)
        first.send_signal(signal.SIGSTOP)
        time.sleep(0.05)  # a commit may be on its way
        return job_ids(stack, Job.state == "running") - theirs

    second.send_signal(signal.SIGSTOP)
    time.sleep(0.2)
    theirs = job_ids(stack, Job.state == "running")
    held = eventually(caught)
    second.send_signal(signal.SIGCONT)
    return held


def wait_until_retried(stack, held):
    eventually(lambda: held <= job_ids(stack, Job.state == "succeeded", Job.attempt > 1), 120)


def kill_a_worker(stack):
    held = pause_during_a_job(stack)
    stack.workers.pop(0).kill()
    stack.workers.append(stack.start("worker"))
    wait_until_retried(stack, held)


def pause_a_worker_past_its_lease(stack):
    wait_until_retried(stack, pause_during_a_job(stack))
    stack.workers[0].send_signal(signal.SIGCONT)
    eventually(lambda: '"lease lost"' in stack.log() or '"outage"' in stack.log())


def kill_the_api(stack):
    stack.api.kill()
    stack.api.wait()
    stack.serve()


def empty_redis(stack):
    for worker in stack.workers:
        worker.send_signal(signal.SIGSTOP)
    eventually(lambda: stack.store.broker.depth("evaluation") > 5)
    stack.redis.stop()
    stack.redis.start()
    for worker in stack.workers:
        worker.send_signal(signal.SIGCONT)


def crash_postgres(stack):
    stack.postgres.stop()
    time.sleep(1)
    stack.postgres.start()


FAULTS = [pause_a_worker_past_its_lease, kill_a_worker, kill_the_api, empty_redis, crash_postgres]


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def test_every_accepted_job_ends_with_exactly_one_result(two_workers, receiver):
    stack = two_workers
    cohort, api = make_cohort(), stack.client()
    dataset_id = api.upload(cohort.write_csv())
    webhook = {"url": receiver.url, "events": ["job.succeeded"]}
    api.post("/v1/webhooks", json=webhook).raise_for_status()
    accepted = {}

    def submit(number):
        """As a careful client does: the same key until there is an answer."""
        threshold = (number + 1) / 250
        body = {"dataset_id": dataset_id, "spec": ROLES | {"score": "risk", "threshold": threshold}}

        def answered():
            reply = api.post("/v1/audits", json=body, headers={"Idempotency-Key": str(number)})
            assert reply.status_code in (201, 202, 409, 503), reply.text
            return reply.is_success and reply.json()["id"]

        accepted[eventually(answered, 120, ignoring=httpx.TransportError)] = threshold

    for wave, fault in enumerate(FAULTS):
        with ThreadPoolExecutor(4) as pool:
            submissions = pool.map(submit, range(wave * WAVE, (wave + 1) * WAVE))
            eventually(lambda first=wave * WAVE: len(accepted) > first)
            fault(stack)
            list(submissions)
        eventually(lambda: job_ids(stack, Job.state == "succeeded") == accepted.keys(), 120)

    assert len(accepted) == 200
    assert job_ids(stack) == accepted.keys()
    with stack.store.db() as session:
        announced = [
            json.loads(body)["data"]["id"] for body in session.scalars(select(Delivery.body))
        ]
    assert sorted(announced) == sorted(accepted)
    for audit_id, threshold in accepted.items():
        report = api.get(f"/v1/audits/{audit_id}").json()["report"]
        counts = report["overall"]["counts"]
        assert counts["tp"] == cohort.filter(pl.col("risk") >= threshold, ill=1).height
