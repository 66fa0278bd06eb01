from concurrent.futures import ThreadPoolExecutor

import pytest

from paritywatch.errors import ConflictError
from paritywatch.store.idempotency import create_once
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch.store.tables import Job
from tests.stack import problem

ROWS = "p,g\n1,a\n0,b\n"
KEY = {"Idempotency-Key": "once"}


def upload(api, content=ROWS):
    return api.post("/v1/datasets", content=content, headers=KEY)


def test_a_repeat_replays_the_result(api):
    first, second = upload(api), upload(api)
    assert (second.status_code, second.json()) == (first.status_code, first.json())
    assert second.headers["location"] == first.headers["location"]
    assert len(api.get("/v1/datasets").json()["data"]) == 1


def test_another_payload_is_refused(api):
    upload(api)
    assert "another request" in problem(upload(api, ROWS + "1,b\n"), 422)


def test_a_refused_request_leaves_its_key_free(api):
    problem(upload(api, ROWS + "1,b,c\n"), 422)
    assert upload(api).status_code == 201


def test_a_key_belongs_to_its_project(stack, api):
    with stack.client() as other:
        assert upload(other).json()["id"] != upload(api).json()["id"]


def test_racing_repeats_make_one_resource(api):
    with ThreadPoolExecutor(8) as pool:
        statuses = {reply.status_code for reply in pool.map(upload, [api] * 8)}
    assert {201} <= statuses <= {201, 409}
    assert len(api.get("/v1/datasets").json()["data"]) == 1


def test_a_repeat_of_a_request_in_progress_is_a_conflict(store):
    def create(make):
        same = {"noun": "audit", "key": "once", "fingerprint": "same"}
        return create_once(store, Job, make, project_id=DEFAULT_PROJECT_ID, **same)

    with pytest.raises(ConflictError, match="still in progress"):
        create(lambda _: create(pytest.fail))
