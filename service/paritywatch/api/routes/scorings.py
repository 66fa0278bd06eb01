"""The routes under `/v1/scorings`. A sequence model's predictions need torch, and so a worker."""

from paritywatch.api.envelope import Envelope
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.store import Store, datasets, jobs
from paritywatch.store.jobs.messages import ScoringRequest, ScoringResult
from paritywatch.store.tables import Job
from paritywatch.studies import Model, Predictions, plan_scoring

router = resource_router("scorings")


class Scoring(Envelope):
    """A stored sequence model's run over a dataset."""

    model_id: str
    """The model that scores the rows."""
    dataset_id: str
    """The dataset that is scored."""
    predictions: Predictions | None
    """The predictions, which are null until the job has succeeded."""

    request_type = ScoringRequest
    result_type = ScoringResult


def start_scoring(store: Store, model_id: str, model: Model, dataset_id: str, job: Job) -> None:
    """Fill in a blank job and queue it, unless the model cannot score the dataset."""
    dataset = datasets.find_ready(store, job.project_id, dataset_id)
    table, widths = datasets.load(store, dataset), datasets.stream_widths(dataset)
    plan_scoring(model, table, widths, store.settings.limits)
    job.dataset_id, job.queue = dataset.id, "training"
    job.request = ScoringRequest(model_id=model_id).stored()
    jobs.submit(store, job)


add_job_routes(router, "scoring", Scoring, "Remove it, with its predictions.")
