import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.fixtures"]

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not redistribute."""
    folder = Path(os.environ.get("PARITYWATCH_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}: set PARITYWATCH_TEST_DATA")
    return folder


def pytest_collection_modifyitems(config, items):
    """Leave out GPU tests where there is none. A skip would fail CI, which has no GPU."""
    cuda = [item for item in items if item.get_closest_marker("cuda")]
    if cuda:
        import torch

        if not torch.cuda.is_available():
            items[:] = [item for item in items if item not in cuda]
            config.hook.pytest_deselected(items=cuda)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI nothing may be missing, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report
