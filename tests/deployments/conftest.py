import pytest
import structlog
from fastapi.testclient import TestClient

from paritywatch.api.app import create_app
from paritywatch_migrations import migrate
from tests.deployments.bench import Bench
from tests.stack import Stack


def serve(folder, *servers):
    with Stack(folder, *servers, revision_seconds=1e-6, outbound_allow="127.0.0.1") as stack:
        migrate(stack.store.engine)
        with TestClient(create_app(stack.store)) as client:
            yield stack, client


@pytest.fixture(scope="session")
def on_sqlite(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("deployments"))


@pytest.fixture(scope="session")
def on_postgres(tmp_path_factory, postgres, redis):
    yield from serve(tmp_path_factory.mktemp("deployments"), postgres, redis)


def pytest_generate_tests(metafunc):
    """A test runs on both databases, unless it names the one that will do."""
    if "bench" in metafunc.fixturenames:
        only = getattr(metafunc.function, "database", None)
        metafunc.parametrize("bench", [only] if only else ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def bench(request):
    """The API in this process, in a new project, with no worker but the test itself."""
    # structlog's default takes seconds to draw one traceback.
    before = structlog.get_config()["processors"]
    structlog.configure(
        processors=[structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    bench = Bench(*request.getfixturevalue(f"on_{request.param}"))
    yield bench
    bench.clear()
    structlog.configure(processors=before)
