"""A small detector is enough here. tests/sequences/test_studies.py checks a full one's accuracy."""

import csv
import io

import pytest

from benchmarks.sequence_runs import DIGITS
from tests.servers import eventually
from tests.stack import Stack, problem

SPEC = DIGITS | {
    "model": {"width": 8, "heads": 2, "length": 16},
    "training": {"epochs": 8},
    "seeds": [1],
    "arms": [{"kind": "baseline"}],
}


def start_study(api, dataset_id):
    return api.post("/v1/studies", json={"dataset_id": dataset_id, "preset": "dvlog", "spec": SPEC})


def read_csv(reply):
    return list(csv.DictReader(io.StringIO(reply.text)))


@pytest.fixture(scope="module")
def api(shared):
    with shared.client() as client:
        yield client


@pytest.fixture(scope="module")
def dataset_id(api, real_data):
    return api.upload(real_data / "spoken-digits.zip")


@pytest.fixture(scope="module")
def study(api, dataset_id):
    return api.finish(start_study(api, dataset_id))


def test_an_archive_of_sequences_is_described(api, dataset_id):
    dataset = api.get(f"/v1/datasets/{dataset_id}").json()
    assert (dataset["kind"], dataset["rows"]) == ("sequences", 1320)
    widths = {stream["name"]: stream["width"] for stream in dataset["streams"]}
    assert widths == {"low": 5, "high": 8}


def test_a_served_detector_repeats_the_studys_held_out_scores(api, dataset_id, study):
    [baseline] = study["report"]["arms"]
    assert study["report"]["provenance"]["spec"]["model"].items() >= SPEC["model"].items()
    predict = f"/v1/models/{baseline['model_id']}/predictions"
    assert "reads sequences" in problem(api.post(predict, json={"records": [{"low": 1}]}), 422)

    served = api.post(predict, json={"dataset_id": dataset_id}, params={"wait": 60}).json()
    rows = read_csv(api.get(f"/v1/datasets/{dataset_id}/table"))
    scores = [s for s, row in zip(served["scores"], rows, strict=True) if row["fold"] == "test"]
    held_out = read_csv(api.get(f"/v1/studies/{study['id']}/predictions"))
    assert len(set(scores)) > 100
    assert scores == pytest.approx([float(row["baseline_score"]) for row in held_out], abs=1e-5)

    later = api.post(predict, json={"dataset_id": dataset_id}, params={"wait": 0})
    assert later.status_code == 202
    assert api.finish(later)["predictions"]["decisions"] == served["decisions"]


def test_a_killed_workers_study_resumes_to_the_same_result(
    tmp_path, postgres, redis, study, real_data
):
    with Stack(tmp_path, postgres, redis, lease_seconds=3) as stack, stack.up().client() as api:
        reply = start_study(api, api.upload(real_data / "spoken-digits.zip"))
        eventually(lambda: any(blob.name == "checkpoint-0.npz" for blob in stack.blobs()))
        stack.workers[0].kill()
        stack.start("worker")
        resumed = api.finish(reply)["report"]
        assert '"kind": "study_part", "attempt": 2' in stack.log()
    assert resumed["arms"][0]["audit"] == study["report"]["arms"][0]["audit"]
