"""Keep what this version stores and answers, for every later version to be tested against.

Run it once for each release: python -m tests.releases.record
"""

import json
import subprocess
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.outbound.receiver import Receiver
from tests.project import operations, populate
from tests.releases.python_api import describe
from tests.servers import Postgres, Redis, eventually
from tests.stack import Stack

HERE = Path(__file__).parent
_STATELESS = ("predict", "apply_policy")


def record_exchanges(api, ids):
    """Each request that changes nothing, with its reply."""
    for name, each in operations(api.get("/openapi.json").json()).items():
        reads = each.method == "GET" and "{id}" in each.path and not each.path.endswith(".html")
        if reads or name in _STATELESS:
            reply = each.send(api, ids).raise_for_status()
            is_json = reply.headers["content-type"] == "application/json"
            content = {"json": reply.json()} if is_json else {"hex": reply.content.hex()}
            yield {"method": each.method, "url": each.url(ids), "body": each.body(ids)} | content


def come_to_rest(api, ids):
    """The embedded service works until it stops, and must change nothing that has been recorded."""
    api.patch(f"/v1/schedules/{ids['schedules']}", json={"paused": True}).raise_for_status()
    assert api.wait(f"/v1/scorings/{ids['scorings']}")["status"] == "succeeded"
    eventually(lambda: not api.get("/v1/deliveries?status=pending").json()["data"])


def record(stack, archive, postgres=None):
    with Receiver() as receiver, stack, stack.up().client() as api:
        ids = populate(api, receiver.url, patients=40)
        come_to_rest(api, ids)
        for worker in getattr(stack, "workers", ()):
            worker.terminate()
            worker.wait()
        kept = {"key": api.key, "ids": ids, "exchanges": list(record_exchanges(api, ids))}
        (stack.folder / "exchanges.json").write_text(json.dumps(kept))
        (stack.folder / "openapi.json").write_bytes(api.get("/openapi.json").content)
        stack.api.terminate()
        stack.api.wait()
    if postgres:
        dump = [postgres.programs / "pg_dump", "--format=custom", "--compress=0", "--no-owner"]
        url = stack.settings["database_url"]
        subprocess.run([*dump, "--file", stack.folder / "database.dump", url], check=True)
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(stack.folder.iterdir()):
            if path.name not in ("log", "lock"):
                tar.add(path, path.name)


def main():
    folder = HERE / version("paritywatch")
    folder.mkdir()
    (HERE / "python" / f"{folder.name}.json").write_text(describe())
    settings = {"outbound_allow": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as data:
        record(Stack(Path(data), **settings), folder / "embedded.tar.xz")
    with tempfile.TemporaryDirectory() as data, Postgres() as postgres, Redis() as redis:
        record(Stack(Path(data), postgres, redis, **settings), folder / "shared.tar.xz", postgres)


if __name__ == "__main__":
    main()
