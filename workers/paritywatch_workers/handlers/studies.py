"""A study runs twice: to divide itself into parts, and to conclude once they are trained."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.store import Store, blob_keys, datasets
from paritywatch.store.jobs import leases
from paritywatch.store.tables import Job, TrainedModel, new_id
from paritywatch.studies import (
    Plan,
    StudySpec,
    conclude_study,
    plan_study,
    write_shard,
)
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.handlers.training import train_for


def run_study(attempt: Attempt) -> None:
    store, study = attempt.store, attempt.job
    plan = _plan(attempt)
    if leases.has_parts(store, study):
        _conclude(attempt, plan)
    else:
        leases.split(store, study, [_part(study, index) for index in range(plan.shards)])


def train_shard(attempt: Attempt) -> None:
    store, part = attempt.store, attempt.job
    plan, study_id, index = _plan(attempt), part.parent_id or "", part.request["part"]
    checkpoint = blob_keys.scratch(study_id, f"checkpoint-{index}.npz")
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        write_shard(plan, index, Path(folder))
        result = train_for(attempt, Path(folder), plan.reads_sequences, checkpoint)
        store.blobs.put(_result_key(study_id, index), result)
    leases.succeed(store, part, None)
    store.blobs.delete_one(checkpoint)


def _part(study: Job, index: int) -> Job:
    part = Job(id=new_id("study_part"), kind="study_part", queue="training")
    part.dataset_id, part.request = study.dataset_id, study.request | {"part": index}
    return part


def _plan(attempt: Attempt) -> Plan:
    """Every worker makes the same one, so no plan is stored."""
    store, dataset = attempt.store, attempt.dataset()
    spec = StudySpec.model_validate(attempt.job.request["spec"])
    table = datasets.load(store, dataset, spec.columns(datasets.header(dataset)))
    return plan_study(table, spec, store.settings.limits, streams=datasets.stream_widths(dataset))


def _result_key(study_id: str, index: int) -> str:
    return blob_keys.scratch(study_id, f"result-{index}.npz")


def _conclude(attempt: Attempt, plan: Plan) -> None:
    store, study = attempt.store, attempt.job
    ids = {arm: new_id("model") for arm in plan.arm_names}
    with ExitStack() as files:
        keys = (_result_key(study.id, index) for index in range(plan.shards))
        results = [files.enter_context(store.blobs.local(key)) for key in keys]
        sha256 = attempt.dataset().request["sha256"]
        outcome = conclude_study(plan, results, data_sha256=sha256, model_ids=ids)
    datasets.put_table(store, blob_keys.predictions(study), outcome.predictions)
    models = [_put_model(store, study, ids[arm], arm, file) for arm, file in outcome.models.items()]
    result = {"report": outcome.report.model_dump(mode="json")}
    leases.succeed(store, study, result, lambda session: session.add_all(models))


def _put_model(store: Store, study: Job, model_id: str, arm: str, file: bytes) -> TrainedModel:
    model = TrainedModel(id=model_id, project_id=study.project_id, job_id=study.id, name=arm)
    store.blobs.put(blob_keys.weights(model), file)
    return model
