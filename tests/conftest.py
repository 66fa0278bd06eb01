import os
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest_plugins = ["tests.fixtures", "tests.selection"]

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class DataFolder:
    """A folder where `folder / name` skips the test if that file is missing."""

    path: Path

    def __truediv__(self, name):
        if not (self.path / name).exists():
            pytest.skip(f"{name} is not in {self.path}: set PARITYWATCH_TEST_DATA")
        return self.path / name


@pytest.fixture(scope="session")
def real_data():
    """Return the folder of public data sets, which the project does not redistribute."""
    default = ROOT.parent / "shared" / "data"
    return DataFolder(Path(os.environ.get("PARITYWATCH_TEST_DATA", default)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI nothing may be missing, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report
