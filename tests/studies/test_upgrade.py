"""A study whose shards were queued and trained by an earlier release."""

import io

import numpy as np
import pytest
from fastapi.testclient import TestClient

from paritywatch.api.app import create_app
from paritywatch.store.jobs import leases
from paritywatch_migrations import migrate
from paritywatch_workers.handlers import HANDLERS, studies
from paritywatch_workers.worker import working
from tests.stack import Stack
from tests.studies.cohorts import BASELINE, PEOPLE, SPEC, plan, study


def queue_two_shards(attempt):
    """This release makes one."""
    jobs = [studies._shard_job(attempt.job, studies._plan(attempt), index) for index in (0, 1)]
    leases.split(attempt.store, attempt.job, jobs)


def store_a_result_of_0_1_0(attempt):
    file = io.BytesIO()
    np.savez(file, fingerprint="abc/0", device="cpu", logits=np.zeros(720), diverged=[False] * 8)
    attempt.store.blobs.put(studies._result_key(attempt.job.parent_id, 0), file.getvalue())
    leases.succeed(attempt.store, attempt.job, None)


def test_stale_shards_are_trained_again_and_the_report_is_the_same(
    tmp_path, postgres, redis, monkeypatch
):
    started, trained = [], []

    def run_study(attempt):
        started.append(attempt.job.id)
        (queue_two_shards if len(started) == 1 else studies.run_study)(attempt)

    def train_shard(attempt):
        index = attempt.job.request["part"]
        is_old = index == 0 and 0 not in trained
        trained.append(index)
        (store_a_result_of_0_1_0 if is_old else studies.train_shard)(attempt)

    monkeypatch.setitem(HANDLERS, "study", run_study)
    monkeypatch.setitem(HANDLERS, "study_part", train_shard)
    with Stack(tmp_path, postgres, redis) as stack:
        migrate(stack.store.engine)
        headers = {"Authorization": f"Bearer {stack.key()}"}
        api = TestClient(create_app(stack.store), headers=headers)
        dataset = api.post("/v1/datasets", content=PEOPLE.write_csv()).json()
        body = {"dataset_id": dataset["id"], "spec": SPEC | {"arms": BASELINE}}
        with working(stack.store, ["training"]):
            job = api.post("/v1/studies?wait=60", json=body).json()
            job = api.get(f"/v1/studies/{job['id']}?wait=60").json()

    assert (job["status"], sorted(trained)) == ("succeeded", [0, 0, 1])
    expected = study(arms=BASELINE).report.arms[0].mean.model_dump()
    assert job["report"]["arms"][0]["mean"] == pytest.approx(expected)


def test_the_fingerprint_ignores_the_order_of_the_specs_keys():
    table, reference = PEOPLE.with_columns(ward=PEOPLE["person"] % 2), {"sex": "m", "ward": 0}
    first, second = (
        plan(table, sensitive=["sex", "ward"], reference=dict(order(reference.items())))
        for order in (list, reversed)
    )
    assert first.spec.model_dump_json() != second.spec.model_dump_json()
    assert first.fingerprint == second.fingerprint
