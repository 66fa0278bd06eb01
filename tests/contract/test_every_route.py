"""Walks over all operations of the OpenAPI document, so that a new route cannot be forgotten."""

import json
import re

import pytest

from paritywatch.api.app import openapi_document
from paritywatch_cli.cohort import ROLES
from tests.project import operations
from tests.stack import Api, problem

DOCUMENT = openapi_document()
ALL = operations(DOCUMENT)
NEED_A_KEY = {name: each for name, each in ALL.items() if each.path not in ("/healthz", "/readyz")}
BY_ID = {name: each for name, each in ALL.items() if "{id}" in each.path}
LISTS = {
    name: each for name, each in ALL.items() if each.method == "GET" and name.startswith("list")
}
CREATING = {name: e for name, e in ALL.items() if "201" in e.description["responses"]}
WINDOW = {"start": "2030-01-01T00:00:00Z", "end": "2030-02-01T00:00:00Z"}


@pytest.fixture(scope="module")
def other_project(populated):
    with populated.stack.client("other") as api:
        yield api


@pytest.mark.parametrize("name", NEED_A_KEY)
def test_without_a_valid_key_nothing_is_answered(populated, name):
    for key in (None, "pw_unknown"):
        with Api(populated.stack.url, key) as api:
            problem(NEED_A_KEY[name].send(api, populated.ids), 401)


def test_a_read_key_can_read_everything_and_change_nothing(populated):
    with populated.stack.client("owner", "read") as api:
        statuses = {
            name: each.send(api, populated.ids).status_code for name, each in NEED_A_KEY.items()
        }
    assert statuses == {
        name: 200 if each.method == "GET" else 403 for name, each in NEED_A_KEY.items()
    }


@pytest.mark.parametrize("name", BY_ID)
def test_another_projects_id_in_a_path_is_not_found(populated, other_project, name):
    assert "There is no" in problem(BY_ID[name].send(other_project, populated.ids), 404)


def test_another_projects_lists_and_metrics_show_nothing(populated, other_project):
    for each in LISTS.values():
        if "{id}" not in each.path:
            assert each.send(populated.api, populated.ids).json()["data"], each.path
            own = each.collection in ("keys", "access")  # any project that asks has some of these
            theirs, ours = (
                {item["id"] for item in each.send(api, populated.ids).json()["data"]}
                for api in (populated.api, other_project)
            )
            assert ours.isdisjoint(theirs) if own else not ours, each.path
    assert populated.ids["deployments"] in populated.api.get("/metrics").text
    assert populated.ids["deployments"] not in other_project.get("/metrics").text


def test_another_projects_id_in_a_body_is_not_found(populated):
    theirs = populated.ids
    with populated.stack.client() as api:
        own = {
            "datasets": api.upload(
                populated.api.get(f"/v1/datasets/{theirs['datasets']}/table").text
            )
        }
        url = f"{populated.receiver.url}/v2/models/m/infer"
        own["endpoints"] = ALL["create_endpoint"].send(api, own, url=url).json()["id"]
        own["deployments"] = ALL["create_deployment"].send(api, own).json()["id"]
        for name, made in (("create_study", "models"), ("create_mitigation", "policies")):
            api.finish(ALL[name].send(api, own))
            own[made] = api.get(f"/v1/{made}").json()["data"][0]["id"]

        dataset = {"dataset_id": theirs["datasets"]}
        probe = {"dataset_id": own["datasets"], "endpoint_id": own["endpoints"]}
        probing = {"window": None, "delay": "PT0S", "probe": probe}
        own["schedules"] = ALL["create_schedule"].send(api, own, **probing).json()["id"]
        bodies = [
            *((name, dataset) for name in ("create_audit", "create_study", "create_mitigation")),
            *(
                (name, dataset | {"records": None})
                for name in ("predict", "apply_policy", "add_predictions", "add_outcomes")
            ),
            (
                "create_audit",
                {
                    "dataset_id": None,
                    "spec": None,
                    "deployment_id": theirs["deployments"],
                    "window": WINDOW,
                },
            ),
            ("update_deployment", {"baseline_audit_id": theirs["audits"]}),
            ("create_diagnosis", dataset),
            ("create_diagnosis", {"spec": ROLES | {"model_id": theirs["models"]}}),
            ("create_diagnosis", {"spec": ROLES | {"endpoint_id": theirs["endpoints"]}}),
            *(
                (name, fields | {"probe": probe | foreign})
                for name, fields in [("create_schedule", probing), ("update_schedule", {})]
                for foreign in (dataset, {"endpoint_id": theirs["endpoints"]})
            ),
        ]
        for name, changes in bodies:
            assert "There is no" in problem(ALL[name].send(api, own, **changes), 404), name

    def id_fields(body):
        return set(re.findall(r'"(\w+_id)": "', json.dumps(body)))

    tried = {(name, field) for name, changes in bodies for field in id_fields(changes)}
    assert tried == {(name, field) for name, each in ALL.items() for field in _body_ids(each)}


def _body_ids(operation):
    """Return the fields of its request that hold a resource's id, however deep."""
    schemas = DOCUMENT["components"]["schemas"]
    pending, seen = (
        re.findall(r"schemas/(\w+)", str(operation.description.get("requestBody"))),
        set(),
    )
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += re.findall(r"schemas/(\w+)", str(schemas[name]))
    return {f for name in seen for f in schemas[name].get("properties", ()) if f.endswith("_id")}


@pytest.mark.parametrize(
    "name", [name for name in CREATING if name != "create_dataset"] + ["test_webhook"]
)
def test_whatever_creates_does_so_once_for_an_idempotency_key(populated, name):
    operation, key = ALL[name], {"Idempotency-Key": name}
    url = (
        {"url": f"{populated.receiver.url}/v2/models/m/infer"}
        if "url" in (operation.example or {})
        else {}
    )
    first, second = (operation.send(populated.api, populated.ids, key, **url) for _ in range(2))
    assert first.is_success, first.text
    assert first.json()["id"] == second.json()["id"]
    assert populated.api.get(first.headers["location"]).json()["id"] == first.json()["id"]


def test_every_example_works(populated):
    for name, each in ALL.items():
        if each.example and name not in CREATING:  # `populate` sent those
            reply = each.send(populated.api, populated.ids)
            assert reply.is_success, (name, reply.text)


def test_logs_are_json_with_ids_and_hold_no_rows_or_secrets(populated):
    records = [{"p": "Bartholomew", "g": "a"}, {"p": "Cunegonde", "g": "b"}]
    body = {"records": records, "spec": {"prediction": "p", "sensitive": ["g"]}}
    reply = populated.api.post("/v1/audits?Bartholomew", json=body)
    assert "Bartholomew" in problem(reply, 422)
    log = populated.stack.log()
    lines = list(map(json.loads, log.splitlines()))
    assert any(line.get("job_id") == populated.ids["audits"] for line in lines)
    assert any("request_id" in line for line in lines)
    for secret in ("Bartholomew", "synthetic-0", populated.api.key, "Bearer KEY", "whsec_"):
        assert secret not in log


def test_whatever_can_be_deleted_is_then_gone(populated):
    deletions = [each for each in ALL.values() if each.method == "DELETE"]
    inner_first = ["models", "policies", "alerts", "schedules", "batches"]
    for each in sorted(deletions, key=lambda each: each.collection not in inner_first):
        assert each.send(populated.api, populated.ids).status_code == 204, each.path
        problem(populated.api.get(each.url(populated.ids)), 404)
