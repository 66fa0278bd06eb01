"""A mitigation: its report and its policies are stored together."""

from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions, mitigate, prepare
from paritywatch.store.jobs import leases
from paritywatch.store.tables import FittedPolicy, new_id
from paritywatch_workers.attempts import Attempt


def run_mitigation(attempt: Attempt) -> None:
    job = attempt.job
    spec = AuditSpec.model_validate(job.request["spec"])
    table, sha256 = attempt.table(spec.columns)
    options = MitigationOptions.model_validate(job.request["options"])
    prepared = prepare(table, spec, options, limits=attempt.store.settings.limits)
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
    result = {"report": outcome.report.model_dump(mode="json")}
    leases.succeed(attempt.store, job, result, lambda session: session.add_all(policies))
