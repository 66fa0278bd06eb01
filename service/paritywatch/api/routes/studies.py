"""The routes under `/v1/studies`."""

from functools import partial

from fastapi import Response

from paritywatch.api.access import Caller
from paritywatch.api.briefs import BriefRecommendation
from paritywatch.api.downloads import CSV, csv_download
from paritywatch.api.envelope import Envelope, find_succeeded
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.rows import check_and_submit
from paritywatch.api.submission import Submission, job_responses
from paritywatch.schema import Input, example
from paritywatch.store import blob_keys, datasets
from paritywatch.store.jobs.messages import ReportResult, SpecRequest
from paritywatch.store.tables import Job
from paritywatch.studies import Preset, StudyOverrides, StudyReport, plan_study, resolve_spec

router = resource_router("studies")


class StudyRequest(Input):
    """A dataset to train on, with a preset, a spec or both."""

    model_config = example(
        dataset_id="DATASET_ID",
        spec={
            "label": "ill",
            "sensitive": ["sex"],
            "subject": "patient",
            "features": ["age", "visits"],
            "training": {"epochs": 20, "learning_rate": 0.01},
        },
    )

    dataset_id: str
    """A table or, for a sequence model, an archive of sequences."""
    preset: Preset | None = None
    """One of the paper's experiments."""
    spec: StudyOverrides | None = None
    """Settings that override the preset field by field. A list replaces the preset's list."""


class Study(Envelope):
    """One model trained in several arms, each judged on subjects that it never saw."""

    dataset_id: str
    """The dataset that the study trains on."""
    report: StudyReport | None
    """The report, which is null until the job has succeeded, and in any `view` but `full`."""
    brief: BriefRecommendation | None
    """The report's conclusions. It is null unless `view` is `brief`."""

    result_type = ReportResult[StudyReport]
    brief_type = BriefRecommendation


@router.post("", **job_responses(Study))
async def create_study(body: StudyRequest, caller: Caller, submission: Submission) -> Study:
    """Train a baseline and its mitigations, and say which to use."""

    def start(job: Job) -> None:
        spec = resolve_spec(body.preset, body.spec)
        dataset = datasets.find_ready(caller.store, caller.project_id, body.dataset_id)
        job.dataset_id, job.queue = dataset.id, "training"
        job.request = SpecRequest(spec=spec).stored()
        widths = datasets.stream_widths(dataset)
        check = partial(plan_study, spec=spec, limits=caller.limits, streams=widths)
        check_and_submit(caller, job, spec.columns(datasets.header(dataset)), check)

    return await submission.run("study", Study, start)


@router.get("/{id}/predictions", **CSV)
def get_study_predictions(id: str, caller: Caller) -> Response:
    """Download the held-out rows with each arm's score and decision, in CSV."""
    study = find_succeeded(caller, id, "study")
    csv = datasets.table_as_csv(caller.store, blob_keys.predictions(study))
    return csv_download(csv, f"{study.id}.csv")


add_job_routes(router, "study", Study, "Remove it, with its report, predictions and models.")
