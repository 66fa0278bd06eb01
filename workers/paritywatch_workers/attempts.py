"""One attempt at a job: it holds the lease while a handler works, and settles what goes wrong."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import structlog
from sqlalchemy.orm import Session

from paritywatch.errors import InputError, NotFoundError
from paritywatch.store import Store, datasets
from paritywatch.store.blobs import BlobAccessError
from paritywatch.store.jobs import failure, leases
from paritywatch.store.jobs.leases import LeaseLostError
from paritywatch.store.jobs.messages import JobResult, UploadRequest
from paritywatch.store.jobs.redaction import without_values
from paritywatch.store.outages import is_outage
from paritywatch.store.tables import Job
from paritywatch.table import Table, Wanted
from paritywatch_workers.supervision import KilledError, StoppedError

log = structlog.get_logger(__name__)

# Renewals also carry progress and notice a cancel, so they come far more often than leases need.
_RENEWAL_SECONDS = 0.5


@dataclass
class Attempt:
    """One run of a job by a worker that holds its lease."""

    store: Store
    job: Job
    shutdown: threading.Event
    progress: float = 0.0
    lease_lost: threading.Event = field(default_factory=threading.Event)

    def report_progress(self, share: float) -> None:
        """Record progress, and raise `StoppedError` after a cancel or a shutdown."""
        self.progress = share
        if self.should_stop():
            raise StoppedError

    def should_stop(self) -> bool:
        """Return whether the worker is shutting down or has lost the lease."""
        return self.shutdown.is_set() or self.lease_lost.is_set()

    def dataset(self) -> Job:
        """Return the job's dataset."""
        return datasets.find_ready(self.store, self.job.project_id, self.job.dataset_id or "")

    def table(self, columns: Wanted) -> tuple[Table, str]:
        """Return columns of the job's dataset, and the hash of the file that it came from."""
        dataset = self.dataset()
        return datasets.load(self.store, dataset, columns), UploadRequest.of(dataset).sha256

    def succeed(self, result: JobResult, also: Callable[[Session], object] | None = None) -> None:
        """Store the job's result, and whatever `also` adds, in one transaction."""
        leases.succeed(self.store, self.job, result.stored(), also)


Handler = Callable[[Attempt], None]


def run_attempt(attempt: Attempt, handler: Handler) -> None:
    """Run a handler, which stores its own success, and fail or requeue the job if it raises."""
    store, job = attempt.store, attempt.job
    started = time.monotonic()
    log.info("job started", kind=job.kind, attempt=job.attempt)
    outcome = "lease lost"
    with suppress(LeaseLostError):
        try:
            with _renewing(attempt):
                handler(attempt)
            outcome = "done"
        except LeaseLostError:
            raise
        except StoppedError:
            leases.release(store, job, crashed=False)
            outcome = "requeued"
        except KilledError:
            leases.release(store, job, crashed=True)
            outcome = "training killed"
        except (InputError, NotFoundError) as error:
            leases.fail(store, job, failure(without_values(str(error), job.request)))
            outcome = "refused"
        except BlobAccessError as error:
            log.error("blob store refused", cause=error.cause)
            leases.fail(store, job, failure(str(error), 500))
            outcome = "failed"
        except Exception as error:
            log.exception("job raised an exception")
            if is_outage(error):
                _requeue_after_outage(attempt)
                outcome = "outage"
            else:
                reason = f"This is a fault in paritywatch. The worker's log has it under {job.id}."
                leases.fail(store, job, failure(reason, 500))
                outcome = "failed"
    log.info("job ended", outcome=outcome, seconds=round(time.monotonic() - started, 3))


def _requeue_after_outage(attempt: Attempt) -> None:
    """Requeue the job after a pause, at no cost in attempts, since an outage is not its fault."""
    while True:
        stopping = attempt.shutdown.wait(attempt.store.settings.lease_seconds / 6)
        try:
            return leases.release(attempt.store, attempt.job, crashed=False)
        except Exception as error:
            if stopping or not is_outage(error):
                raise


@contextmanager
def _renewing(attempt: Attempt) -> Iterator[None]:
    finished = threading.Event()

    def renew_until_finished() -> None:
        while not finished.wait(_RENEWAL_SECONDS):
            try:
                leases.renew(attempt.store, attempt.job, attempt.progress)
            except LeaseLostError:
                attempt.lease_lost.set()
                return
            except Exception:
                # The work goes on: the database may be back before the lease has lapsed.
                log.warning("lease not renewed", job_id=attempt.job.id, exc_info=True)

    threading.Thread(target=renew_until_finished, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
