from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from paritywatch.store import blob_keys, jobs
from paritywatch.store.jobs import leases, recovery
from paritywatch.store.jobs.leases import LeaseLostError
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch.store.tables import Job, new_id
from tests.stack import Stack

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def blank(kind):
    return Job(id=new_id(kind), project_id=DEFAULT_PROJECT_ID, kind=kind, request={})


def submitted(store, kind="audit"):
    job = blank(kind)
    jobs.submit(store, job)
    return job.id


def stored(store, job_id):
    with store.db() as session:
        return session.get(Job, job_id)


def backdate(store, **times):
    with store.db.begin() as session:
        session.execute(update(Job).values(**times))


def lapse(store):
    backdate(store, lease_until=LONG_AGO)
    recovery.requeue_lapsed(store)


def test_of_many_workers_one_claims_a_job(store):
    job_id = submitted(store)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: leases.claim(store, job_id), range(8)))
    assert sum(claim is not None for claim in claims) == 1


def test_a_live_lease_is_not_swept(store):
    lease = leases.claim(store, submitted(store))
    recovery.requeue_lapsed(store)
    assert stored(store, lease.id).state == "running"


def test_a_worker_that_wakes_late_can_write_nothing(store):
    frozen = leases.claim(store, submitted(store))
    lapse(store)
    successor = leases.claim(store, frozen.id)
    with pytest.raises(LeaseLostError):
        leases.succeed(store, frozen, b'{"by": "frozen"}')
    leases.succeed(store, successor, b'{"by": "successor"}')
    assert stored(store, frozen.id).result == b'{"by": "successor"}'


def test_a_cancelled_job_takes_no_result(store):
    lease = leases.claim(store, submitted(store))
    jobs.stop(store, lease.id)
    with pytest.raises(LeaseLostError):
        leases.succeed(store, lease, b"{}")
    assert stored(store, lease.id).state == "cancelled"


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason(store):
    job_id = submitted(store)
    for _ in range(3):
        assert leases.claim(store, job_id)
        lapse(store)
    job = stored(store, job_id)
    assert job.state == "failed"
    assert "died or stopped answering in each of 3 attempts" in job.error["detail"]


def test_handing_a_job_back_costs_no_attempt(store):
    job_id = submitted(store)
    for _ in range(5):
        leases.release(store, leases.claim(store, job_id), crashed=False)
    assert stored(store, job_id).state == "queued"


def test_a_split_job_redoes_only_its_unfinished_parts(store):
    study = leases.claim(store, submitted(store, "study"))
    parts = [blank("study_part"), blank("study_part")]
    leases.split(store, study, parts)
    first, second = (leases.claim(store, part.id) for part in parts)
    leases.succeed(store, first, None)
    lapse(store)
    assert stored(store, study.id).progress == 0.5
    assert leases.claim(store, first.id) is None
    assert leases.claim(store, study.id) is None
    leases.succeed(store, leases.claim(store, second.id), None)
    assert leases.claim(store, study.id)


def test_a_failed_part_fails_its_job_and_stops_the_others(store):
    study = leases.claim(store, submitted(store, "study"))
    parts = [blank("study_part"), blank("study_part")]
    leases.split(store, study, parts)
    first, second = (leases.claim(store, part.id) for part in parts)
    leases.fail(store, first, jobs.failure("The loss diverged."))
    assert stored(store, study.id).error["detail"] == "The loss diverged."
    with pytest.raises(LeaseLostError):
        leases.renew(store, second, 0.5)


def test_messages_are_sent_again_only_when_the_broker_has_lost_them(tmp_path, postgres, redis):
    with Stack(tmp_path, postgres, redis) as stack:
        stack.run_in_process("migrate")
        store = stack.store
        submitted(store)
        backdate(store, published_at=LONG_AGO)
        recovery.republish_lost(store, "evaluation")
        assert store.broker.depth("evaluation") == 1
        redis.client.from_url(store.broker.url).flushdb()
        assert store.broker.depth("evaluation") == 0
        recovery.republish_lost(store, "evaluation")
        assert store.broker.depth("evaluation") == 1


def test_orphaned_blobs_are_swept_and_no_others(idle_stack):
    store = idle_stack.store
    live, ended = submitted(store, "dataset"), submitted(store, "dataset")
    leases.succeed(store, leases.claim(store, ended), b"{}")
    kept = [blob_keys.scratch(live, "upload"), blob_keys.table(ended), "someone-elses/file"]
    swept = [blob_keys.scratch(ended, "upload"), blob_keys.table(new_id("dataset"))]
    half_written = idle_stack.folder / "blobs" / new_id("dataset") / "table.parquet#1"
    half_written.parent.mkdir()
    half_written.touch()
    for key in kept + swept:
        store.blobs.put(key, b"x")
    recovery.remove_orphans(store)
    assert len(idle_stack.blobs()) == 6
    recovery.remove_orphans(store, age=timedelta(seconds=-1))
    assert idle_stack.blobs() == sorted(idle_stack.folder / "blobs" / key for key in kept)
