import pytest

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers import read_table


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A file with this content, under a name that says nothing of its kind."""
    path = tmp_path_factory.mktemp("readers") / "upload [1]*"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(saved):
    def read(content, encoding="utf-8", sheet=None, **limits):
        return read_table(saved(content), encoding=encoding, sheet=sheet, limits=Limits(**limits))

    return read


def use_every_column(table):
    return [table.column(name) for name in table.columns]


@pytest.fixture(scope="session")
def refusal(read):
    """Why a file is refused or, if it is read, why one of its columns is."""

    def refusal(content, **options):
        with pytest.raises(InputError) as caught:
            use_every_column(read(content, **options))
        return str(caught.value)

    return refusal
