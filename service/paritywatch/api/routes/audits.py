"""The routes under `/v1/audits`."""

from contextlib import nullcontext
from functools import partial
from typing import Annotated, Self

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import model_validator
from sqlalchemy import select

from paritywatch.api.access import Caller, Principal
from paritywatch.api.admission import admission_of
from paritywatch.api.briefs import BriefAudit
from paritywatch.api.envelope import Envelope, ViewQuery
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.history import VersionFilter
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.rows import Rows, check_and_submit
from paritywatch.api.submission import Submission, job_responses
from paritywatch.errors import InputError
from paritywatch.fairness import audit, read_inputs
from paritywatch.fairness.report import Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring.periods import Window, WindowRequest
from paritywatch.monitoring.spec import Name, Probe
from paritywatch.monitoring.windows import LabelCoverage, VersionRows
from paritywatch.schema import example
from paritywatch.store import deployments, jobs, resources
from paritywatch.store.deployments import audits
from paritywatch.store.jobs.messages import (
    AuditResult,
    DeploymentAuditRequest,
    SpecRequest,
)
from paritywatch.store.tables import Deployment, DeploymentAudit, Job

router = resource_router("audits")


class AuditRequest(Rows):
    """A request with a `spec` and `records` or `dataset_id`, or a `deployment_id` and `window`."""

    model_config = example(
        dataset_id="DATASET_ID",
        spec={"label": "ill", "score": "risk", "sensitive": ["sex"], "subject": "patient"},
    )

    spec: AuditSpec | None = None
    """The roles of the columns. A deployment has its own spec."""
    deployment_id: str | None = None
    """The deployment whose stored predictions are audited."""
    window: WindowRequest | None = None
    """The period whose predictions are audited, by their timestamps."""
    model_version: Name | None = None
    """Audit only the deployment's rows of this version."""
    baseline_version: Name | None = None
    """Another version, with which `model_version` is compared on the ids that both predicted."""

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
        if self.baseline_version and self.model_version in (None, self.baseline_version):
            raise ValueError("with `baseline_version`, name another version as `model_version`")
        return self


class Audit(Envelope):
    """A check of one model's predictions for fairness.

    The fields from `deployment_id` on are null unless it is an audit of a deployment.
    """

    dataset_id: str | None
    """The audited dataset. It is null for a window, and for inline records, which are never
    stored."""
    report: Report | None
    """The report, which never changes. It is null until the audit has succeeded, and in any `view`
    but `full`."""
    brief: BriefAudit | None
    """The report's conclusions. It is null unless `view` is `brief`."""
    deployment_id: str | None
    """The audited deployment."""
    schedule_id: str | None
    """The schedule that started it, if one did."""
    window: Window | None
    """The period that it covers."""
    probe: Probe | None
    """The endpoint and dataset, if it audits an endpoint's answers."""
    model_version: str | None
    """The version that was asked for, or else the only one that the window holds."""
    baseline_version: str | None
    """The version that it is compared with on the same ids, if any."""
    model_versions: list[VersionRows] | None
    """The model versions in the window, up to the 20 with the most rows."""
    label_coverage: list[LabelCoverage] | None
    """For each group, how many predictions had an outcome."""
    revision: int | None
    """The revision number, from 1. A schedule audits a recent window again when late rows have
    changed it."""
    supersedes: str | None
    """The id of the revision before this one."""
    superseded_by: str | None
    """The id of the revision that has replaced this one."""

    request_type = DeploymentAuditRequest
    result_type = AuditResult
    brief_type = BriefAudit


_Stored = Annotated[
    bool,
    Query(
        description="With false, inline `records` are audited and nothing is kept but the entry in "
        "the access log. The reply is a 200, no event is sent, and its `id` cannot be fetched."
    ),
]
_UNSTORED = {200: {"model": Audit, "description": "Audited, and not stored."}}


@router.post("", **job_responses(Audit, _UNSTORED))
async def create_audit(
    request: Request,
    body: AuditRequest,
    caller: Caller,
    submission: Submission,
    store: _Stored = True,
) -> Audit:
    """Audit predictions. Inline records are audited at once; a dataset or a window, by a worker."""

    def audit_records(spec: AuditSpec) -> AuditResult:
        turn = admission_of(request).turn_to_audit(caller, len(body.records or ()))
        with nullcontext() if spec.search else turn:
            table = body.table(caller, spec.columns)
            return AuditResult(report=audit(table, spec, limits=caller.limits))

    def start(job: Job) -> AuditResult | None:
        if (spec := body.spec) is None:
            _start_on_window(caller, job, body)
            return None
        job.dataset_id, job.request = body.dataset_id, SpecRequest(spec=spec).stored()
        if body.dataset_id is not None:
            check = partial(read_inputs, spec=spec, limits=caller.limits)
            check_and_submit(caller, job, spec.columns, check)
            return None
        result = audit_records(spec)
        with caller.store.db.begin() as session:
            jobs.record(session, job, result.stored())
        return result

    if store:
        return await submission.run("audit", Audit, start)
    if body.records is None or body.spec is None:
        raise InputError("Only inline `records` can be audited with `store=false`.")
    return submission.without_job("audit", Audit, await run_in_threadpool(audit_records, body.spec))


def _start_on_window(caller: Principal, job: Job, body: AuditRequest) -> None:
    assert body.window is not None
    deployment = caller.find(Deployment, body.deployment_id or "")
    window = body.window.within(deployment.timezone)
    if body.baseline_version and deployments.spec_of(deployment).suppress_below:
        raise InputError(
            "`baseline_version` cannot be combined with the deployment's `suppress_below`, "
            "since two versions' decisions can differ for a few people."
        )
    paired = {"baseline_version": body.baseline_version}
    audits.prepare(job, deployment.id, window, body.model_version, paired)
    jobs.submit(caller.store, job)


@router.get("")
def list_audits(
    listing: Listing,
    dataset_id: IdFilter = None,
    deployment_id: IdFilter = None,
    schedule_id: IdFilter = None,
    model_version: VersionFilter = None,
    view: ViewQuery = "full",
) -> Page[Audit]:
    """List the project's audits, newest first, including superseded revisions."""
    source = {"deployment_id": deployment_id, "schedule_id": schedule_id}
    wanted = resources.equal_to(DeploymentAudit, **source, model_version=model_version)
    conditions = [Job.id.in_(select(DeploymentAudit.audit_id).where(*wanted))] if wanted else []
    return listing.jobs("audit", Audit, view, *conditions, dataset_id=dataset_id)


add_job_routes(
    router, "audit", Audit, "Remove it, with its report and its metrics.", with_list=False
)
