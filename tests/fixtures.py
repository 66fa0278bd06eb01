"""Fixtures that start servers and services."""

import pytest

from paritywatch_migrations import migrate
from tests.servers import MissingProgramError, Postgres, Redis, find_program
from tests.stack import Stack


def or_skip(create, *arguments, **options):
    """Return what `create` returns, or skip the test if a program that it needs is missing."""
    try:
        return create(*arguments, **options)
    except MissingProgramError as error:
        pytest.skip(str(error))


def installed(path):
    if not path.exists():
        pytest.skip(f"{path} is missing: `make test` installs it")
    return path


def require_program(name):
    return or_skip(find_program, name)


@pytest.fixture(scope="session")
def postgres():
    with or_skip(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with or_skip(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("embedded")) as stack:
        yield stack.up()


@pytest.fixture(scope="session")
def shared(tmp_path_factory, postgres, redis):
    """Run the API and a separate worker on Postgres and Redis."""
    with Stack(tmp_path_factory.mktemp("shared"), postgres, redis) as stack:
        yield stack.up()


@pytest.fixture(params=["embedded", "shared"])
def stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(stack):
    """Return a client of each stack in turn, with a project of its own."""
    with stack.client() as client:
        yield client


@pytest.fixture
def embedded_api(embedded):
    """Return a client for tests whose result does not depend on the database or the queue."""
    with embedded.client() as client:
        yield client


@pytest.fixture
def shared_api(shared):
    with shared.client() as client:
        yield client


@pytest.fixture(params=["sqlite", "postgres"])
def idle_stack(request, tmp_path):
    """Return a migrated, empty stack of each kind, with no process running."""
    names = ("postgres", "redis") if request.param == "postgres" else ()
    with Stack(tmp_path, *map(request.getfixturevalue, names)) as stack:
        migrate(stack.store.engine)
        yield stack


@pytest.fixture
def store(idle_stack):
    return idle_stack.store
