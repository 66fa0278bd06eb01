"""The jobs of a study, which runs to split itself into shards and again to write its report."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.shard_format import StaleFileError
from paritywatch.store import Store, blob_keys, datasets
from paritywatch.store.jobs import leases
from paritywatch.store.jobs.messages import ReportResult, SpecRequest, UploadRequest
from paritywatch.store.tables import Job, TrainedModel, new_id
from paritywatch.studies import (
    Plan,
    StudyReport,
    StudySpec,
    conclude_study,
    plan_study,
    write_shard,
)
from paritywatch.studies.planning.shards import read_result
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.handlers.training import train_for


class ShardRequest(SpecRequest[StudySpec]):
    """This is a request to train one shard of a study."""

    part: int
    """This is the shard's index."""


def run_study(attempt: Attempt) -> None:
    """Queue the shards that have no usable result or, if there are none, write the report.

    A result from before an upgrade may not fit this release's plan, and is then trained again.
    """
    store, study = attempt.store, attempt.job
    plan, started = _plan(attempt), leases.has_parts(store, study)
    wanted = [i for i in range(plan.shards) if not (started and _is_trained(attempt, plan, i))]
    if wanted:
        leases.split(store, study, [_shard_job(study, plan, index) for index in wanted])
    else:
        _conclude(attempt, plan)


def train_shard(attempt: Attempt) -> None:
    """Train one shard of a study, and store its result for the study to read."""
    store, job = attempt.store, attempt.job
    plan, study_id, index = _plan(attempt), job.parent_id or "", ShardRequest.of(job).part
    checkpoint = blob_keys.scratch(study_id, f"checkpoint-{index}.npz")
    # The release that queued this job may have divided the study into more shards.
    if index < plan.shards:
        with TemporaryDirectory(prefix="paritywatch-") as folder:
            write_shard(plan, index, Path(folder))
            result = train_for(attempt, Path(folder), plan.reads_sequences, checkpoint)
            store.blobs.put(_result_key(study_id, index), result)
    leases.succeed(store, job, None)
    store.blobs.delete_one(checkpoint)


def _shard_job(study: Job, plan: Plan, index: int) -> Job:
    job = Job(id=new_id("study_part"), kind="study_part", queue="training")
    job.dataset_id = study.dataset_id
    job.request = ShardRequest(spec=plan.spec, part=index).stored()
    return job


def _plan(attempt: Attempt) -> Plan:
    """Make the study's plan. Every worker makes the same one, so none is stored."""
    store, dataset = attempt.store, attempt.dataset()
    spec = SpecRequest[StudySpec].of(attempt.job).spec
    table = datasets.load(store, dataset, spec.columns(datasets.header(dataset)))
    return plan_study(table, spec, store.settings.limits, streams=datasets.stream_widths(dataset))


def _is_trained(attempt: Attempt, plan: Plan, index: int) -> bool:
    try:
        with attempt.store.blobs.local(_result_key(attempt.job.id, index)) as path:
            read_result(plan, index, path)
    except (FileNotFoundError, StaleFileError):
        return False
    return True


def _result_key(study_id: str, index: int) -> str:
    return blob_keys.scratch(study_id, f"result-{index}.npz")


def _conclude(attempt: Attempt, plan: Plan) -> None:
    store, study = attempt.store, attempt.job
    ids = {arm: new_id("model") for arm in plan.arm_names}
    with ExitStack() as files:
        keys = (_result_key(study.id, index) for index in range(plan.shards))
        results = [files.enter_context(store.blobs.local(key)) for key in keys]
        sha256 = UploadRequest.of(attempt.dataset()).sha256
        concluded = conclude_study(plan, results, data_sha256=sha256, model_ids=ids)
    datasets.put_table(store, blob_keys.predictions(study), concluded.predictions)
    models = [
        _put_model(store, study, ids[arm], arm, file) for arm, file in concluded.models.items()
    ]
    result = ReportResult[StudyReport](report=concluded.report)
    attempt.succeed(result, lambda session: session.add_all(models))


def _put_model(store: Store, study: Job, model_id: str, arm: str, file: bytes) -> TrainedModel:
    model = TrainedModel(id=model_id, project_id=study.project_id, job_id=study.id, name=arm)
    store.blobs.put(blob_keys.weights(model), file)
    return model
