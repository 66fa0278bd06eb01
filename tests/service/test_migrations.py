from concurrent.futures import ThreadPoolExecutor

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from paritywatch.store.tables import Base
from paritywatch_migrations import VERSION_TABLE
from tests.stack import Stack


def test_the_migrations_build_the_tables_that_the_code_declares(store):
    with store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, Base.metadata) == []


def test_replicas_can_migrate_at_the_same_moment(tmp_path, postgres, redis):
    stack = Stack(tmp_path, postgres, redis)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(stack.run, ["migrate"] * 2))
    assert [run.returncode for run in runs] == [0, 0]


def test_a_shared_database_is_not_served_until_it_is_migrated(tmp_path, postgres, redis):
    refusal = Stack(tmp_path, postgres, redis).run("serve", "--port", 0)
    assert refusal.returncode == 2
    assert "Run `paritywatch migrate`" in refusal.stderr


def test_a_newer_releases_database_is_left_alone(idle_stack):
    with idle_stack.store.engine.begin() as connection:
        connection.execute(text("UPDATE paritywatch_version SET version_num = '9999'"))
    refusal = idle_stack.run_in_process("migrate")
    assert "A newer paritywatch wrote this database" in refusal.stderr
