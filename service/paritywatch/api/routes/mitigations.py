"""The routes under `/v1/mitigations`."""

from functools import partial

from paritywatch.api.access import Caller
from paritywatch.api.briefs import BriefRecommendation
from paritywatch.api.envelope import Envelope
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.rows import check_and_submit
from paritywatch.api.submission import Submission, job_responses
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions, MitigationReport, prepare
from paritywatch.schema import example
from paritywatch.store.jobs.messages import MitigationJobRequest, ReportResult
from paritywatch.store.tables import Job

router = resource_router("mitigations")


class MitigationRequest(MitigationOptions):
    """A model's scores, and what to aim for."""

    model_config = example(
        dataset_id="DATASET_ID",
        spec={"label": "ill", "score": "risk", "sensitive": ["sex"], "subject": "patient"},
        criterion="equal_opportunity",
    )

    dataset_id: str
    """A dataset with scores for rows that the model was not trained on."""
    spec: AuditSpec
    """The roles of the columns, which must include a `score`."""


class Mitigation(Envelope):
    """Decision policies for a model that is not retrained, judged on held-out subjects."""

    dataset_id: str
    """The dataset that holds the scores."""
    report: MitigationReport | None
    """The report, which is null until the job has succeeded, and in any `view` but `full`."""
    brief: BriefRecommendation | None
    """The report's conclusions. It is null unless `view` is `brief`."""

    result_type = ReportResult[MitigationReport]
    brief_type = BriefRecommendation


@router.post("", **job_responses(Mitigation))
async def create_mitigation(
    body: MitigationRequest, caller: Caller, submission: Submission
) -> Mitigation:
    """Compare doing nothing with reject options and per-group thresholds, and recommend one."""

    def start(job: Job) -> None:
        job.dataset_id = body.dataset_id
        options = body.for_effect(body.spec.effect)
        job.request = MitigationJobRequest(spec=body.spec, options=options).stored()
        check = partial(prepare, spec=body.spec, options=options, limits=caller.limits)
        check_and_submit(caller, job, body.spec.columns, check)

    return await submission.run("mitigation", Mitigation, start)


add_job_routes(router, "mitigation", Mitigation, "Remove it, with its report and its policies.")
