"""Recovery from crashes. Any number of workers may run it at once."""

from contextlib import suppress
from datetime import timedelta
from itertools import chain

from sqlalchemy import delete, select, update

from paritywatch.store import Store, blob_keys, jobs, resources
from paritywatch.store.broker import Queue
from paritywatch.store.database import now
from paritywatch.store.jobs import leases
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch.store.tables import UNFINISHED, IdempotencyKey, Job, Project, State

# A blob is written before its row, so a young one may yet get an owner.
ORPHAN_AGE = timedelta(hours=1)


def requeue_lapsed(store: Store) -> None:
    """Queue again each running job whose lease has expired."""
    with store.db() as session:
        lapsed = session.scalars(
            select(Job).where(Job.state == "running", Job.lease_until < now(session))
        ).all()
    for job in lapsed:
        with suppress(leases.LeaseLostError):
            leases.release(store, job, crashed=True, only_if_lapsed=True)


def recover_alone(store: Store) -> None:
    """Expire all leases and messages, which belong to a dead process when embedded mode starts."""
    with store.db.begin() as session:
        past = now(session) - timedelta(seconds=store.settings.lease_seconds)
        session.execute(update(Job).where(Job.state == "running").values(lease_until=past))
        session.execute(update(Job).where(Job.state == "queued").values(published_at=past))


def republish_lost(store: Store, queue: Queue) -> None:
    """Send waiting jobs again when the broker holds fewer messages than there are jobs.

    It cannot say which it lost. But comparing the counts keeps a long backlog from being sent
    over and over.
    """
    depth = store.broker.depth(queue)
    queued = (Job.state == "queued") & (Job.queue == queue)
    with store.db.begin() as session:
        if resources.count(session, queued) <= depth:
            return
        moment = now(session)
        stale = Job.published_at < moment - timedelta(seconds=store.settings.lease_seconds / 3)
        lost = session.scalars(
            select(Job).where(queued, stale).order_by(Job.id).with_for_update(skip_locked=True)
        ).all()
        for job in lost:
            job.published_at = moment
    jobs.publish(store, lost)


def remove_orphans(store: Store, age: timedelta = ORPHAN_AGE) -> None:
    """Delete the blobs of deleted or unsuccessful jobs, old temporary blobs, and expired keys."""
    with store.db.begin() as session:
        moment = now(session)
        session.execute(delete(IdempotencyKey).where(IdempotencyKey.expires_at < moment))
        # Older blobs are another database's: an empty one, named by mistake, must not wipe them.
        born = session.get_one(Project, DEFAULT_PROJECT_ID).created_at
    keys = list(filter(blob_keys.is_ours, store.blobs.written_between(born, moment - age)))
    states: dict[str, State | None] = dict.fromkeys(chain(*map(blob_keys.owners, keys)))
    with store.db() as session:
        for job_id in states:
            states[job_id] = session.scalar(select(Job.state).where(Job.id == job_id))
    for key in keys:
        owners = [states[job_id] for job_id in blob_keys.owners(key)]
        spent = f"/{blob_keys.SCRATCH}/" in key and owners[0] not in UNFINISHED
        if spent or not {None, "failed", "cancelled"}.isdisjoint(owners):
            store.blobs.delete(key.rpartition("/")[0])
