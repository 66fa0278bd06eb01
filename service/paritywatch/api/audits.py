"""`/v1/audits`"""

from paritywatch.api.access import Caller
from paritywatch.api.creating import Submission, submits
from paritywatch.api.envelope import Envelope
from paritywatch.api.guard import resource_router
from paritywatch.api.job_routes import add_job_routes
from paritywatch.api.rows import Rows, check_dataset
from paritywatch.fairness import audit, observe
from paritywatch.fairness.report import Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.store import jobs
from paritywatch.store.metrics import add_metrics
from paritywatch.store.tables import Job

router = resource_router("audits")


class AuditRequest(Rows):
    spec: AuditSpec


class Audit(Envelope):
    """A check of one model's predictions for fairness."""

    dataset_id: str | None
    """Null for inline records, which are never stored."""
    report: Report | None


@router.post("", **submits(Audit))
async def create_audit(body: AuditRequest, caller: Caller, submission: Submission) -> Audit:
    """Audit predictions. Inline records are audited at once, and a dataset by a worker."""
    spec = body.spec

    def start(job: Job) -> None:
        job.dataset_id, job.request = body.dataset_id, {"spec": spec.model_dump(mode="json")}
        if body.dataset_id is None:
            report = audit(body.table(caller, spec.columns()), spec)
            with caller.store.db.begin() as session:
                jobs.record(session, job, {"report": report.model_dump(mode="json")})
                add_metrics(session, job, report)
        else:
            check_dataset(caller, body.dataset_id, spec.columns(), lambda t: observe(t, spec))
            jobs.submit(caller.store, job)

    return Audit.of(await submission.run("audit", start))


add_job_routes(router, "audit", Audit, "Remove it, with its report and its metrics.")
