import pytest

from tests.sequences.samples import dataset


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("sequences"))
