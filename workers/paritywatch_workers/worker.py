"""Celery workers in threads of this process: the same whether embedded or on their own."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

import structlog
from celery.worker import state

from paritywatch.store import Store
from paritywatch.store.broker import TASK, Queue, celery_app
from paritywatch.store.jobs import leases, recovery
from paritywatch.store.outages import parts_down
from paritywatch.store.tables import Job
from paritywatch_workers.attempts import Attempt, run_attempt
from paritywatch_workers.delivery import delivery_chores
from paritywatch_workers.handlers import HANDLERS
from paritywatch_workers.scheduler import scheduler_chores
from paritywatch_workers.slots import Slots

log = structlog.get_logger(__name__)

_ORPHAN_SWEEP_SECONDS = 3600
_SHUTDOWN_SECONDS = 20


@contextmanager
def working(store: Store, queues: Collection[Queue]) -> Iterator[None]:
    """Take jobs until the block ends. Training in progress then goes back to its queue."""
    shutdown = threading.Event()
    sweep_seconds = store.settings.lease_seconds / 6
    chores: list[tuple[float, Callable[[], None]]] = [
        (sweep_seconds, partial(_requeue_lapsed, store, shutdown)),
        *((sweep_seconds, partial(recovery.republish_lost, store, queue)) for queue in queues),
        (_ORPHAN_SWEEP_SECONDS, partial(recovery.remove_orphans, store)),
    ]
    if "evaluation" in queues:  # so that training machines need no way out
        chores += delivery_chores(store, shutdown)
        chores += scheduler_chores(store)
    for seconds, chore in chores:
        _spawn(partial(_repeat, chore, seconds, shutdown))
    slots = {
        "evaluation": Slots(store.settings.evaluation_concurrency),
        "training": Slots(store.settings.training_concurrency),
    }
    consumers = [
        _spawn(
            partial(_repeat, partial(_consume, store, queue, slots[queue], shutdown), 1, shutdown)
        )
        for queue in queues
        for _ in range(slots[queue].count)
    ]
    log.info("worker started", queues=list(queues))
    try:
        yield
    finally:
        shutdown.set()
        # Celery's flag for a warm shutdown holds the exit status.
        state.should_stop = 0  # type: ignore[assignment]
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for consumer in consumers:
            consumer.join(max(0, deadline - time.monotonic()))
        state.should_stop = None


def _consume(store: Store, queue: Queue, slots: Slots, shutdown: threading.Event) -> None:
    """Be a Celery worker that runs one job at a time, in this thread.

    Each has an app of its own, since two on one app silently leave a queue unread. The threads
    pool would idle for two seconds between jobs, waiting to acknowledge the last one.
    """
    polling = {"polling_interval": 0.02} if store.settings.embedded else {}
    app = celery_app(store.broker.url, **polling)

    @app.task(name=TASK, shared=False)
    def run_job(job_id: str) -> None:
        try:
            with slots.taken(alone=leases.is_on_last_attempt(store, job_id)):
                job = _run(store, job_id, shutdown)
                if job and job.parent_id:
                    # If this was the last part, its job should not wait behind others' parts.
                    _run(store, job.parent_id, shutdown)
        except Exception:
            # Celery would log the message, which can hold data. The sweeper takes it from here.
            log.exception("job not settled", job_id=job_id)

    worker = app.WorkController(
        queues=[queue],
        pool="solo",
        concurrency=1,
        use_eventloop=False,  # Celery has one event loop for a process, and we have several
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    app.set_current()  # where Celery looks the task up
    worker.start()


def _run(store: Store, job_id: str, shutdown: threading.Event) -> Job | None:
    """The job, if it was there to be claimed."""
    job = None if shutdown.is_set() else leases.claim(store, job_id)
    if job:
        with structlog.contextvars.bound_contextvars(job_id=job_id):
            run_attempt(Attempt(store, job, shutdown), HANDLERS[job.kind])
    return job


def _requeue_lapsed(store: Store, shutdown: threading.Event) -> None:
    try:
        recovery.requeue_lapsed(store)
    except Exception:
        # Every lease lapses while the database is down. Let their holders come back first.
        while "database" in parts_down(store) and not shutdown.wait(1):
            pass
        shutdown.wait(store.settings.lease_seconds / 2)
        raise


def _repeat(chore: Callable[[], None], seconds: float, shutdown: threading.Event) -> None:
    while not shutdown.is_set():
        try:
            chore()
        except Exception:
            log.warning("chore failed", exc_info=True)
        shutdown.wait(seconds)


def _spawn(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
