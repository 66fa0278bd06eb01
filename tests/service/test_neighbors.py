"""The service beside other applications, which share its database, Redis or environment."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import text

from paritywatch_cli.cohort import ROLES
from paritywatch_migrations import is_current, migrate
from tests.fixtures import or_skip
from tests.servers import PgBouncer
from tests.stack import Stack


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_jobs_run_through_pgbouncer_and_whatever_another_celery_app_has_set(
    tmp_path, postgres, redis, cohort, monkeypatch
):
    theirs = redis.new_database()
    with or_skip(PgBouncer, postgres) as pooler, Stack(tmp_path, pooler, redis) as stack:
        migrate(stack.store.engine)
        for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
            monkeypatch.setenv(f"CELERY_{name}", theirs)
        for name in ("CELERY_CONFIG_MODULE", "CELERY_LOADER", "DJANGO_SETTINGS_MODULE"):
            monkeypatch.setenv(name, "their_app.settings")
        monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path / "their-metrics"))
        shared = redis.client.from_url(stack.settings["broker_url"])
        shared.lpush("evaluation", "their message")
        with stack.up().client() as api, ThreadPoolExecutor(4) as pool:
            body = {"dataset_id": api.upload(cohort), "spec": ROLES | {"score": "risk"}}
            audits = list(pool.map(lambda _: api.submit("audits", **body), range(8)))
        assert {audit["report"]["verdict"] for audit in audits} == {"unfair"}
        assert shared.lrange("evaluation", 0, -1) == [b"their message"]
        assert shared.keys("paritywatch:*")
        assert redis.client.from_url(theirs).keys() == []

        show = "SHOW idle_in_transaction_session_timeout"
        with stack.store.db() as session:
            assert session.scalar(text(show)) == "30s"
        assert execute(stack.settings["database_url"], show) == [("0",)]


@pytest.mark.parametrize("their_version", ["0003", "9f2c1a7be04d"])
def test_another_applications_migrations_are_not_taken_for_ours(
    tmp_path, postgres, redis, their_version
):
    with Stack(tmp_path, postgres, redis) as stack:
        url = stack.settings["database_url"]
        execute(url, f"CREATE TABLE alembic_version AS SELECT '{their_version}' AS version_num")
        assert not is_current(stack.store.engine)
        migrate(stack.store.engine)
        assert stack.key()
        assert execute(url, "SELECT * FROM alembic_version") == [(their_version,)]


def test_a_clash_of_tables_is_refused_and_a_search_path_avoids_it(tmp_path, postgres, redis):
    with Stack(tmp_path, postgres, redis) as stack:
        url = stack.settings["database_url"]
        execute(url, "CREATE TABLE projects (theirs int); CREATE SCHEMA fairness")
        assert "needs: projects. Give" in stack.run_in_process("migrate").stderr
        stack.settings["database_url"] += "?options=-csearch_path%3Dfairness,public"
        assert stack.run_in_process("migrate").returncode == 0
        stack.key("clinic")
        assert ("clinic",) in execute(url, "SELECT name FROM fairness.projects")
        public = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        assert execute(url, public) == [("projects",)]
