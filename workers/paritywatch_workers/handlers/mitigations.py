"""A mitigation: its report and its policies are stored together."""

from paritywatch.mitigation import mitigate, prepare
from paritywatch.store.jobs.messages import MitigationJobRequest, ReportResult
from paritywatch.store.tables import FittedPolicy, new_id
from paritywatch_workers.attempts import Attempt


def run_mitigation(attempt: Attempt) -> None:
    """Fit and compare decision policies, and store them with the report."""
    job, request = attempt.job, MitigationJobRequest.of(attempt.job)
    table, sha256 = attempt.table(request.spec.columns)
    prepared = prepare(table, request.spec, request.options, limits=attempt.store.settings.limits)
    del table  # Its text can outweigh all that follows.
    attempt.report_progress(0.1)
    outcome = mitigate(prepared, data_sha256=sha256, policy_id=lambda _: new_id("policy"))
    policies = [
        FittedPolicy(
            id=policy_id,
            project_id=job.project_id,
            job_id=job.id,
            name=policy.kind,
            document=policy.model_dump(mode="json"),
        )
        for policy_id, policy in outcome.policies.items()
    ]
    attempt.succeed(ReportResult(report=outcome.report), lambda session: session.add_all(policies))
