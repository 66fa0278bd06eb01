"""Webhooks as a user meets them: through the API, with a worker in another process."""

import hmac
import json
import time
from base64 import b64decode, b64encode

import pytest

from tests.outbound.receiver import Receiver, reply
from tests.servers import eventually
from tests.stack import Stack, problem

SPEC = {"label": "y", "prediction": "p", "sensitive": ["g"]}
ROWS = "y,p,g\n1,1,Aleut\n0,0,Aleut\n1,0,Basque\n0,1,Basque\n"
OWN_SECRET = "whsec_" + b64encode(bytes(range(24))).decode()


def register(caller, receiver, **fields):
    made = caller.post("/v1/webhooks", json={"url": receiver.url, **fields})
    assert made.status_code == 201, made.text
    return made.headers["location"], made.json()


def signature(call, secret):
    """By the standard's formula, without the library that the service signs with."""
    signed = f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}.".encode()
    digest = hmac.digest(b64decode(secret.removeprefix("whsec_")), signed + call.body, "sha256")
    return f"v1,{b64encode(digest).decode()}"


def ended(caller, location):
    return eventually(lambda: (d := caller.get(location).json())["status"] != "pending" and d)


def send_test(caller, webhook):
    return ended(caller, caller.post(f"{webhook}/test").headers["location"])


def test_finished_jobs_arrive_signed_once_and_without_rows(caller, receiver):
    _, webhook = register(caller, receiver)
    dataset_id = caller.upload(ROWS)
    audit_id = caller.submit("audits", dataset_id=dataset_id, spec=SPEC)["id"]
    log = caller.get("/v1/deliveries", params={"webhook_id": webhook["id"]}).json()["data"]
    log = [ended(caller, f"/v1/deliveries/{delivery['id']}") for delivery in reversed(log)]

    assert [call.json()["data"] for call in receiver.calls] == [
        {"id": dataset_id, "kind": "dataset", "status": "succeeded", "dataset_id": None},
        {"id": audit_id, "kind": "audit", "status": "succeeded", "dataset_id": dataset_id},
    ]
    for call, delivery in zip(receiver.calls, log, strict=True):
        assert call.headers["webhook-signature"] == signature(call, webhook["secret"])
        assert int(call.headers["webhook-timestamp"]) == pytest.approx(time.time(), abs=300)
        assert call.headers["webhook-id"] == delivery["event_id"]
        assert call.headers["content-type"] == "application/json"
        assert list(call.json()) == ["type", "timestamp", "data"]
        assert (call.json()["type"], call.body.decode()) == ("job.succeeded", delivery["body"])


def test_the_log_shows_each_attempt_and_a_failed_delivery_can_be_retried(calling, caller, receiver):
    receiver.answers = [reply(500, b"Jane Doe"), b"Jane Doe\r\n\r\n", reply(404), reply(200)]
    webhook, _ = register(caller, receiver)
    failed = send_test(caller, webhook)
    assert [attempt["status_code"] for attempt in failed["attempts"]] == [500, None, 404]
    assert caller.get("/v1/deliveries?status=failed").json()["data"] == [failed]
    assert caller.get("/v1/deliveries?status=pending").json()["data"] == []

    location = f"/v1/deliveries/{failed['id']}"
    assert caller.post(f"{location}/retry").status_code == 202
    retried = ended(caller, location)
    assert (retried["status"], retried["attempts"][3]["error"]) == ("succeeded", None)
    assert "Jane" not in json.dumps(retried) + calling.log()


def test_a_receiver_that_never_answers_holds_up_no_other(caller, receiver):
    with Receiver() as stuck:
        stuck.answers = [stuck.hang]
        slow, _ = register(caller, stuck)
        waiting = [caller.post(f"{slow}/test").headers["location"] for _ in range(6)]
        eventually(lambda: stuck.calls)
        assert send_test(caller, register(caller, receiver)[0])["status"] == "succeeded"
        assert (len(stuck.calls), caller.get(waiting[0]).json()["attempts"]) == (1, [])
        caller.delete(slow)


def test_an_event_outlives_an_embedded_service_killed_while_sending_it(tmp_path, receiver):
    receiver.answers = [receiver.hang, reply(200)]
    settings = {"outbound_allow": "127.0.0.1", "lease_seconds": 1, "webhook_timeout_seconds": 3}
    with Stack(tmp_path, **settings) as stack, stack.up().client() as caller:
        location = caller.post(f"{register(caller, receiver)[0]}/test").headers["location"]
        eventually(lambda: receiver.calls)
        stack.api.kill()
        stack.api.wait()
        stack.serve()
        assert ended(caller, location)["status"] == "succeeded"
    first, second = receiver.calls
    assert first.headers["webhook-id"] == second.headers["webhook-id"]


def test_a_secret_is_shown_once_and_never_logged(calling, caller, receiver):
    request = {"json": {"url": f"{receiver.url}/T0KEN"}, "headers": {"Idempotency-Key": "one"}}
    first, repeat = (caller.post("/v1/webhooks", **request) for _ in range(2))
    location, secret = first.headers["location"], first.json()["secret"]
    assert repeat.json() == first.json() | {"secret": None}
    delivery = send_test(caller, location)
    eventually(lambda: delivery["id"] in calling.log())
    shown = [caller.get(path).text for path in (location, "/v1/webhooks", "/v1/deliveries")]
    assert secret not in "".join(shown) + caller.patch(location, json={}).text + calling.log()
    assert "T0KEN" not in calling.log()


def test_after_a_rotation_both_secrets_sign_until_the_overlap_ends(caller, receiver):
    location, webhook = register(caller, receiver, secret=f"{OWN_SECRET}\n")
    assert webhook["secret"] is None
    new = caller.post(f"{location}/secret", json={}).json()["secret"]
    caller.post(f"{location}/secret", json={"secret": new})
    send_test(caller, location)
    last = caller.post(f"{location}/secret", json={"overlap_seconds": 0}).json()["secret"]
    send_test(caller, location)
    for call, secrets in zip(receiver.calls, [[new, OWN_SECRET], [last]], strict=True):
        assert call.headers["webhook-signature"].split() == [signature(call, s) for s in secrets]


def test_a_webhook_can_be_turned_off_and_moved(caller, receiver):
    location, _ = register(caller, receiver, name="on call")
    caller.patch(location, json={"enabled": False})
    assert "disabled" in problem(caller.post(f"{location}/test"), 409)
    assert "OUTBOUND_ALLOW" in problem(caller.patch(location, json={"url": "http://a.test"}), 422)
    moved = caller.patch(location, json={"enabled": True, "url": f"{receiver.url}/new"}).json()
    send_test(caller, location)
    assert (moved["name"], [call.path for call in receiver.calls]) == ("on call", ["/new"])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"url": "https://a.test"}, "adding a.test:443 to PARITYWATCH_OUTBOUND_ALLOW"),
        ({"url": "https://me:hunter2@a.test"}, "url: Take the user and password out"),
        ({"url": "http://a.test/\0"}, "url: Write a whole URL"),
        ({"name": "a\0b"}, "name: It holds a control character"),
        ({"events": ["alert.open"]}, "'alert.opened'"),
        ({"events": []}, "events: List should have at least 1 item"),
        ({"secret": "hunter2"}, "secret: Write whsec_"),
        ({"secret": "whsec_hunter2å"}, "secret: Write whsec_"),
        ({"secret": "whsec_hunter22"}, "24 to 64"),
    ],
)
def test_a_bad_webhook_is_refused_without_echoing_a_secret(caller, receiver, fields, words):
    detail = problem(caller.post("/v1/webhooks", json={"url": receiver.url, **fields}), 422)
    assert words in detail
    assert "hunter2" not in detail
    assert caller.get("/v1/webhooks").json()["data"] == []


def test_a_project_has_at_most_twenty_webhooks(caller, receiver):
    for _ in range(20):
        register(caller, receiver)
    assert "limit `webhooks`" in problem(
        caller.post("/v1/webhooks", json={"url": receiver.url}), 422
    )


def test_another_projects_webhook_and_a_deleted_one_are_not_found(calling, caller, receiver):
    webhook, _ = register(caller, receiver)
    delivery = f"/v1/deliveries/{send_test(caller, webhook)['id']}"
    routes = [(method, webhook) for method in ("GET", "PATCH", "DELETE")] + [("GET", delivery)]
    routes += [("POST", path) for path in (f"{webhook}/test", f"{webhook}/secret")]
    routes += [("POST", f"{delivery}/retry"), ("GET", "/v1/webhooks/webhook_%00")]

    def finds_nothing(client):
        for method, path in routes:
            assert "There is no" in problem(client.request(method, path, json={}), 404)
        assert client.get("/v1/deliveries").json()["data"] == []

    with calling.client() as stranger:
        finds_nothing(stranger)
    assert caller.delete(webhook).status_code == 204
    finds_nothing(caller)
