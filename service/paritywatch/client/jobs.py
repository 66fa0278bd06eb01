"""This module submits jobs of any kind, follows them and reads their reports."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from heapq import merge
from importlib import import_module
from typing import Any

from paritywatch.client.replies import Job, read_reply
from paritywatch.client.resources import Ref, path_of
from paritywatch.client.transport import Transport, error_for
from paritywatch.errors import ConflictError, InputError, ParitywatchError, UnavailableError
from paritywatch.library.progress import progress_bar
from paritywatch.paths import collection_path
from paritywatch.schema import M, did_you_mean

KINDS = ("audit", "mitigation", "diagnosis", "study", "dataset", "scoring", "backfill")
# The classes are given by name, so that an audit does not wait for the others to be imported.
REPORTS = {
    "audit": ("paritywatch.fairness.report", "Report"),
    "mitigation": ("paritywatch.mitigation.report", "MitigationReport"),
    "diagnosis": ("paritywatch.diagnosis.report", "DiagnosisReport"),
    "study": ("paritywatch.studies.report", "StudyReport"),
    "backfill": ("paritywatch.monitoring.backfill", "BackfillReport"),
}
_UNFINISHED = ("queued", "running")
_POLL_SECONDS = 0.5


class Jobs:
    """The jobs of every kind, such as audits, studies, uploads and backfills."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, kind: str | None = None) -> Iterator[Job]:
        """Yield the jobs of one `kind`, such as `audit`, or of every kind, newest first."""
        if kind is not None and kind not in KINDS:
            hint = did_you_mean(kind, KINDS) or f"The kinds are {', '.join(KINDS)}."
            raise InputError(f"There is no kind of job {kind!r}. {hint}")
        lists = [
            (read_reply(Job, item) for item in self._transport.items(collection_path(each), {}))
            for each in ([kind] if kind else KINDS)
        ]
        return merge(*lists, key=lambda job: job.created_at, reverse=True)

    def get(self, id: Ref) -> Job:
        """Return a job as it is now."""
        return read_reply(Job, self._transport.call("GET", path_of(id, *KINDS)))

    def cancel(self, id: Ref) -> Job:
        """Stop a job. One that has already ended stays as it is."""
        return read_reply(Job, self._transport.call("POST", f"{path_of(id, *KINDS)}/cancel"))

    def delete(self, id: Ref) -> None:
        """Delete a job, with its report and the models or policies that it made."""
        self._transport.call("DELETE", path_of(id, *KINDS))

    def wait(self, id: Ref, *, progress: bool = False) -> Job:
        """Return a job once it has succeeded, and raise its error if it ends in any other way."""
        job = id if isinstance(id, Job) else self.get(id)
        with progress_bar(job.id, shown=progress and job.status in _UNFINISHED) as advance:
            while job.status in _UNFINISHED:
                advance(job.progress)
                job = self._poll(job)
            if job.error:
                raise error_for(job.error.status, job.error.detail)
            if job.status == "cancelled":
                raise ConflictError(f"{job.id} was cancelled.")
        return job

    def report(self, id: Ref, *, progress: bool = False) -> Any:
        """Wait for a job that has a report, such as an audit, and return that."""
        job = self.wait(id, progress=progress)
        if job.kind not in REPORTS:
            raise InputError(f"A {job.kind} has no report.")
        module, name = REPORTS[job.kind]
        return report_of(job, getattr(import_module(module), name))

    def _poll(self, job: Job) -> Job:
        try:
            reply = self._transport.call("GET", path_of(job, *KINDS), query={"wait": _POLL_SECONDS})
        except UnavailableError as error:
            raise UnavailableError(
                f"{error} The job may still finish, and you can wait for it again: {job.id}"
            ) from None
        return read_reply(Job, reply)


def report_of(job: Job, model: type[M]) -> M:
    """Return the report of a job that has succeeded."""
    return read_reply(model, job.reply["report"])


def run_job(
    transport: Transport, path: str, body: Mapping[str, object] | None, *, progress: bool
) -> Job:
    """Submit a job and return it once it has succeeded. An interrupt cancels it."""
    jobs, job = Jobs(transport), read_reply(Job, transport.call("POST", path, body))
    try:
        return jobs.wait(job, progress=progress)
    except KeyboardInterrupt:
        with suppress(ParitywatchError):
            jobs.cancel(job)
        raise
