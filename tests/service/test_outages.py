import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from sqlalchemy import text

from paritywatch_cli.cohort import ROLES
from tests.fixtures import or_skip
from tests.servers import Postgres, Redis, eventually
from tests.stack import Stack, problem

AUDIT = ROLES | {"score": "risk"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stoppable(tmp_path_factory):
    """Run a stack on servers of its own, which tests may stop."""
    with or_skip(Postgres) as postgres, or_skip(Redis) as redis:
        folder = tmp_path_factory.mktemp("stoppable")
        with Stack(folder, postgres, redis, lease_seconds=3) as stack:
            stack.postgres, stack.redis = postgres, redis
            yield stack.up()


def readiness(stack):
    return httpx.get(f"{stack.url}/readyz", timeout=30)


def unavailable_detail(reply):
    assert int(reply.headers["retry-after"]) > 0
    return problem(reply, 503)


def test_without_the_database_requests_get_a_503(stoppable):
    with stoppable.client() as api:
        stoppable.postgres.stop()
        try:
            assert "database" in unavailable_detail(api.get("/v1/datasets"))
            assert "Not ready: database." in unavailable_detail(readiness(stoppable))
            assert api.get("/healthz").is_success
        finally:
            stoppable.postgres.start()
        assert api.get("/v1/datasets").is_success


def test_with_the_database_frozen_requests_get_a_503(stoppable):
    with stoppable.client() as api, ThreadPoolExecutor(60) as pool:
        api.get("/v1/datasets").raise_for_status()
        with stoppable.postgres.frozen():
            ready = pool.submit(readiness, stoppable)
            for reply in pool.map(api.get, ["/v1/datasets"] * 59):
                assert "database" in unavailable_detail(reply)
            assert "Not ready: database." in unavailable_detail(ready.result())
        eventually(lambda: api.get("/v1/datasets").is_success)


def test_a_slow_statement_is_not_taken_for_a_frozen_database(stoppable, monkeypatch):
    monkeypatch.setattr("paritywatch.store.postgres._PATIENCE_SECONDS", 0.5)
    with stoppable.store.db() as session:
        assert session.scalar(text("SELECT 7 FROM pg_sleep(1)")) == 7


def test_without_the_broker_jobs_are_accepted_and_run_later(stoppable, cohort):
    with stoppable.client() as api:
        body = {"dataset_id": api.upload(cohort), "spec": AUDIT}
        stoppable.redis.stop()
        try:
            assert "Not ready: broker." in unavailable_detail(readiness(stoppable))
            reply = api.post("/v1/audits", json=body)
            assert reply.status_code == 202
        finally:
            stoppable.redis.start()
        assert api.finish(reply)["report"]["verdict"] == "unfair"
    eventually(lambda: readiness(stoppable).is_success)


def test_without_the_blob_store_an_upload_gets_a_503(stoppable, cohort):
    blobs = stoppable.folder / "blobs"
    with stoppable.client() as api:
        shutil.rmtree(blobs)
        blobs.touch()
        try:
            assert "blob store" in unavailable_detail(api.post("/v1/datasets", content=cohort))
            assert "Not ready: blobs." in unavailable_detail(readiness(stoppable))
        finally:
            blobs.unlink()
            blobs.mkdir()
        assert api.get("/v1/datasets").json()["data"] == []


def test_a_full_disk_is_reported_and_nothing_is_stored(stoppable):
    """A cap on the size of a file stands in for a full disk, which only root could mount."""
    process, rows = psutil.Process(stoppable.api.pid), "p,g\n" + "1,a\n" * 1_000_000
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    with stoppable.client() as api:
        process.rlimit(psutil.RLIMIT_FSIZE, (2**20, usual[1]))
        try:
            assert "disk is full" in unavailable_detail(api.post("/v1/datasets", content=rows))
        finally:
            process.rlimit(psutil.RLIMIT_FSIZE, usual)
        assert api.get("/v1/datasets").json()["data"] == []
        assert api.upload(rows)
