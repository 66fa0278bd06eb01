"""The routes under `/v1/diagnoses`."""

from collections.abc import Sequence
from functools import partial

from paritywatch.api.access import Caller, Principal
from paritywatch.api.briefs import BriefDiagnosis
from paritywatch.api.envelope import Envelope
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.rows import check_and_submit
from paritywatch.api.submission import Submission, job_responses
from paritywatch.diagnosis import DiagnosisReport, DiagnosisSpec, prepare
from paritywatch.errors import InputError
from paritywatch.schema import Input, example
from paritywatch.store.jobs import artifacts
from paritywatch.store.jobs.messages import ReportResult, SpecRequest
from paritywatch.store.tables import Endpoint, Job

router = resource_router("diagnoses")


class DiagnosisRequest(Input):
    """A dataset, and the roles of its columns."""

    model_config = example(
        dataset_id="DATASET_ID",
        spec={
            "label": "ill",
            "sensitive": ["sex"],
            "subject": "patient",
            "features": ["age", "visits"],
            "score": "risk",
        },
    )

    dataset_id: str
    """A table, or an archive of sequences."""
    spec: DiagnosisSpec


class Diagnosis(Envelope):
    """A search of a dataset for the sources of a bias."""

    dataset_id: str
    """The dataset that is diagnosed."""
    report: DiagnosisReport | None
    """The report, which is null until the job has succeeded, and in any `view` but `full`."""
    brief: BriefDiagnosis | None
    """The report's conclusions. It is null unless `view` is `brief`."""

    result_type = ReportResult[DiagnosisReport]
    brief_type = BriefDiagnosis


@router.post("", **job_responses(Diagnosis))
async def create_diagnosis(
    body: DiagnosisRequest, caller: Caller, submission: Submission
) -> Diagnosis:
    """Run every check that the spec has the columns for, before or after training."""

    def start(job: Job) -> None:
        job.dataset_id, job.request = body.dataset_id, SpecRequest(spec=body.spec).stored()
        inputs = _model_columns(caller, body.spec)
        check = partial(prepare, spec=body.spec, model_columns=inputs, limits=caller.limits)
        check_and_submit(caller, job, body.spec.columns, check)

    return await submission.run("diagnosis", Diagnosis, start)


def _model_columns(caller: Principal, spec: DiagnosisSpec) -> Sequence[str]:
    if spec.model_id is not None:
        model = artifacts.open_model(caller.store, caller.project_id, spec.model_id)
        if model.reads_sequences:
            raise InputError(
                "`model_id` names a sequence model, whose inputs are not columns. Leave it out."
            )
        return model.columns()
    if spec.endpoint_id is not None:
        return list(caller.find(Endpoint, spec.endpoint_id).spec["columns"])
    return ()


add_job_routes(router, "diagnosis", Diagnosis, "Remove it, with its report.")
