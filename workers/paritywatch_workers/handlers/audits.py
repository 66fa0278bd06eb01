"""Audits: of a dataset, of a deployment's window, or of an endpoint's answers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from paritywatch.fairness import AuditInputs, build_report, read_inputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring import windows
from paritywatch.monitoring.alpha_spending import look_at
from paritywatch.monitoring.spec import Probe
from paritywatch.store import deployments
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts, audits, records, schedules
from paritywatch.store.jobs import leases
from paritywatch.store.jobs.metrics import add_metrics
from paritywatch.store.tables import Deployment, DeploymentAudit
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.probing import open_endpoint

Seen = tuple[AuditInputs, dict[str, Any]]
"""What an audit observes, and the fields of its result beside the report."""


def run_audit(attempt: Attempt) -> None:
    if "deployment_id" in attempt.job.request:
        _audit_deployment(attempt)
    else:
        _audit_dataset(attempt)


def _audit_dataset(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    spec = AuditSpec.model_validate(job.request["spec"])
    table, sha256 = attempt.table(spec.columns)
    seen = read_inputs(table, spec, limits=store.settings.limits)
    del table  # its text is most of the memory
    report = build_report(seen, data_sha256=sha256)
    result = {"report": report.model_dump(mode="json")}
    leases.succeed(store, job, result, lambda session: add_metrics(session, job, report))


def _audit_deployment(attempt: Attempt) -> None:
    store, job = attempt.store, attempt.job
    deployment, place = audits.begin(store, job)
    if probe := job.request.get("probe"):
        seen, result = _probe(attempt, deployment, Probe.model_validate(probe))
    else:
        seen, result = _read_window(attempt, deployment, place)
    report = build_report(seen)
    look = look_at(seen, report, place.allowance, place.revision) if place.allowance else None
    result = {"model_version": place.only_version, **result, "report": report}
    if seen.spec.label is not None:
        result["label_coverage"] = windows.label_coverage(report)

    def settle(session: Session) -> None:
        schedule = schedules.lock(session, place.schedule_id) if place.schedule_id else None
        audits.finish(session, job, report, result["model_version"])
        if schedule and look:
            alerts.note_success(session, schedule, place, look)

    leases.succeed(store, job, to_jsonable_python(result), settle)


def _read_window(attempt: Attempt, deployment: Deployment, place: DeploymentAudit) -> Seen:
    limits, window = attempt.store.settings.limits, audits.window_of(place)
    # Postgres would end a transaction that idles for as long as millions of rows take to unpack.
    engine = attempt.store.engine.execution_options(isolation_level="AUTOCOMMIT")
    with Session(engine) as session:
        kept_from = deployments.kept_from(deployment, now(session))
        kept = window.model_copy(update={"start": max(window.start, kept_from or window.start)})
        rows = records.read_window(session, deployment, kept, place.only_version, limits)
        # After the rows, since a batch stored meanwhile can have brought a new group.
        groups = deployments.known_groups(session, deployment.id)
    seen = _with_fixed_references(
        attempt, deployment, lambda spec: windows.observe_window(rows, spec, groups, limits)
    )
    versions = windows.count_versions(rows)
    findings = (*seen.findings, *windows.window_findings(window, kept_from, versions))
    result: dict[str, Any] = {"model_versions": versions}
    if len(versions) == 1:
        result["model_version"] = versions[0].model_version
    return replace(seen, findings=findings), result


def _probe(attempt: Attempt, deployment: Deployment, probe: Probe) -> Seen:
    store = attempt.store
    endpoint = open_endpoint(
        store,
        attempt.job.project_id,
        probe.endpoint_id,
        should_stop=attempt.should_stop,
        report_progress=attempt.report_progress,
    )
    needed = windows.probe_columns(deployments.spec_of(deployment))
    table, _ = attempt.table([*endpoint.columns(), *needed])
    answers = endpoint.predict(table)

    def read_inputs(spec: AuditSpec) -> AuditInputs:
        spec = windows.probe_spec(spec, probe.threshold)
        return windows.observe_probe(table, answers, spec, store.settings.limits)

    return _with_fixed_references(attempt, deployment, read_inputs), {}


def _with_fixed_references(
    attempt: Attempt, deployment: Deployment, read_inputs: Callable[[AuditSpec], AuditInputs]
) -> AuditInputs:
    spec = deployments.spec_of(deployment).for_audit()
    seen = read_inputs(spec)
    if proposed := windows.references_to_fix(seen, spec):
        deployment = deployments.fix_references(attempt.store, deployment.id, proposed)
        fixed = deployments.spec_of(deployment).for_audit()
        # Another audit may have fixed others, and an intersection's follows from its columns'.
        if fixed.reference != seen.spec.reference or spec.intersections:
            return read_inputs(fixed)
    return seen
