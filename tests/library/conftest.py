import pytest

import paritywatch


@pytest.fixture
def key(embedded):
    return embedded.key()


@pytest.fixture
def client(embedded, key):
    """Return a client of a real service, with a project of its own."""
    with paritywatch.Client(embedded.url, key) as opened:
        yield opened
