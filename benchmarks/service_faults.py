"""Jobs of every kind from four projects, while workers, the API, Redis and Postgres keep failing.

python -m benchmarks.service_faults [--jobs N] [--seconds-between-faults N]

It exits with an error unless each job was created once, succeeded, has the result that the same
request gave before any fault, and stored its metrics, policies, models and event exactly once.
"""

import argparse
import json
import random
import re
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from itertools import cycle

import httpx
from sqlalchemy import func, select

from benchmarks.service_isolation import DEPLOYED, create, few_records
from benchmarks.service_stack import shared_stack
from paritywatch.api.routes.datasets import READ_AT_ONCE_BYTES
from paritywatch.store.tables import (
    Delivery,
    DeploymentAudit,
    FittedPolicy,
    Job,
    Metric,
    TrainedModel,
)
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.outbound.receiver import Receiver
from tests.project import SEQUENCE_STUDY, sequence_archive
from tests.servers import eventually

PROJECTS = 4
LEASE_SECONDS = 5
LAST_BACKFILLED = datetime(2023, 1, 1, tzinfo=UTC)
SCORED = ROLES | {"score": "risk"}
STUDY = ROLES | {"features": ["visits"], "training": {"epochs": 1}, "protocol": {"folds": 2}}
STUDY |= {"seeds": [1], "arms": [{"kind": "baseline"}]}
# Of every 2,000 jobs. A study or a scoring starts a process that imports torch, so they are few.
MIX = {
    "audit": 900,
    "window": 300,
    "scheduled": 80,
    "backfill": 20,
    "upload": 300,
    "large upload": 4,
    "mitigation": 160,
    "diagnosis": 200,
    "study": 18,
    "scoring": 18,
}


def requests_of(api, receiver):
    """Set up a project, and return the path and the body of each kind of request."""
    file = make_cohort().head(400).write_csv()
    rows, sequences = (
        {"dataset_id": api.upload(file)},
        {"dataset_id": api.upload(sequence_archive())},
    )
    trained = api.submit("studies", **sequences, preset="dvlog", spec=SEQUENCE_STUDY)
    model_id = trained["report"]["arms"][0]["model_id"]
    deployment_id = create(
        api, "deployments", name="model", spec=DEPLOYED | {"reference": {"g": "a"}}
    )
    deployment = f"deployments/{deployment_id}"
    api.post(f"/v1/{deployment}/predictions", json={"records": few_records()}).raise_for_status()
    schedule_id = create(
        api, f"{deployment}/schedules", cron="0 0 1 1 *", window="P7D", paused=True
    )
    create(api, "webhooks", url=receiver.url, events=["job.succeeded", "job.failed"])
    window = {"start": "2000-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z"}
    years = {"start": "2020-01-01T00:00:00Z", "end": LAST_BACKFILLED.isoformat()}
    line = f"1,{'a' * 1000}\n"
    return {
        "audit": ("audits", {"json": rows | {"spec": SCORED}}),
        "window": ("audits", {"json": {"deployment_id": deployment_id, "window": window}}),
        "scheduled": (f"schedules/{schedule_id}/run", {}),
        "backfill": (f"schedules/{schedule_id}/backfill", {"json": years}),
        "upload": ("datasets", {"content": file}),
        "large upload": ("datasets", {"content": "p,g\n" + line * (READ_AT_ONCE_BYTES // 1000)}),
        "mitigation": ("mitigations", {"json": rows | {"spec": SCORED}}),
        "diagnosis": ("diagnoses", {"json": rows | {"spec": SCORED | {"features": ["visits"]}}}),
        "study": ("studies", {"json": rows | {"spec": STUDY}}),
        "scoring": (f"models/{model_id}/predictions?wait=0", {"json": sequences}),
    }


def submit(api, request, key):
    """Send a request as a careful client does, with the same key until it is answered."""
    path, body = request
    while True:
        try:
            reply = api.post(f"/v1/{path}", **body, headers={"Idempotency-Key": key})
        except httpx.TransportError:
            pass
        else:
            if reply.is_success:
                return reply.headers["location"].rpartition("/")[2]
            assert reply.status_code in (409, 429, 503), reply.text
        time.sleep(0.5)


def kill_a_worker(stack):
    stack.workers.pop(0).kill()
    stack.workers.append(stack.start("worker"))


def freeze_a_worker(stack):
    stack.workers[0].send_signal(signal.SIGSTOP)
    time.sleep(2 * LEASE_SECONDS)
    stack.workers[0].send_signal(signal.SIGCONT)


def kill_the_api(stack):
    stack.api.kill()
    stack.api.wait()
    stack.serve()


def empty_redis(stack):
    stack.redis.stop()
    stack.redis.start()


def crash_postgres(stack):
    stack.postgres.stop()
    stack.postgres.start()


def freeze_postgres(stack):
    with stack.postgres.frozen():
        time.sleep(8)


FAULTS = [
    kill_a_worker,
    empty_redis,
    freeze_a_worker,
    crash_postgres,
    kill_the_api,
    freeze_postgres,
]


def outcome(session, job_id):
    """Return all that a job has stored, without what differs from one run to the next."""
    job = session.get_one(Job, job_id)
    links = (Metric.audit_id, FittedPolicy.job_id, TrainedModel.job_id)
    rows = [session.scalar(select(func.count()).where(link == job_id)) for link in links]
    return job.state, rows, figures(json.loads(job.result or "null"))


def figures(value):
    """Return the numbers in a result, apart from those that depend on when it ran."""
    if isinstance(value, dict):
        return [
            figures(item) for name, item in value.items() if not re.search("seconds|added", name)
        ]
    if isinstance(value, list):
        return list(map(figures, value))
    return value if isinstance(value, int | float) else None


def all_ended(stack):
    with stack.store.db() as session:
        return not session.scalar(select(func.count()).where(Job.finished_at.is_(None)))


def main(count, seconds_between_faults):
    settings = {"lease_seconds": LEASE_SECONDS, "max_attempts": 20, "outbound_allow": "127.0.0.1"}
    with Receiver() as receiver, shared_stack(**settings, webhook_retry_seconds="1,1,1") as stack:
        stack.workers.append(stack.start("worker"))
        projects = [(api := stack.client(), requests_of(api, receiver)) for _ in range(PROJECTS)]
        api, requests = projects[0]
        undisturbed = {kind: submit(api, request, kind) for kind, request in requests.items()}
        eventually(lambda: all_ended(stack), 600)
        with stack.store.db() as session:
            earlier = set(session.scalars(select(Job.id)))

        kinds = [kind for kind, n in MIX.items() for _ in range(max(1, n * count // 2000))]
        random.Random(0).shuffle(kinds)
        started, faults, upcoming = time.monotonic(), Counter(), cycle(FAULTS)
        with ThreadPoolExecutor(4) as pool:
            sent = [
                pool.submit(submit, api, requests[kind], str(number))
                for (number, kind), (api, requests) in zip(enumerate(kinds), cycle(projects))
            ]
            while wait(sent, 0).not_done or not all_ended(stack):
                time.sleep(seconds_between_faults)
                (fault := next(upcoming))(stack)
                faults[fault.__name__] += 1
                time.sleep(1)  # This process, too, remembers a frozen database for a second.
        ids, seconds = [each.result() for each in sent], time.monotonic() - started

        def heard():
            return Counter(call.json()["data"]["id"] for call in list(receiver.calls))

        eventually(lambda: heard().keys() >= set(ids), 300)
        with stack.store.db() as session:
            expected = {kind: outcome(session, job_id) for kind, job_id in undisturbed.items()}
            bodies = session.scalars(select(Delivery.body))
            events = Counter(json.loads(body)["data"]["id"] for body in bodies)
            past = select(DeploymentAudit.audit_id).where(DeploymentAudit.due_at < LAST_BACKFILLED)
            backfilled = session.scalars(past).all()
            stored = set(session.scalars(select(Job.id))) - earlier - set(backfilled)
            ticks = session.execute(
                past.with_only_columns(DeploymentAudit.schedule_id, DeploymentAudit.due_at)
            ).all()
            retried = session.scalar(select(func.count()).where(Job.crashes > 0))
            problems = {
                "Did not succeed": sum(session.get(Job, id).state != "succeeded" for id in ids),
                "Made twice, or lost": len(stored ^ set(ids)) + len(ids) - len(set(ids)),
                "Another result, or rows missing or doubled": sum(
                    outcome(session, id) != expected[kind]
                    for kind, id in zip(kinds, ids, strict=True)
                ),
                "Past ticks audited twice": len(ticks) - len(set(ticks)),
                "Not exactly one event": sum(events[id] != 1 for id in ids),
            }
    print(f"{len(ids):,} jobs in {seconds:.0f} s: {dict(Counter(kinds))}")
    print(f"{faults.total()} faults: {dict(faults)}")
    print(f"{retried} jobs ran again after losing their lease.")
    print(f"{sum(calls > 1 for calls in heard().values())} events were delivered more than once.")
    for problem, jobs in problems.items():
        print(f"{problem}: {jobs}")
    sys.exit(any(problems.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--seconds-between-faults", type=float, default=20)
    options = parser.parse_args()
    main(options.jobs, options.seconds_between_faults)
