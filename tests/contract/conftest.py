from types import SimpleNamespace

import pytest

from tests.outbound.receiver import Receiver
from tests.project import populate
from tests.stack import Stack


@pytest.fixture(scope="module")
def full(tmp_path_factory, postgres, redis):
    """A stack on Postgres and Redis, with a project that holds one of everything."""
    stack = Stack(tmp_path_factory.mktemp("full"), postgres, redis, outbound_allow="127.0.0.1")
    with Receiver() as receiver, stack, stack.up().client("owner") as api:
        ids = populate(api, receiver.url, patients=80)
        yield SimpleNamespace(stack=stack, api=api, ids=ids, receiver=receiver)
