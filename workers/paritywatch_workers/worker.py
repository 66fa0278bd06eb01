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
from paritywatch.store.jobs import leases, scheduling
from paritywatch.store.tables import Job
from paritywatch_workers.attempts import Attempt, run_attempt
from paritywatch_workers.handlers import HANDLERS
from paritywatch_workers.periodic_tasks import periodic_tasks
from paritywatch_workers.slots import Slots
from paritywatch_workers.supervision import check_device

log = structlog.get_logger(__name__)


_SHUTDOWN_SECONDS = 20
_SPARE_POLL_SECONDS = 0.25


@contextmanager
def working(store: Store, queues: Collection[Queue]) -> Iterator[None]:
    """Take jobs until the block ends. Training in progress then goes back to its queue."""
    if "training" in queues:
        check_device()
    shutdown = threading.Event()
    for seconds, task in periodic_tasks(store, queues, shutdown):
        _repeat_in_thread(task, seconds, shutdown)
    consumers = [thread for queue in queues for thread in _start_slots(store, queue, shutdown)]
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


def _start_slots(
    store: Store, queue: Queue, shutdown: threading.Event
) -> Iterator[threading.Thread]:
    """Start a thread for each job of a queue that this process may run at once."""
    settings, evaluates = store.settings, queue == "evaluation"
    ordinary = settings.evaluation_concurrency if evaluates else settings.training_concurrency
    spare = scheduling.SPARE_SLOTS if evaluates and settings.spare_slots else ()
    slots = Slots(ordinary + len(spare))
    for _ in range(ordinary):
        yield _repeat_in_thread(partial(_consume, store, queue, slots, shutdown), 1, shutdown)

    def find_if_full(rule: scheduling.Rule) -> str | None:
        return scheduling.next_job(store, queue, rule) if slots.in_use >= ordinary else None

    for rule in spare:
        task = partial(_run_next, store, partial(find_if_full, rule), slots, shutdown)
        yield _repeat_in_thread(task, _SPARE_POLL_SECONDS, shutdown)


def _consume(store: Store, queue: Queue, slots: Slots, shutdown: threading.Event) -> None:
    """Be a Celery worker that runs one job at a time, in this thread.

    Each has an app of its own, since two on one app silently leave a queue unread. The threads
    pool would idle for two seconds between jobs, waiting to acknowledge the last one.
    """
    polling = {"polling_interval": 0.02} if store.settings.embedded else {}
    app = celery_app(store.broker.url, **polling)

    @app.task(name=TASK, shared=False)
    def run_job(_published_for: str) -> None:
        try:
            _run_next(store, partial(scheduling.next_job, store, queue), slots, shutdown)
        except Exception:
            # Celery would log the message, which can hold data. The sweeper takes it from here.
            log.exception("job not settled")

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


def _run_next(
    store: Store, find: Callable[[], str | None], slots: Slots, shutdown: threading.Event
) -> None:
    """Run the first job that is found and that no other worker claims first, if there is one."""
    while not shutdown.is_set() and (job_id := find()):
        with slots.taken(alone=leases.is_on_last_attempt(store, job_id)):
            if job := _run(store, job_id, shutdown):
                if job.parent_id:
                    # If this was the last part, its job should not wait behind others' parts.
                    _run(store, job.parent_id, shutdown)
                return


def _run(store: Store, job_id: str, shutdown: threading.Event) -> Job | None:
    """Claim and run a job, and return it, or return None if it could not be claimed."""
    job = None if shutdown.is_set() else leases.claim(store, job_id)
    if job:
        with structlog.contextvars.bound_contextvars(job_id=job_id):
            run_attempt(Attempt(store, job, shutdown), HANDLERS[job.kind])
    return job


def _repeat_in_thread(
    task: Callable[[], None], seconds: float, shutdown: threading.Event
) -> threading.Thread:
    def repeat() -> None:
        while not shutdown.is_set():
            try:
                task()
            except Exception:
                log.warning("periodic task failed", exc_info=True)
            shutdown.wait(seconds)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    return thread
