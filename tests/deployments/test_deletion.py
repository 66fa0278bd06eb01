"""A deployment is deleted at the worst moment of each thing that uses it."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, text

from paritywatch.store import resources
from paritywatch.store.deployments import records, retention, revisions, ticks
from paritywatch.store.tables import Deployment, Job, Record
from tests.deployments.bench import ALL_TIME, DAY, midnight, only, traffic
from tests.servers import eventually


def key_of(bench, deployment):
    with bench.store.db() as session:
        return session.get(Deployment, deployment.rpartition("/")[2]).key


def stored(bench, key):
    with bench.store.db() as session:
        return resources.count(session, Record.deployment_key == key)


@only("postgres")
def test_a_deletion_waits_for_a_batch_that_is_about_to_mark_an_audit_stale(bench, monkeypatch):
    deployment, yesterday = bench.deploy(), midnight(-1) - DAY / 2
    bench.schedule(deployment, midnight(-1))
    bench.tick(midnight(-1))
    key, mark_stale, deletions = key_of(bench, deployment), revisions.mark_stale, []

    def blocked():
        with bench.store.db() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    def delete_first(session, deployment_id, *changed):
        # As another API process would, which does not queue behind this one's requests.
        if not deletions:
            deletions.append(pool.submit(retention.remove_deployment, bench.store, deployment_id))
            eventually(blocked)
        mark_stale(session, deployment_id, *changed)

    monkeypatch.setattr(revisions, "mark_stale", delete_first)
    with ThreadPoolExecutor() as pool:
        bench.send(deployment, traffic(yesterday, 10, a=0.5, b=0.5))
    assert deletions[0].exception() is None
    assert stored(bench, key) == 0


def test_an_audit_never_reports_on_what_a_deletion_has_left(bench, monkeypatch):
    deployment, read_window = bench.deploy(), records.read_window
    bench.send(deployment, traffic(midnight(-1), 10, a=0.5, b=0.5))
    key, deployment_id = key_of(bench, deployment), deployment.rpartition("/")[2]

    def delete_first(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(retention, "_SLICES_IN_A_REQUEST", 1)
            retention.remove_deployment(bench.store, deployment_id)
        return read_window(*arguments)

    monkeypatch.setattr(records, "read_window", delete_first)
    monkeypatch.setattr(retention, "_PURGED_AT_ONCE", 4)
    audit = bench.post("/v1/audits", deployment_id=deployment_id, window=ALL_TIME)
    bench.work()
    assert "has been deleted" in bench.get(f"/v1/audits/{audit['id']}")["error"]["detail"]

    other = bench.deploy()
    bench.send(other, traffic(midnight(-1), 3, a=0))
    assert stored(bench, key) == 15
    retention.remove_orphaned_records(bench.store)
    assert (stored(bench, key), stored(bench, key_of(bench, other))) == (0, 3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_whatever_races_a_deletion_is_done_or_not_found(bench, seed):
    deployment, chance = bench.deploy(), random.Random(seed)
    schedule, key = bench.schedule(deployment, midnight(-2)), key_of(bench, deployment)
    deployment_id, recently = deployment.rpartition("/")[2], datetime.now(UTC) - timedelta(hours=1)
    bench.send(deployment, traffic(recently, 50, a=0.9, b=0.1))

    def delete():
        time.sleep(chance.uniform(0.1, 0.6))
        retention.remove_deployment(bench.store, deployment_id)

    def request(method, path, body=lambda: None):
        return lambda: bench.api.request(method, path, json=body()).status_code

    def until_deleted(action):
        statuses = {action()}
        while not deletion.done():
            statuses.add(action())
        return statuses

    actions = [
        request(
            "POST", f"{deployment}/predictions", lambda: {"records": traffic(recently, 5, a=1)}
        ),
        request("POST", f"{deployment}/schedules", lambda: {"cron": "0 0 1 1 *", "window": "P1D"}),
        request("POST", f"{schedule}/run"),
        request("PATCH", schedule, lambda: {"delay": "PT0S"}),
        request("GET", f"{deployment}/report.html"),
        lambda: ticks.fire_due(bench.store),
        bench.revise,
    ]
    with ThreadPoolExecutor(len(actions) + 1) as pool:
        deletion = pool.submit(delete)
        statuses = set().union(*pool.map(until_deleted, actions))
    deletion.result()
    bench.work()
    assert statuses <= {None, 200, 201, 202, 404, 422, 429}
    assert stored(bench, key) == 0
    with bench.store.db() as session:
        ours = Job.request["deployment_id"].as_string() == deployment_id
        errors = session.scalars(select(Job.error).where(ours)).all()
    assert {error["status"] for error in errors if error} <= {422}
