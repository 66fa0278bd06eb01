import os
from base64 import b64decode, b64encode, urlsafe_b64encode

import pytest
from cryptography.fernet import Fernet
from fastapi.testclient import TestClient
from sqlalchemy import select
from standardwebhooks import Webhook as Verifier

from paritywatch.api.app import create_app
from paritywatch.errors import InputError
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch.store.tables import Endpoint, Webhook
from paritywatch_workers.delivery import deliver_next
from paritywatch_workers.probing import open_endpoint
from tests.outbound.receiver import Receiver
from tests.stack import run_in_process

# As `openssl rand -base64 32` writes them, which is with + and / where Fernet has - and _.
OLD, NEW = (b64encode(b"\xfb\xff" + os.urandom(30)).decode() for _ in range(2))
CREDENTIALS = {"X-Key": "hunter2"}


def restart(stack, *keys):
    """Open the store with these keys, and return a client of it."""
    stack.store.engine.dispose()
    del stack.store
    stack.settings |= {"encryption_keys": ",".join(keys), "outbound_allow": "127.0.0.1"}
    headers = {"Authorization": f"Bearer {stack.key('default')}"}
    return TestClient(create_app(stack.store), headers=headers)


def stored(stack):
    with stack.store.db() as session:
        secrets = session.execute(select(Webhook.secret, Webhook.old_secret)).one()
        return [*secrets, session.scalar(select(Endpoint.credentials))["X-Key"]]


def test_credentials_are_encrypted_later_rotated_and_still_used(idle_stack):
    stack, api = idle_stack, restart(idle_stack)
    with Receiver() as receiver:
        model = {"protocol": "mlflow", "columns": ["x"], "credentials": CREDENTIALS}
        endpoint = api.post("/v1/endpoints", json={"url": receiver.url, **model}).json()
        webhook = api.post("/v1/webhooks", json={"url": receiver.url}).json()
        path = f"/v1/webhooks/{webhook['id']}"
        secrets = [api.post(f"{path}/secret", json={}).json()["secret"], webhook["secret"]]
        assert (endpoint["credentials_encrypted"], webhook["secret_encrypted"]) == (False, False)
        assert "stored unencrypted" in stack.run_in_process("migrate").stderr
        assert stored(stack) == [*secrets, "hunter2"]

        for keys in ([OLD], [NEW, OLD], [NEW]):
            api = restart(stack, *keys)
            assert stack.run_in_process("migrate").stderr == ""
            first = Fernet(urlsafe_b64encode(b64decode(keys[0])))
            plain = [first.decrypt(each.split()[1]).decode() for each in stored(stack)]
            assert plain == [*secrets, "hunter2"]
        assert api.get(path).json()["secret_encrypted"]
        scorer = open_endpoint(stack.store, DEFAULT_PROJECT_ID, endpoint["id"])
        assert scorer.credentials == CREDENTIALS
        api.post(f"{path}/test")
        deliver_next(stack.store)
        for secret in secrets:
            Verifier(secret).verify(receiver.calls[0].body, dict(receiver.calls[0].headers))

        # With the key lost, nothing is sent or destroyed, and new credentials work.
        api, before = restart(stack, OLD), stored(stack)
        assert webhook["id"] in stack.run_in_process("migrate").stderr
        assert stored(stack) == before
        with pytest.raises(InputError, match="a key that this service lacks"):
            open_endpoint(stack.store, DEFAULT_PROJECT_ID, endpoint["id"])
        delivery = api.post(f"{path}/test").headers["location"]
        deliver_next(stack.store)
        assert "a key that this service lacks" in api.get(delivery).json()["attempts"][0]["error"]
        api.patch(f"/v1/endpoints/{endpoint['id']}", json={"credentials": CREDENTIALS})
        fresh = api.post(f"{path}/secret", json={}).json()["secret"]
        assert stack.run_in_process("migrate").stderr == ""
        assert {fresh, "hunter2"}.isdisjoint(stored(stack))


def test_a_malformed_key_is_refused_and_not_shown(tmp_path):
    refusal = run_in_process("migrate", data_dir=tmp_path, encryption_keys="hunter2")
    assert "PARITYWATCH_ENCRYPTION_KEYS" in refusal.stderr
    assert "hunter2" not in refusal.stderr


def test_a_chats_url_is_a_credential(idle_stack):
    stack, api = idle_stack, restart(idle_stack, OLD)

    def stored_url():
        with stack.store.db() as session:
            return session.scalar(select(Webhook.url))

    with Receiver() as receiver:
        url = f"{receiver.url}/services/hunter2?sig=hunter2"
        made = api.post("/v1/webhooks", json={"url": url, "format": "slack"})
        path, masked = made.headers["location"], made.json()["url"]
        assert masked.endswith("/***")
        refused = api.patch(path, json={"format": "standard"})
        assert refused.status_code == 422
        replies = [made, refused, api.get(path), api.get("/v1/webhooks")]
        replies.append(api.patch(path, json={"url": masked, "format": "teams"}))
        assert "hunter2" not in "".join([stored_url(), *(reply.text for reply in replies)])

        restart(stack, NEW, OLD)
        stack.run_in_process("migrate")
        api = restart(stack, NEW)
        api.post(f"{path}/test")
        deliver_next(stack.store)
        assert receiver.calls[0].path.endswith("/services/hunter2?sig=hunter2")
    assert restart(stack, OLD).get(path).json()["url"] == "***"
    api = restart(stack, NEW)
    assert api.patch(path, json={"url": url, "format": "standard"}).json()["url"] == stored_url()
    assert stored_url() == url
    api.patch(path, json={"format": "slack"})
    assert "hunter2" not in stored_url()
