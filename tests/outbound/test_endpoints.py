"""Registering endpoints through the API."""

import pytest

from paritywatch.api.app import openapi_document
from paritywatch.errors import NotFoundError
from paritywatch.store.tables import Endpoint
from paritywatch.table import Table
from paritywatch_workers.probing import open_endpoint
from tests.outbound.receiver import reply
from tests.stack import problem

SCHEMAS = openapi_document()["components"]["schemas"]


@pytest.fixture
def body(receiver):
    return {"url": receiver.url, "protocol": "mlflow", "columns": ["age", "sex"]}


def test_credentials_are_sent_to_the_model_and_never_shown(calling, caller, receiver, body):
    receiver.answers = [reply(200, {"predictions": [0.25]})]
    made = caller.post("/v1/endpoints", json=body | {"credentials": {"X-Key": " hunter1\n"}})
    location, id = made.headers["location"], made.json()["id"]
    with calling.store.db() as session:
        project_id = session.get(Endpoint, id).project_id

    shown = [made, caller.get(location), caller.get("/v1/endpoints")]
    for change in ({"batch_size": 7}, {"credentials": {"X-Key": "hunter2"}}, {"credentials": {}}):
        shown.append(caller.patch(location, json=change))
        scorer = open_endpoint(calling.store, project_id, id)
        assert scorer.predict(Table.of({"age": [54], "sex": [1]})).tolist() == [0.25]
        assert "hunter" not in repr(scorer)

    assert [call.headers["x-key"] for call in receiver.calls] == ["hunter1", "hunter2", None]
    assert made.json()["credential_headers"] == ["X-Key"]
    changes = {"batch_size": 7, "credential_headers": [], "credentials_encrypted": None}
    assert shown[-1].json() == made.json() | changes
    assert "hunter" not in "".join(response.text for response in shown) + calling.log()


def test_stored_credentials_cannot_be_pointed_at_another_url(caller, receiver, body):
    location = caller.post("/v1/endpoints", json=body).headers["location"]
    assert "url: There is no such field" in problem(
        caller.patch(location, json={"url": receiver.url}), 422
    )


def test_a_repeated_request_makes_one_endpoint(caller, body):
    for _ in range(2):
        caller.post("/v1/endpoints", json=body, headers={"Idempotency-Key": "one"})
    assert len(caller.get("/v1/endpoints").json()["data"]) == 1


def test_another_projects_endpoint_and_a_deleted_one_are_not_found(calling, caller, body):
    made = caller.post("/v1/endpoints", json=body)
    location = made.headers["location"]
    with calling.client() as stranger:
        for method in ("GET", "PATCH", "DELETE"):
            problem(stranger.request(method, location, json={}), 404)
    with pytest.raises(NotFoundError):
        open_endpoint(calling.store, "project_default", made.json()["id"])
    assert caller.delete(location).status_code == 204
    problem(caller.get(location), 404)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"url": "https://a.test/invocations"}, "PARITYWATCH_OUTBOUND_ALLOW"),
        ({"columns": []}, "columns: List should have at least 1 item"),
        ({"columns": ["age", "Age "]}, "lists a column twice"),
        ({"columns": ["a\0"]}, "columns[0]: It holds a control character"),
        ({"types": {"se\0x": "text"}}, "which is not in `columns`"),
        ({"input_name": "x"}, "only for the protocol `open_inference`"),
        (
            {"protocol": "open_inference", "input_name": "x", "types": {"sex": "text"}},
            "tensor holds one type",
        ),
        ({"output_classes": [1, "1.0"]}, "two different classes"),
        ({"output_column": -1}, "output_column"),
        ({"credentials": {"Bearer hunter2": "x"}}, "the name of a header"),
        ({"credentials": {"X-Key": "hunter2\r\nHost: a"}}, "one line"),
        ({"credentials": {"X-Key": "hunter2", "x-key": "b"}}, "named twice"),
        ({"credentials": {"Host": "hunter2"}}, "sets the header host itself"),
    ],
)
def test_a_bad_endpoint_is_refused_without_echoing_a_secret(caller, body, fields, words):
    detail = problem(caller.post("/v1/endpoints", json=body | fields), 422)
    assert words in detail
    assert "hunter2" not in detail


def test_the_documented_examples_work_with_an_allowed_host(caller, receiver):
    def send(method, path, schema, **fields):
        [example] = SCHEMAS[schema]["examples"]
        return caller.request(method, path, json=example | fields).raise_for_status()

    endpoint = send("POST", "/v1/endpoints", "EndpointRequest", url=receiver.url)
    webhook = send("POST", "/v1/webhooks", "WebhookRequest", url=receiver.url).headers["location"]
    assert send("PATCH", endpoint.headers["location"], "EndpointChange").json()["batch_size"] == 100
    assert send("PATCH", webhook, "WebhookChange").json()["enabled"] is False
    assert send("POST", f"{webhook}/secret", "SecretRotation").json()["secret"].startswith("whsec_")
