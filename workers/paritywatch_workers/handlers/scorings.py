"""A stored sequence model's predictions for a dataset."""

from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.store import datasets
from paritywatch.store.jobs import artifacts
from paritywatch.store.jobs.messages import ScoringRequest, ScoringResult
from paritywatch.studies import plan_scoring
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.handlers.training import train_for


def run_scoring(attempt: Attempt) -> None:
    """Score the job's dataset in a child process, and store the predictions."""
    store, job, dataset = attempt.store, attempt.job, attempt.dataset()
    model = artifacts.open_model(store, job.project_id, ScoringRequest.of(job).model_id)
    table, widths = datasets.load(store, dataset), datasets.stream_widths(dataset)
    scoring = plan_scoring(model, table, widths, store.settings.limits)
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        scoring.write(Path(folder))
        predictions = scoring.read(train_for(attempt, Path(folder), reads_sequences=True))
    attempt.succeed(ScoringResult(predictions=predictions))
