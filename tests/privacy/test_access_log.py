from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update
from sqlalchemy.exc import OperationalError

from paritywatch.store import access_log
from paritywatch.store.tables import Access, ApiKey
from tests.deployments.bench import only, record
from tests.stack import problem


def entries(bench, *fields, **query):
    page = bench.get("/v1/access-log", **query)["data"]
    return [tuple(entry[field] for field in fields) for entry in reversed(page)]


def with_key(key):
    return {"Authorization": f"Bearer {key}"}


def test_the_log_says_which_key_did_what(bench):
    reader = with_key(bench.stack.key(bench.get("/v1/project")["name"], "read"))
    reader_id, writer_id = (key["id"] for key in bench.get("/v1/keys")["data"])
    dataset = bench.upload("p,g\n1,a\n0,b\n")
    path = f"/v1/datasets/{dataset}"
    audit = bench.post("/v1/audits", dataset_id=dataset, spec={"prediction": "p", "sensitive": "g"})
    bench.api.get(path, headers=reader)
    export = bench.api.get(f"{path}/table", headers=reader)
    bench.api.delete(path, headers=reader)
    bench.api.patch(path, json={"retention": "soon"})
    bench.api.delete(path)
    assert entries(bench, "key_id", "action", "resource_id", "status", resource_id=dataset) == [
        (writer_id, "create", dataset, 201),
        (writer_id, "create", audit["id"], 202),
        (reader_id, "read", dataset, 200),
        (reader_id, "export", dataset, 200),
        (reader_id, "delete", dataset, 403),
        (writer_id, "change", dataset, 422),
        (writer_id, "delete", dataset, 204),
    ]
    [(request_id, time)] = entries(bench, "request_id", "created_at", action="export")
    assert request_id == export.headers["x-request-id"]
    assert entries(bench, "action", key_id=reader_id, since=time) == [("export",), ("delete",)]
    assert entries(bench, "action", key_id=reader_id, until=time) == [("read",), ("export",)]


@only("sqlite")
def test_an_erasure_is_logged_with_its_count(bench):
    deployment = bench.deploy({"subject": "who"})
    bench.send(deployment, [record(n, who="Ann") for n in range(3)])
    bench.post(f"{deployment}/erasures", subject="Ann")
    logged = entries(bench, "resource_id", "records", action="erase")
    assert logged == [(deployment.rpartition("/")[2], 3)]


@only("sqlite")
def test_what_cannot_be_logged_is_neither_shown_nor_done(bench, monkeypatch):
    path = "/v1/datasets/" + bench.upload("p,g\n1,a\n")

    def fail(*_, **__):
        raise OperationalError("", {}, OSError())

    with monkeypatch.context() as patch:
        patch.setattr(access_log, "add", fail)
        problem(bench.api.get(f"{path}/table"), 503)
        problem(bench.api.delete(path), 503)
    assert bench.get(path)


def test_old_entries_are_removed(bench):
    bench.get("/v1/datasets")
    bench.get("/v1/audits")
    with bench.store.db.begin() as session:
        for operation, days in (("list_datasets", 2193), ("list_audits", 2191)):
            aged = update(Access).filter_by(operation=operation)
            session.execute(aged.values(created_at=datetime.now(UTC) - timedelta(days)))
    access_log.remove_old(bench.store)
    assert entries(bench, "operation") == [("list_audits",)]


def test_a_key_shows_its_last_use_and_is_refused_once_expired(bench):
    create = ("keys", "create", "--project", bench.get("/v1/project")["name"])
    key = with_key(bench.stack.run_in_process(*create, "--expires", "P90D").stdout.strip())
    unused = bench.get("/v1/keys")["data"][0]
    lifetime = datetime.fromisoformat(unused["expires_at"]) - datetime.now(UTC)
    assert (lifetime.days, unused["last_used_at"]) == (89, None)
    used = bench.api.get("/v1/keys", headers=key).json()["data"][0]
    assert used["last_used_at"] > used["created_at"]

    with bench.store.db.begin() as session:
        session.get_one(ApiKey, used["id"]).expires_at = datetime.now(UTC)
    assert "is expired" in problem(bench.api.get("/v1/datasets", headers=key), 401)
    assert entries(bench, "status", key_id=used["id"]) == [(200,), (401,)]
    assert "expired" in bench.stack.run_in_process("keys", "list").stdout


@only("sqlite")
@pytest.mark.parametrize(("expires", "words"), [("90", "like P90D"), ("2020-01-01", "future")])
def test_an_expiry_that_cannot_be_meant_is_refused(bench, expires, words):
    refusal = bench.stack.run_in_process("keys", "create", "--project", "p", "--expires", expires)
    assert (refusal.returncode, words in refusal.stderr) == (2, True)
