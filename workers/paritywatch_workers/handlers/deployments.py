"""Audits of a deployment: of one of its windows, or of its endpoint's answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.orm import Session

from paritywatch.errors import NotFoundError
from paritywatch.fairness import AuditInputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.suppression.hiding import hide_small_counts
from paritywatch.monitoring import windows
from paritywatch.monitoring.alerts.alpha_spending import for_own_window
from paritywatch.monitoring.alerts.evidence import Evidence, Tick
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.alerts.past import Past
from paritywatch.monitoring.alerts.state import AlertState
from paritywatch.monitoring.periods import EARLIEST
from paritywatch.monitoring.spec import Probe, ScheduleSpec
from paritywatch.monitoring.spec_changes import last_change, on_changes
from paritywatch.monitoring.versions import paired_inputs, shared_rows
from paritywatch.reporting.format import HIDDEN
from paritywatch.store import Store, deployments, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts, audits, baselines, first_seen, records, schedules
from paritywatch.store.jobs.messages import AuditResult, DeploymentAuditRequest
from paritywatch.store.tables import Deployment, DeploymentAudit, Schedule
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.probing import open_endpoint

# An endpoint's positive class scores 1, whatever rule the deployment has for its model's scores.
_OWN_DECISIONS = {"threshold": 0.5, "top": None, "lower_is_positive": False}


@dataclass(frozen=True)
class Audited:
    """An audit of a deployment whose report is ready."""

    audit: DeploymentAudit
    result: AuditResult
    look: Look

    def evidence(self, store: Store, schedule: ScheduleSpec, state: AlertState) -> Evidence:
        """Gather all that the audit means for its schedule's alerts."""
        audit = self.audit
        with store.db() as session:
            deployment = session.get(Deployment, audit.deployment_id)
            if deployment is None:
                raise NotFoundError(f"Deployment {audit.deployment_id} has been deleted.")
            cutoff = deployments.retention_cutoff(deployment, now(session))
            chosen = baselines.chosen(session, deployment.id)
        changes, end = deployments.changes_of(deployment), audit.window_end
        new_rule, changed_at = (
            last_change(changes, end, ("threshold", "top")),
            last_change(changes, end),
        )
        start = max(filter(None, [EARLIEST, cutoff, state.evidence_from, new_rule]))
        stored = baselines.StoredRecords(store, deployment, audit.only_version)
        spec = deployments.spec_at(deployment, end).for_audit()
        past = Past(stored, spec, schedule, store.settings.limits, start, changed_at)
        retired = [(name, g) for name, groups in deployment.retired_groups.items() for g in groups]
        due_at = audit.due_at or audit.window_end
        tick = Tick(audit.audit_id, due_at, schedule, audit.long_alpha, state, chosen, retired)
        return tick.evidence(self.look, past)


def audit_deployment(attempt: Attempt, request: DeploymentAuditRequest) -> None:
    """Audit a window or a probe, enter it into the history, and update its schedule's alerts."""
    store = attempt.store
    deployment, audit = audits.begin(store, attempt.job.id, request.deployment_id)
    audited = measure(attempt, deployment, audit, request)
    with store.db() as session:
        found = session.get(Schedule, audit.schedule_id) if audit.alpha else None
    evidence = None
    if found:
        # The schedule may have been edited since the tick, but this audit is of one kind.
        spec = schedules.spec_of(found).model_copy(update={"probe": request.probe})
        evidence = audited.evidence(store, spec, alerts.state_of(found))

    def add_to_history(session: Session) -> None:
        schedule = resources.lock(session, Schedule, audit.schedule_id)
        withdrawn = audits.finish(session, attempt.job, audited.result).superseded
        if schedule and evidence and not withdrawn:
            alerts.record_success(session, schedule, evidence)

    attempt.succeed(audited.result, add_to_history)


def measure(
    attempt: Attempt,
    deployment: Deployment,
    audit: DeploymentAudit,
    request: DeploymentAuditRequest,
) -> Audited:
    """Read the rows of an audit, and build its report."""
    if probe := request.probe:
        inputs, versions = _probe(attempt, deployment, audit, probe), None
        coverage = windows.label_coverage(inputs)
    else:
        inputs, versions, coverage = _read_window(
            attempt, deployment, audit, request.baseline_version
        )
    look = Look.of(inputs, audit.window, for_own_window(audit.alpha or 0, audit.revision))
    version = versions[0].model_version if versions and len(versions) == 1 else audit.only_version
    result = AuditResult(report=hide_small_counts(look.report, inputs), model_version=version)
    # Counts by version or by label could be subtracted from the report's.
    hidden = {"rows": HIDDEN} if inputs.spec.suppress_below else {}
    if versions is not None:
        result.model_versions = [each.model_copy(update=hidden) for each in versions]
    if inputs.spec.label is not None and not hidden:
        result.label_coverage = coverage
    return Audited(audit, result, look)


def _read_window(
    attempt: Attempt, deployment: Deployment, audit: DeploymentAudit, baseline_version: str | None
) -> tuple[AuditInputs, list[windows.VersionRows], list[windows.LabelCoverage]]:
    limits, window = attempt.store.settings.limits, audit.window
    # Postgres would end a transaction that idles for as long as millions of rows take to unpack.
    with attempt.store.autocommit_session() as session:
        cutoff = deployments.retention_cutoff(deployment, now(session))
        kept = window.model_copy(update={"start": max(window.start, cutoff or window.start)})
        also = ["id"] if baseline_version else []
        rows = every = records.read_window(
            session, deployment, kept, audit.only_version, limits, also
        )
        if baseline_version:
            others = records.read_window(session, deployment, kept, baseline_version, limits, also)
            names = audit.only_version, baseline_version
            rows, others = shared_rows(rows, others, deployments.spec_of(deployment), names)
        # After the rows, since a batch stored meanwhile can have brought a new group.
        groups, seen = first_seen.known_and_seen(
            session, deployment.id, audit.only_version, window.end
        )
    retired = deployment.retired_groups
    inputs = _with_fixed_references(
        attempt,
        deployment,
        audit,
        lambda spec: windows.window_inputs(rows, spec, groups, limits, retired, seen),
    )
    if baseline_version:
        spec = deployments.spec_at(deployment, window.end).for_audit()
        read_others = partial(windows.window_inputs, others, spec, groups, limits)
        inputs = paired_inputs(inputs, read_others, baseline_version, len(every) - len(rows))
    versions = windows.count_versions(rows)
    findings = (
        *inputs.findings,
        *windows.window_findings(window, cutoff, versions),
        *on_changes(deployments.changes_of(deployment), window),
        *windows.pending_outcomes(inputs.spec, window, audit.due_at),
    )
    coverage = windows.label_coverage(inputs, rows["label"])
    return replace(inputs, findings=findings), versions, coverage


def _probe(
    attempt: Attempt, deployment: Deployment, audit: DeploymentAudit, probe: Probe
) -> AuditInputs:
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

    inputs = _with_fixed_references(attempt, deployment, audit, read_inputs)
    deployed = deployments.spec_of(deployment)
    scored = deployed.score is not None or deployed.task == "regression"
    classes = [] if deployed.classes else endpoint.findings(scores_expected=scored)
    return replace(inputs, findings=(*inputs.findings, *classes))


def _with_fixed_references(
    attempt: Attempt,
    deployment: Deployment,
    audit: DeploymentAudit,
    read_inputs: Callable[[AuditSpec], AuditInputs],
) -> AuditInputs:
    spec = deployments.spec_at(deployment, audit.window_end).for_audit()
    inputs = read_inputs(spec)
    if proposed := windows.references_to_fix(inputs, spec):
        deployment = deployments.fix_references(attempt.store, audit, proposed)
        fixed = deployments.spec_at(deployment, audit.window_end).for_audit()
        # Another audit may have fixed others, and an intersection's follows from its columns'.
        if fixed.reference != inputs.spec.reference or spec.intersections:
            return read_inputs(fixed)
    return inputs
