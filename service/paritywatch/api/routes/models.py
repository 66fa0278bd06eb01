"""The routes under `/v1/models`."""

from functools import partial

from fastapi import HTTPException, Response
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller
from paritywatch.api.downloads import BYTES, bytes_download
from paritywatch.api.envelope import Wait, wait_for
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.resource import Resource
from paritywatch.api.routes.scorings import Scoring, start_scoring
from paritywatch.api.rows import Rows
from paritywatch.api.submission import Creation
from paritywatch.errors import ConflictError
from paritywatch.schema import example
from paritywatch.store.jobs import artifacts
from paritywatch.store.tables import UNFINISHED, Job, TrainedModel
from paritywatch.studies import Predictions

router = resource_router("models")


class StoredModel(Resource):
    """One arm of a study, refitted on all its training rows."""

    study_id: str
    """The study that trained it."""
    arm: str
    """The arm's name."""


def _show(row: TrainedModel) -> StoredModel:
    return StoredModel.of(row, study_id=row.job_id, arm=row.name)


class PredictionRequest(Rows):
    """Rows with the model's features. A sequence model takes a `dataset_id`."""

    model_config = example(records=[{"age": 54, "visits": 3, "sex": "female"}])


@router.get("")
def list_models(listing: Listing, study_id: IdFilter = None) -> Page[StoredModel]:
    """List the project's models, newest first."""
    return listing.page(TrainedModel, _show, job_id=study_id)


@router.get("/{id}")
def get_model(id: str, caller: Caller) -> StoredModel:
    """Get the study and the arm that a model comes from."""
    return _show(caller.find(TrainedModel, id))


@router.get("/{id}/file", **BYTES)
def get_model_file(id: str, caller: Caller) -> Response:
    """Download the weights as safetensors, with the preprocessing and decision rule as metadata."""
    content = artifacts.model_file(caller.store, caller.project_id, id)
    return bytes_download(content, f"{id}.safetensors")


@router.post(
    "/{id}/predictions",
    response_model=Predictions,
    responses={202: {"model": Scoring, "description": "A worker is still scoring sequences."}},
)
async def predict(
    id: str, body: PredictionRequest, caller: Caller, creation: Creation, wait: Wait = 60
) -> Predictions | Response:
    """Score and decide each row.

    Sequences need a worker. If it takes longer than `wait`, the reply is a scoring job to poll.
    """
    model = await run_in_threadpool(artifacts.open_model, caller.store, caller.project_id, id)
    if not model.reads_sequences or body.dataset_id is None:
        return await run_in_threadpool(lambda: model.predict(body.table(caller, model.columns())))

    start = partial(start_scoring, caller.store, id, model, body.dataset_id)
    job = await wait_for(caller, await creation.create(Job, start, "scoring"), wait)
    scoring = Scoring.of(job)
    if job.state in UNFINISHED:
        headers = creation.response.headers
        return Response(scoring.model_dump_json(), 202, headers, "application/json")
    if scoring.error:
        raise HTTPException(scoring.error.status, scoring.error.detail)
    if scoring.predictions is None:
        raise ConflictError(f"{job.id} was cancelled.")
    return scoring.predictions


@router.delete("/{id}", status_code=204)
def delete_model(id: str, caller: Caller) -> None:
    """Remove its weights. Its study's report stays as it is."""
    artifacts.remove_model(caller.store, caller.find(TrainedModel, id))
