"""These tests drive the service as those of deployments do, with its fixtures."""

from tests.deployments.conftest import (  # noqa: F401
    bench,
    on_postgres,
    on_sqlite,
    pytest_generate_tests,
)
