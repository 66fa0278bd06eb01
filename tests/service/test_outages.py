import shutil

import httpx
import psutil
import pytest

from paritywatch_cli.cohort import ROLES
from tests.fixtures import started
from tests.servers import Postgres, Redis, eventually
from tests.stack import Stack, problem

AUDIT = ROLES | {"score": "risk"}


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    """A stack on servers of its own, which tests may stop."""
    with started(Postgres) as postgres, started(Redis) as redis:
        folder = tmp_path_factory.mktemp("fragile")
        with Stack(folder, postgres, redis, lease_seconds=3) as stack:
            stack.postgres, stack.redis = postgres, redis
            yield stack.up()


def readiness(stack):
    return httpx.get(f"{stack.url}/readyz", timeout=30)


def unavailable(reply):
    assert int(reply.headers["retry-after"]) > 0
    return problem(reply, 503)


def test_without_the_database_requests_are_told_to_come_back(fragile):
    with fragile.client() as api:
        fragile.postgres.stop()
        try:
            assert "database" in unavailable(api.get("/v1/datasets"))
            assert "Not ready: database." in unavailable(readiness(fragile))
            assert api.get("/healthz").is_success
        finally:
            fragile.postgres.start()
        assert api.get("/v1/datasets").is_success


def test_without_the_broker_jobs_are_accepted_and_run_later(fragile, cohort):
    with fragile.client() as api:
        body = {"dataset_id": api.upload(cohort), "spec": AUDIT}
        fragile.redis.stop()
        try:
            assert "Not ready: broker." in unavailable(readiness(fragile))
            reply = api.post("/v1/audits", json=body)
            assert reply.status_code == 202
        finally:
            fragile.redis.start()
        assert api.finish(reply)["report"]["verdict"] == "unfair"
    eventually(lambda: readiness(fragile).is_success)


def test_without_the_blob_store_an_upload_is_told_to_come_back(fragile, cohort):
    blobs = fragile.folder / "blobs"
    with fragile.client() as api:
        shutil.rmtree(blobs)
        blobs.touch()
        try:
            assert "blob store" in unavailable(api.post("/v1/datasets", content=cohort))
            assert "Not ready: blobs." in unavailable(readiness(fragile))
        finally:
            blobs.unlink()
            blobs.mkdir()
        assert api.get("/v1/datasets").json()["data"] == []


def test_a_disk_that_takes_no_more_is_told_and_keeps_nothing(fragile):
    """A cap on the size of a file stands in for a full disk, which only root could mount."""
    process, rows = psutil.Process(fragile.api.pid), "p,g\n" + "1,a\n" * 1_000_000
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    with fragile.client() as api:
        process.rlimit(psutil.RLIMIT_FSIZE, (2**20, usual[1]))
        try:
            assert "disk is full" in unavailable(api.post("/v1/datasets", content=rows))
        finally:
            process.rlimit(psutil.RLIMIT_FSIZE, usual)
        assert api.get("/v1/datasets").json()["data"] == []
        assert api.upload(rows)
