"""`/v1/audits`"""

from typing import Self

from pydantic import model_validator
from sqlalchemy import select

from paritywatch.api.access import Admitted, Caller
from paritywatch.api.envelope import Envelope
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.history import VersionFilter
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.rows import Rows, check_dataset
from paritywatch.api.submission import Submission, submits
from paritywatch.fairness import audit, read_inputs
from paritywatch.fairness.report import Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring.periods import Window, WindowRequest
from paritywatch.monitoring.spec import Name, Probe
from paritywatch.monitoring.windows import LabelCoverage, VersionRows
from paritywatch.schema import example
from paritywatch.store import deployments, jobs
from paritywatch.store.deployments import audits
from paritywatch.store.jobs.metrics import add_metrics
from paritywatch.store.tables import DeploymentAudit, Job

router = resource_router("audits")


class AuditRequest(Rows):
    """A `spec` with `records` or `dataset_id`; or a `deployment_id` with a `window`."""

    model_config = example(
        dataset_id="DATASET_ID",
        spec={"label": "ill", "score": "risk", "sensitive": ["sex"], "subject": "patient"},
    )

    spec: AuditSpec | None = None
    """Which columns play which role. A deployment has its own."""
    deployment_id: str | None = None
    """The deployment whose stored predictions are audited."""
    window: WindowRequest | None = None
    """Which of them, by their timestamps."""
    model_version: Name | None = None
    """Audit only the deployment's rows of this version."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.records, self.dataset_id, self.deployment_id].count(None) != 2:
            raise ValueError("send either `records` or `dataset_id`, or else a `deployment_id`")
        if self.deployment_id is not None:
            if self.window is None or self.spec is not None:
                raise ValueError("with `deployment_id`, send a `window` and no `spec`")
        elif self.spec is None:
            raise ValueError("send a `spec` that names the columns")
        elif self.window is not None or self.model_version is not None:
            raise ValueError("`window` and `model_version` need a `deployment_id`")
        return self


class Audit(Envelope):
    """A check of one model's predictions for fairness. The fields from `deployment_id` on are null
    unless it is of a deployment."""

    dataset_id: str | None
    """Null for a window, and for inline records, which are never stored."""
    report: Report | None
    """Null until it has succeeded. Then it never changes."""
    deployment_id: str | None
    """The deployment that it is of."""
    schedule_id: str | None
    """The schedule that started it, if one did."""
    window: Window | None
    """The stretch of time that it covers."""
    probe: Probe | None
    """The endpoint and dataset, if it audits an endpoint's answers."""
    model_version: str | None
    """The version that was asked for, or else the only one that the window holds."""
    model_versions: list[VersionRows] | None
    """The versions in the window: the 20 with most rows."""
    label_coverage: list[LabelCoverage] | None
    """For each group, how many predictions had an outcome."""
    revision: int | None
    """From 1. A schedule audits a recent window again when late rows have changed it."""
    supersedes: str | None
    """The id of the revision before this one."""
    superseded_by: str | None
    """The id of the revision that has replaced this one."""


@router.post("", **submits(Audit))
async def create_audit(body: AuditRequest, caller: Caller, submission: Submission) -> Audit:
    """Audit predictions. Inline records are audited at once; a dataset or a window, by a worker."""

    def start(job: Job) -> None:
        if body.spec is not None:
            _audit_rows(caller, job, body, body.spec)
        elif body.deployment_id is not None and body.window is not None:
            deployment = deployments.find(caller.store, caller.project_id, body.deployment_id)
            window = body.window.within(deployment.timezone)
            audits.prepare(job, deployment.id, window, body.model_version)
            jobs.submit(caller.store, job)

    return Audit.of(await submission.run("audit", start))


def _audit_rows(caller: Admitted, job: Job, rows: Rows, spec: AuditSpec) -> None:
    limits = caller.store.settings.limits
    job.dataset_id, job.request = rows.dataset_id, {"spec": spec.model_dump(mode="json")}
    if rows.dataset_id is None:
        report = audit(rows.table(caller, spec.columns), spec, limits=limits)
        with caller.store.db.begin() as session:
            jobs.record(session, job, {"report": report.model_dump(mode="json")})
            add_metrics(session, job, report)
    else:
        check_dataset(
            caller, rows.dataset_id, spec.columns, lambda t: read_inputs(t, spec, limits=limits)
        )
        jobs.submit(caller.store, job)


@router.get("")
def list_audits(
    listing: Listing,
    dataset_id: IdFilter = None,
    deployment_id: IdFilter = None,
    schedule_id: IdFilter = None,
    model_version: VersionFilter = None,
) -> Page[Audit]:
    """The project's audits, newest first. Superseded revisions are among them."""
    conditions = [Job.dataset_id == dataset_id] if dataset_id else []
    asked = {
        "deployment_id": deployment_id,
        "schedule_id": schedule_id,
        "model_version": model_version,
    }
    if wanted := {name: value for name, value in asked.items() if value}:
        conditions.append(Job.id.in_(select(DeploymentAudit.audit_id).filter_by(**wanted)))
    return listing.page(Job, Audit.of, Job.kind == "audit", *conditions)


add_job_routes(
    router, "audit", Audit, "Remove it, with its report and its metrics.", with_list=False
)
