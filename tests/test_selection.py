import pytest

from tests.conftest import ROOT, DataFolder
from tests.fixtures import require_program
from tests.selection import SLOW_PATHS


@pytest.mark.parametrize("entry", SLOW_PATHS)
def test_what_is_listed_as_slow_exists(entry):
    path, _, test = entry.partition("::")
    assert f"def {test}" in (ROOT / path).read_text()


def test_a_missing_data_file_is_a_skip_that_names_it(tmp_path):
    (tmp_path / "present.csv").touch()
    assert DataFolder(tmp_path) / "present.csv" == tmp_path / "present.csv"
    with pytest.raises(pytest.skip.Exception, match=r"absent\.csv is not in"):
        DataFolder(tmp_path) / "absent.csv"


def test_a_missing_program_is_a_skip_that_names_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(pytest.skip.Exception, match="jq is not installed"):
        require_program("jq")
