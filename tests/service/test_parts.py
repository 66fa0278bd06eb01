"""Real parts are minutes long, so here they are made small, with the workers in this process."""

from fastapi.testclient import TestClient

from paritywatch.api.app import create_app
from paritywatch.studies.planning import runs
from paritywatch_cli.cohort import ROLES
from paritywatch_migrations import migrate
from paritywatch_workers.handlers import HANDLERS
from paritywatch_workers.worker import working
from tests.stack import Stack

SPEC = ROLES | {
    "features": ["age", "visits"],
    "protocol": {"folds": 2},
    "training": {"epochs": 2, "learning_rate": 0.03},
    "arms": [{"kind": "mixup"}],
    "seeds": [1],
}


def test_a_studys_result_does_not_depend_on_the_number_of_workers(
    tmp_path, postgres, redis, cohort, monkeypatch
):
    parts, train_part = [], HANDLERS["study_part"]
    monkeypatch.setattr(runs, "SHARD_WORK", 4_000_000)
    monkeypatch.setitem(HANDLERS, "study_part", lambda a: (parts.append(a.job.id), train_part(a)))

    def arms(workers):
        with Stack(tmp_path, postgres, redis, training_concurrency=workers) as stack:
            migrate(stack.store.engine)
            headers = {"Authorization": f"Bearer {stack.key()}"}
            api = TestClient(create_app(stack.store), headers=headers)
            body = {
                "dataset_id": api.post("/v1/datasets", content=cohort).json()["id"],
                "spec": SPEC,
            }
            with working(stack.store, ["training"]):
                study = api.post("/v1/studies?wait=60", json=body).json()
                study = api.get(f"/v1/studies/{study['id']}?wait=60").json()
        return [arm | {"model_id": None} for arm in study["report"]["arms"]]

    alone = arms(workers=1)
    assert len(parts) > 1
    assert arms(workers=2) == alone
