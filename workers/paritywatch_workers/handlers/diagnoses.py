"""A diagnosis, with the model that its counterfactual check scores rows with."""

from paritywatch.diagnosis import DiagnosisSpec, Scorer, diagnose, prepare
from paritywatch.store.jobs import artifacts
from paritywatch.store.jobs.messages import ReportResult, SpecRequest
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.probing import EndpointScorer, open_endpoint


def run_diagnosis(attempt: Attempt) -> None:
    """Diagnose the job's dataset, and store the report."""
    store, job = attempt.store, attempt.job
    spec = SpecRequest[DiagnosisSpec].of(job).spec
    table, sha256 = attempt.table(spec.columns)
    scorer: Scorer | None = None
    if spec.model_id is not None:
        scorer = artifacts.open_model(store, job.project_id, spec.model_id)
    elif spec.endpoint_id is not None:
        scorer = open_endpoint(
            store, job.project_id, spec.endpoint_id, should_stop=attempt.should_stop
        )
    inputs = scorer.columns() if scorer else ()
    report = diagnose(
        prepare(table, spec, model_columns=inputs, limits=store.settings.limits),
        scorer=scorer,
        data_sha256=sha256,
        on_progress=attempt.report_progress,
    )
    if isinstance(scorer, EndpointScorer):
        classes = scorer.findings(scores_expected=spec.score is not None or spec.threshold != 0.5)
        report = report.model_copy(update={"findings": [*report.findings, *classes]})
    attempt.succeed(ReportResult(report=report))
