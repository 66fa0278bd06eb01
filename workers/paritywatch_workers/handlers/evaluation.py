"""The jobs that need no training, and run in the worker's own process."""

from paritywatch.fairness import audit
from paritywatch.fairness.spec import AuditSpec
from paritywatch.store import blob_keys, datasets, leases
from paritywatch.store.metrics import add_metrics
from paritywatch_workers.attempts import Attempt


def read_dataset(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    with store.blobs.local(blob_keys.scratch(job.id, "upload")) as upload:
        result = datasets.ingest(store, job, upload)
    leases.succeed(store, job, result)


def run_audit(attempt: Attempt) -> None:
    job = attempt.job
    spec = AuditSpec.model_validate(job.request["spec"])
    header = (attempt.dataset().result or {})["columns"]
    table, sha256 = attempt.table(spec.columns(header))
    report = audit(table, spec, data_sha256=sha256)
    result = {"report": report.model_dump(mode="json")}
    leases.succeed(attempt.store, job, result, lambda session: add_metrics(session, job, report))
