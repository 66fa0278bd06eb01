import numpy as np
import pytest

from benchmarks import subgroup_cohorts as cohorts


@pytest.fixture(scope="session")
def fair():
    """Return people whose errors have nothing to do with their columns."""
    return cohorts.decided(np.random.default_rng(1), 12_000, prevalence=0.5)
