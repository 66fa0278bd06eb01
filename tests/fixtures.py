"""Fixtures that start servers and services."""

import pytest

from paritywatch_migrations import migrate
from tests.servers import MissingProgramError, Postgres, Redis
from tests.stack import Stack


def started(server):
    try:
        return server()
    except MissingProgramError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def postgres():
    with started(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with started(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("embedded")) as stack:
        yield stack.up()


@pytest.fixture(scope="session")
def shared(tmp_path_factory, postgres, redis):
    """Postgres, Redis, the API and a separate worker."""
    with Stack(tmp_path_factory.mktemp("shared"), postgres, redis) as stack:
        yield stack.up()


@pytest.fixture(params=["embedded", "shared"])
def stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(stack):
    """A caller on each stack, in a project of its own."""
    with stack.client() as client:
        yield client


@pytest.fixture
def shared_api(shared):
    with shared.client() as client:
        yield client


@pytest.fixture(params=["sqlite", "postgres"])
def idle_stack(request, tmp_path):
    """A migrated, empty stack of each kind, with no process running."""
    names = ("postgres", "redis") if request.param == "postgres" else ()
    with Stack(tmp_path, *map(request.getfixturevalue, names)) as stack:
        migrate(stack.store.engine)
        yield stack


@pytest.fixture
def store(idle_stack):
    return idle_stack.store
