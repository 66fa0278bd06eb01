"""The tasks that a worker repeats beside its jobs: recovery, webhook deliveries and schedules."""

import threading
from collections.abc import Callable, Collection, Iterator
from functools import partial

from paritywatch.store import Store, access_log, long_writes
from paritywatch.store.broker import Queue
from paritywatch.store.deployments import retention, revisions, ticks
from paritywatch.store.jobs import recovery
from paritywatch.store.jobs import retention as job_retention
from paritywatch.store.outages import parts_down
from paritywatch.store.outbound import outbox
from paritywatch_workers.delivery import start_due_deliveries

_DELIVERY_SECONDS = 0.25
_POLL_SECONDS = 1
_EXPIRY_SECONDS = 60
_PURGE_SECONDS = 600
_CLEANUP_SECONDS = 3600


def periodic_tasks(
    store: Store, queues: Collection[Queue], shutdown: threading.Event
) -> Iterator[tuple[float, Callable[[], None]]]:
    """Yield each task that needs a thread of its own, after the seconds between its runs."""
    sweep_seconds = store.settings.lease_seconds / 6
    yield sweep_seconds, partial(_requeue_lapsed, store, shutdown)
    for queue in queues:
        yield sweep_seconds, partial(recovery.republish_lost, store, queue)
    yield _CLEANUP_SECONDS, partial(recovery.remove_orphans, store)
    if store.settings.embedded:
        yield sweep_seconds, partial(long_writes.recover, store)
    if "evaluation" in queues:  # so that training machines need no outbound access
        yield _DELIVERY_SECONDS, partial(start_due_deliveries, store, shutdown)
        yield _CLEANUP_SECONDS, partial(outbox.remove_old, store)
        for task in (ticks.fire_due, ticks.check_for_failures, revisions.revise_stale):
            yield _POLL_SECONDS, partial(task, store)
        yield _PURGE_SECONDS, partial(retention.purge_expired, store)
        yield _EXPIRY_SECONDS, partial(retention.remove_orphaned_records, store)
        yield _EXPIRY_SECONDS, partial(job_retention.purge_expired, store)
        yield _CLEANUP_SECONDS, partial(access_log.remove_old, store)


def _requeue_lapsed(store: Store, shutdown: threading.Event) -> None:
    try:
        recovery.requeue_lapsed(store)
    except Exception:
        # Every lease lapses while the database is down. Let their holders come back first.
        while "database" in parts_down(store) and not shutdown.wait(1):
            pass
        shutdown.wait(store.settings.lease_seconds / 2)
        raise
