import pytest

from paritywatch_migrations import migrate
from tests.outbound.receiver import Receiver
from tests.stack import Stack


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture(scope="session")
def calling(tmp_path_factory, postgres, redis):
    """Postgres, Redis, the API and a worker that may call loopback, and retries quickly."""
    settings = {"outbound_allow": "127.0.0.1", "webhook_retry_seconds": "0.1, 0.1"}
    with Stack(tmp_path_factory.mktemp("calling"), postgres, redis, **settings) as stack:
        migrate(stack.store.engine)
        stack.start("worker")
        stack.serve()
        yield stack


@pytest.fixture
def caller(calling):
    with calling.client() as client:
        yield client
        # So that nothing is sent to a port after its receiver has given it up.
        for webhook in client.get("/v1/webhooks").json()["data"]:
            client.delete(f"/v1/webhooks/{webhook['id']}")
