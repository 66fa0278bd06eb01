from benchmarks.sequence_runs import DIGITS
from tests.servers import eventually
from tests.stack import Stack, problem

BASELINE = {"seeds": [1], "arms": [{"kind": "baseline"}]}
TINY = BASELINE | DIGITS | {"model": {"width": 8, "heads": 2, "length": 16}}


def test_spoken_digits_are_learned_and_scored_over_http(shared_api, real_data):
    api, dataset_id = shared_api, shared_api.upload(real_data / "spoken-digits.zip")
    dataset = api.get(f"/v1/datasets/{dataset_id}").json()
    assert (dataset["kind"], dataset["rows"]) == ("sequences", 1320)
    assert {stream["name"]: stream["width"] for stream in dataset["streams"]} == {
        "low": 5,
        "high": 8,
    }

    study = api.submit("studies", dataset_id=dataset_id, preset="dvlog", spec=DIGITS | BASELINE)
    [baseline] = study["report"]["arms"]
    assert baseline["mean"]["accuracy"] >= 0.9
    assert study["report"]["provenance"]["spec"]["model"].items() >= DIGITS["model"].items()

    predict = f"/v1/models/{baseline['model_id']}/predictions"
    assert "reads sequences" in problem(api.post(predict, json={"records": [{"low": 1}]}), 422)
    decisions = api.post(predict, json={"dataset_id": dataset_id}).json()["decisions"]
    table = api.get(f"/v1/datasets/{dataset_id}/table").text.splitlines()[1:]
    right = [decision == (",odd," in row) for decision, row in zip(decisions, table, strict=True)]
    assert sum(right) / len(right) >= 0.9
    later = api.post(predict, json={"dataset_id": dataset_id}, params={"wait": 0})
    assert later.status_code == 202
    assert api.finish(later)["predictions"]["decisions"] == decisions


def test_a_killed_workers_study_resumes_to_the_same_result(
    tmp_path, postgres, redis, shared_api, real_data
):
    def submit(api):
        body = {"dataset_id": api.upload(real_data / "spoken-digits.zip"), "preset": "dvlog"}
        return api.post("/v1/studies", json=body | {"spec": TINY | {"training": {"epochs": 8}}})

    with Stack(tmp_path, postgres, redis, lease_seconds=3) as stack, stack.up().client() as api:
        reply = submit(api)
        eventually(lambda: any(blob.name == "checkpoint-0.npz" for blob in stack.blobs()))
        stack.workers[0].kill()
        stack.start("worker")
        resumed = api.finish(reply)["report"]
        assert '"kind": "study_part", "attempt": 2' in stack.log()
    calm = shared_api.finish(submit(shared_api))["report"]
    assert resumed["arms"][0]["audit"] == calm["arms"][0]["audit"]
