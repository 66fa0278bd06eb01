"""Keep what this version stores and answers, for every later version to be tested against.

Run it once for each release: python -m tests.releases.record
"""

import json
import subprocess
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from cryptography.fernet import Fernet

from tests.outbound.receiver import Receiver
from tests.project import operations, populate
from tests.releases import commands, python_api
from tests.servers import Postgres, Redis, eventually
from tests.stack import Stack

HERE = Path(__file__).parent
_STATELESS = ("predict", "apply_policy")


def other_kinds(api, ids):
    """Store the kinds of report, model and policy that the examples leave out. Yield their ids."""
    roles = {"label": "ill", "sensitive": ["sex"], "subject": "patient"}
    scored, dataset = roles | {"score": "risk"}, {"dataset_id": ids["datasets"]}
    for spec in [
        scored | {"strata": ["age"], "bins": {"age": [50]}, "search": ["visits"], "top": 0.3},
        scored | {"baseline_score": "visits", "baseline_threshold": 12, "effect": "assistive"},
        scored | {"suppress_below": 11, "compare": "most_favored"},
        roles | {"task": "regression", "label": "visits", "prediction": "age"},
    ]:
        yield {"audits": api.submit("audits", **dataset, spec=spec)["id"]}
    trees = {"features": ["age", "visits"], "model": {"kind": "boosted_trees"}, "seeds": [1]}
    study = api.submit("studies", **dataset, spec=roles | trees)
    yield {"studies": study["id"], "models": study["report"]["arms"][-1]["model_id"]}
    options = {"criterion": "equal_opportunity", "budget": 0.5, "miss_cost": 3}
    mitigation = api.submit("mitigations", **dataset, spec=scored, **options)
    policy = api.get("/v1/policies").json()["data"][0]
    yield {"mitigations": mitigation["id"], "policies": policy["id"]}


def record_exchanges(api, ids):
    """Each request about these resources that changes nothing, with its reply."""
    for name, each in operations(api.get("/openapi.json").json()).items():
        reads = each.method == "GET" and "{id}" in each.path and not each.path.endswith(".html")
        if each.collection in ids and (reads or name in _STATELESS):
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
        others = list(other_kinds(api, ids))
        come_to_rest(api, ids)
        for worker in getattr(stack, "workers", ()):
            worker.terminate()
            worker.wait()
        exchanges = [each for some in (ids, *others) for each in record_exchanges(api, some)]
        kept = {"key": api.key, "ids": ids, "exchanges": exchanges}
        kept["encryption_keys"] = stack.settings.get("encryption_keys", "")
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
    (HERE / "python" / f"{folder.name}.json").write_text(python_api.describe())
    (HERE / "flags" / f"{folder.name}.json").write_text(commands.describe())
    settings = {"outbound_allow": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as data:
        record(Stack(Path(data), **settings), folder / "embedded.tar.xz")
    settings["encryption_keys"] = Fernet.generate_key().decode()
    with tempfile.TemporaryDirectory() as data, Postgres() as postgres, Redis() as redis:
        record(Stack(Path(data), postgres, redis, **settings), folder / "shared.tar.xz", postgres)


if __name__ == "__main__":
    main()
