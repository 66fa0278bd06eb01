import csv
import io
import signal
import subprocess
import sys

import psutil
import pytest
from sqlalchemy import select

from paritywatch.store.tables import Job
from paritywatch.studies import StudyOverrides, StudySpec, load_model, resolve_spec
from paritywatch_cli.cohort import ROLES
from tests.servers import eventually
from tests.stack import Stack, problem

QUICK = ROLES | {
    "features": ["age", "visits"],
    "protocol": {"kind": "subject_k_fold"},
    "training": {"epochs": 3, "learning_rate": 0.03, "batch_size": 128},
}
ENDLESS = QUICK | {"training": {"epochs": 2000}, "seeds": [1], "arms": [{"kind": "baseline"}]}


def trainers(*processes):
    """Return the live children of these processes, which are their training processes."""
    children = [child for each in processes for child in psutil.Process(each.pid).children()]
    return list(filter(is_alive, children))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:  # it ended after it was listed
        return False


def start(api, dataset_id, spec):
    reply = api.post("/v1/studies", json={"dataset_id": dataset_id, "spec": spec})
    assert reply.status_code == 202, reply.text
    return reply.headers["location"]


def test_the_depresjon_preset_runs_on_an_uploaded_archive(embedded_api, real_data):
    """tests/studies/test_real_data.py trains the preset in full, and checks its accuracy."""
    body = {
        "dataset_id": embedded_api.upload(real_data / "depresjon.zip"),
        "preset": "depresjon",
        "spec": {"seeds": [1], "training": {"epochs": 2}},
    }
    report = embedded_api.submit("studies", **body)["report"]
    names = [arm["name"] for arm in report["arms"]]
    assert names == ["baseline", "mixup", "reweighting", "reject_option"]
    assert (report["folds"], report["arms"][0]["audit"]["rows"]["used"]) == (55, 693)


@pytest.mark.parametrize(
    ("preset", "overrides"),
    [
        ("depresjon", {"arms": [{"kind": kind} for kind in ("mixup", "fairness_penalty")]}),
        ("dvlog", {"model": {"width": 64, "length_policy": "masked"}}),
        ("dvlog", {"arms": [{"kind": "resample"}, {"kind": "mixup", "favor": "majority"}]}),
        (None, QUICK | {"model": {"kind": "logistic"}, "grid": {"epochs": [1, 2]}}),
        (None, {"label": "ill", "sensitive": "sex"}),
    ],
)
def test_a_worker_reads_the_same_spec_that_was_checked_at_submit(preset, overrides):
    spec = resolve_spec(preset, StudyOverrides(**overrides))
    assert StudySpec.model_validate(spec.model_dump(mode="json")) == spec


def test_a_studys_models_and_predictions_can_be_used(shared, shared_api, cohort):
    api, dataset_id = shared_api, shared_api.upload(cohort)
    study = api.submit("studies", dataset_id=dataset_id, spec=QUICK)
    path, baseline = f"/v1/studies/{study['id']}", study["report"]["arms"][0]
    held_out = list(csv.DictReader(io.StringIO(api.get(f"{path}/predictions").text)))
    assert len(held_out) == baseline["audit"]["rows"]["used"] == cohort.count("\n") - 1

    model = f"/v1/models/{baseline['model_id']}"
    records = [{"age": 40, "visits": 2}, {"age": 40, "visits": 20}]
    answer = api.post(f"{model}/predictions", json={"records": records}).json()
    assert answer["decisions"] == [False, True]
    downloaded = load_model(api.get(f"{model}/file").content)
    assert downloaded.predict(records).scores == answer["scores"]
    scored = api.post(f"{model}/predictions", json={"dataset_id": dataset_id}).json()
    assert len(scored["scores"]) == len(held_out)
    assert "'visits'" in problem(
        api.post(f"{model}/predictions", json={"records": [{"age": 1}]}), 422
    )

    spec = ROLES | {"features": QUICK["features"], "model_id": baseline["model_id"]}
    checks = api.submit("diagnoses", dataset_id=dataset_id, spec=spec)["report"]["checks"]
    assert {check["code"]: check["status"] for check in checks}["counterfactual"] != "not_checked"

    api.delete(f"/v1/datasets/{dataset_id}")
    assert "no longer stored" in problem(api.get(f"{path}/predictions"), 404)
    assert api.post(f"{model}/predictions", json={"records": records}).json() == answer
    api.delete(path)
    problem(api.get(model), 404)
    assert [blob for blob in shared.blobs() if study["id"] in blob.parts] == []


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "Give a `spec`"),
        ({"preset": "depresjon"}, "There is no column"),
        ({"spec": QUICK | {"features": ["ill"]}}, "is the label"),
        ({"spec": QUICK | {"training": {"epoch": 3}}}, "spec.training.epoch"),
    ],
)
def test_a_study_that_cannot_run_is_refused_at_submit(embedded_api, cohort, body, words):
    reply = embedded_api.post(
        "/v1/studies", json={"dataset_id": embedded_api.upload(cohort), **body}
    )
    assert words in problem(reply, 422)
    assert embedded_api.get("/v1/studies").json()["data"] == []


@pytest.mark.slow
def test_a_study_shows_progress_does_not_block_audits_and_can_be_cancelled(stack, api, cohort):
    dataset_id = api.upload(cohort)
    path = start(api, dataset_id, ENDLESS)
    eventually(lambda: api.get(path).json()["progress"] > 0)
    api.submit("audits", dataset_id=dataset_id, spec=ROLES | {"score": "risk"})
    assert "it is running" in problem(api.get(f"{path}/predictions"), 409)
    assert trainers(*stack.processes)
    assert api.post(f"{path}/cancel").json()["status"] == "cancelled"
    eventually(lambda: not trainers(*stack.processes))


def test_a_worker_that_is_stopped_requeues_its_training(tmp_path, postgres, redis, cohort):
    with Stack(tmp_path, postgres, redis) as stack, stack.up().client() as api:
        [worker] = stack.workers
        start(api, api.upload(cohort), ENDLESS)
        [trainer] = eventually(lambda: trainers(worker))
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(30) == 0
        assert not trainer.is_running()
        with stack.store.db() as session:
            part = session.scalars(select(Job).where(Job.kind == "study_part")).one()
        assert (part.state, part.crashes) == ("queued", 0)


@pytest.mark.slow
def test_training_past_its_time_limit_fails_with_advice(tmp_path, cohort):
    with Stack(tmp_path, training_seconds=1) as stack, stack.up().client() as api:
        study = api.wait(start(api, api.upload(cohort), ENDLESS))
    assert study["status"] == "failed"
    assert "Ask for fewer epochs" in study["error"]["detail"]


def test_the_api_and_the_workers_never_load_torch():
    code = "import sys, paritywatch_cli.serving; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_study_whose_training_keeps_being_killed_fails_with_a_reason(shared, shared_api, cohort):
    path = start(shared_api, shared_api.upload(cohort), ENDLESS)
    for _ in range(3):
        [trainer] = eventually(lambda: trainers(*shared.workers))
        trainer.kill()
        eventually(lambda dead=trainer: not dead.is_running())
    assert "in each of 3 attempts" in shared_api.wait(path)["error"]["detail"]
