"""Audits: of a dataset, of a deployment's window, or of an endpoint's answers."""

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy.orm import Session

from paritywatch.fairness import AuditInputs, build_report, read_inputs
from paritywatch.fairness.auditing import report_and_judgment
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring import windows
from paritywatch.monitoring.looks import Look
from paritywatch.monitoring.spec import Probe
from paritywatch.store import deployments, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts, audits, records
from paritywatch.store.jobs.messages import AuditResult, DeploymentAuditRequest, SpecRequest
from paritywatch.store.jobs.metrics import add_metrics
from paritywatch.store.tables import Deployment, DeploymentAudit, Schedule
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.probing import open_endpoint

# An endpoint's positive class scores 1, whatever rule the deployment has for its model's scores.
_OWN_DECISIONS = {"threshold": 0.5, "top": None, "lower_is_positive": False}


def run_audit(attempt: Attempt) -> None:
    """Audit the job's deployment if it names one, and otherwise its dataset."""
    if request := DeploymentAuditRequest.if_any(attempt.job):
        _audit_deployment(attempt, request)
    else:
        _audit_dataset(attempt, SpecRequest[AuditSpec].of(attempt.job).spec)


def _audit_dataset(attempt: Attempt, spec: AuditSpec) -> None:
    table, sha256 = attempt.table(spec.columns)
    inputs = read_inputs(table, spec, limits=attempt.store.settings.limits)
    del table  # its text is most of the memory
    report = build_report(inputs, data_sha256=sha256)
    attempt.succeed(AuditResult(report=report), lambda db: add_metrics(db, attempt.job, report))


def _audit_deployment(attempt: Attempt, request: DeploymentAuditRequest) -> None:
    deployment, audit = audits.begin(attempt.store, attempt.job.id, request.deployment_id)
    if request.probe:
        inputs, versions = _probe(attempt, deployment, request.probe), None
        coverage = windows.label_coverage(inputs)
    else:
        inputs, versions, coverage = _read_window(attempt, deployment, audit)
    report, judgment = report_and_judgment(inputs)
    look = Look(report, judgment, audit.alpha, audit.revision) if audit.alpha else None
    version = versions[0].model_version if versions and len(versions) == 1 else audit.only_version
    result = AuditResult(report=report, model_version=version)
    if versions is not None:
        result.model_versions = versions
    if inputs.spec.label is not None:
        result.label_coverage = coverage

    def add_to_history(session: Session) -> None:
        schedule = resources.lock(session, Schedule, audit.schedule_id)
        audits.finish(session, attempt.job, report, version)
        if schedule and look:
            alerts.record_success(session, schedule, audit, look)

    attempt.succeed(result, add_to_history)


def _read_window(
    attempt: Attempt, deployment: Deployment, audit: DeploymentAudit
) -> tuple[AuditInputs, list[windows.VersionRows], list[windows.LabelCoverage]]:
    limits, window = attempt.store.settings.limits, audit.window
    # Postgres would end a transaction that idles for as long as millions of rows take to unpack.
    with attempt.store.autocommit_session() as session:
        cutoff = deployments.retention_cutoff(deployment, now(session))
        kept = window.model_copy(update={"start": max(window.start, cutoff or window.start)})
        rows = records.read_window(session, deployment, kept, audit.only_version, limits)
        # After the rows, since a batch stored meanwhile can have brought a new group.
        groups = deployments.known_groups(session, deployment.id)
    inputs = _with_fixed_references(
        attempt, deployment, lambda spec: windows.window_inputs(rows, spec, groups, limits)
    )
    versions = windows.count_versions(rows)
    findings = (
        *inputs.findings,
        *windows.window_findings(window, cutoff, versions),
        *windows.pending_outcomes(inputs.spec, window, audit.due_at),
    )
    coverage = windows.label_coverage(inputs, rows["label"])
    return replace(inputs, findings=findings), versions, coverage


def _probe(attempt: Attempt, deployment: Deployment, probe: Probe) -> AuditInputs:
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
        if endpoint.spec.output_classes and spec.score is not None:
            spec = spec.model_copy(update=_OWN_DECISIONS)
        return windows.probe_inputs(table, answers.astype(float), spec, store.settings.limits)

    inputs = _with_fixed_references(attempt, deployment, read_inputs)
    deployed = deployments.spec_of(deployment)
    scored = deployed.score is not None or deployed.task == "regression"
    classes = [] if deployed.classes else endpoint.findings(scores_expected=scored)
    return replace(inputs, findings=(*inputs.findings, *classes))


def _with_fixed_references(
    attempt: Attempt, deployment: Deployment, read_inputs: Callable[[AuditSpec], AuditInputs]
) -> AuditInputs:
    spec = deployments.spec_of(deployment).for_audit()
    inputs = read_inputs(spec)
    if proposed := windows.references_to_fix(inputs, spec):
        deployment = deployments.fix_references(attempt.store, deployment.id, proposed)
        fixed = deployments.spec_of(deployment).for_audit()
        # Another audit may have fixed others, and an intersection's follows from its columns'.
        if fixed.reference != inputs.spec.reference or spec.intersections:
            return read_inputs(fixed)
    return inputs
