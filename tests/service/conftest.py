import pytest

from paritywatch_cli.cohort import make_cohort


@pytest.fixture(scope="session")
def cohort():
    """The demo's synthetic cohort, as CSV."""
    return make_cohort().write_csv()
