import shutil
import subprocess
from types import SimpleNamespace

import pytest

from paritywatch.store.blob_keys import SCRATCH
from tests.outbound.receiver import Receiver
from tests.project import populate
from tests.stack import Stack


@pytest.fixture(scope="session")
def populated(tmp_path_factory, postgres, redis):
    """Run a stack on Postgres and Redis, with a project that holds one of every resource.

    `backup` is a folder with the database and the blobs as they were before any test ran.
    """
    folder, backup = map(tmp_path_factory.mktemp, ("populated", "backup"))
    stack = Stack(folder, postgres, redis, outbound_allow="127.0.0.1")
    with Receiver() as receiver, stack, stack.up().client("owner") as api:
        ids = populate(api, receiver.url, patients=80)
        api.wait(f"/v1/scorings/{ids['scorings']}")
        dump = [postgres.programs / "pg_dump", "--format=custom", "--file", backup / "database"]
        subprocess.run([*dump, stack.settings["database_url"]], check=True)
        shutil.copytree(folder / "blobs", backup / "blobs", ignore=shutil.ignore_patterns(SCRATCH))
        yield SimpleNamespace(stack=stack, api=api, ids=ids, receiver=receiver, backup=backup)


@pytest.fixture
def restored(populated, tmp_path, postgres, redis):
    """Serve a copy of that project. With no worker and no allow-list, it can call no URL."""
    with Stack(tmp_path, postgres, redis) as stack:
        restore = [postgres.programs / "pg_restore", "--dbname", stack.settings["database_url"]]
        subprocess.run([*restore, populated.backup / "database"], check=True)
        shutil.copytree(populated.backup / "blobs", tmp_path / "blobs")
        stack.serve()
        yield stack
