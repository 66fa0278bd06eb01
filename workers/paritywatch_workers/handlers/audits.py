"""Audits: of a dataset, of a deployment's window, or of an endpoint's answers."""

from paritywatch.fairness import build_report, read_inputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.store.jobs.messages import AuditResult, DeploymentAuditRequest, SpecRequest
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.handlers.deployments import audit_deployment


def run_audit(attempt: Attempt) -> None:
    """Audit the job's deployment if it names one, and otherwise its dataset."""
    if request := DeploymentAuditRequest.if_any(attempt.job):
        audit_deployment(attempt, request)
    else:
        _audit_dataset(attempt, SpecRequest[AuditSpec].of(attempt.job).spec)


def _audit_dataset(attempt: Attempt, spec: AuditSpec) -> None:
    table, sha256 = attempt.table(spec.columns)
    inputs = read_inputs(table, spec, limits=attempt.store.settings.limits)
    del table  # its text is most of the memory
    report = build_report(inputs, data_sha256=sha256)
    attempt.succeed(AuditResult(report=report))
