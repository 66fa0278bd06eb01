import pytest
import structlog
from fastapi.testclient import TestClient

from paritywatch.api.app import create_app
from paritywatch_migrations import migrate
from tests.deployments.bench import Bench
from tests.stack import Stack


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def service(request, tmp_path_factory):
    names = ("postgres", "redis") if request.param == "postgres" else ()
    settings = {"revision_seconds": 1e-6, "outbound_allow": "127.0.0.1"}
    folder = tmp_path_factory.mktemp("deployments")
    with Stack(folder, *map(request.getfixturevalue, names), **settings) as stack:
        migrate(stack.store.engine)
        with TestClient(create_app(stack.store)) as client:
            yield stack, client


@pytest.fixture
def bench(service):
    """The API in this process, in a new project, with no worker but the test itself."""
    # structlog's default takes seconds to draw one traceback.
    before = structlog.get_config()["processors"]
    structlog.configure(
        processors=[structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    bench = Bench(*service)
    yield bench
    bench.clear()
    structlog.configure(processors=before)
