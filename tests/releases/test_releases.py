"""The two promises: old programs keep working, and old data opens whole."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from paritywatch.api.app import create_app, openapi_document
from paritywatch.mitigation import Policy
from paritywatch.store.outbound import credentials
from paritywatch.studies import load_model
from paritywatch_migrations import migrate
from tests.releases.breaks import breaks, losses
from tests.stack import Stack

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/embedded.tar.xz"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return json.loads((folder / "exchanges.json").read_text())


@each_release
@pytest.mark.parametrize("kind", ["embedded", "shared"])
def test_what_a_release_stored_is_restored_migrated_and_served_whole(
    release, kind, tmp_path, request
):
    kept = unpack(release / f"{kind}.tar.xz", tmp_path)
    servers = list(map(request.getfixturevalue, ("postgres", "redis"))) if kind == "shared" else []
    keys = kept.get("encryption_keys", "")
    with Stack(tmp_path, *servers, encryption_keys=keys) as stack:
        if servers:
            restore = [servers[0].programs / "pg_restore", "--no-owner", "--dbname"]
            subprocess.run(
                [*restore, stack.settings["database_url"], tmp_path / "database.dump"], check=True
            )
        migrate(stack.store.engine)
        # In this process, so that no worker expires what has since grown old.
        api = TestClient(
            create_app(stack.store), headers={"Authorization": f"Bearer {kept['key']}"}
        )
        for old in kept["exchanges"]:
            reply = api.request(old["method"], old["url"], json=old["body"])
            assert reply.status_code == 200, (old["url"], reply.text)
            if "json" in old:
                assert list(losses(old["json"], reply.json())) == [], old["url"]
            elif "/policies/" not in old["url"]:  # a policy's file may gain fields
                assert reply.content.hex() == old["hex"], old["url"]
            if re.fullmatch(r"/v1/(audits|studies|mitigations|diagnoses)/[^/]+", old["url"]):
                assert api.get(f"{old['url']}/report.html").is_success
        if keys:
            assert list(credentials.warnings(stack.store)) == []
        for model in api.get("/v1/models").json()["data"]:
            assert (
                load_model(api.get(f"/v1/models/{model['id']}/file").content).card.arm
                == model["arm"]
            )


@each_release
def test_a_releases_downloaded_model_and_policy_answer_as_they_did(release, tmp_path):
    kept = unpack(release / "embedded.tar.xz", tmp_path)
    exchanges = {old["url"]: old for old in kept["exchanges"]}
    uses = {
        "predictions": lambda file: load_model(file).predict,
        "decisions": lambda file: Policy.from_json(file).decide,
    }
    answers = [old for old in kept["exchanges"] if old["method"] == "POST"]
    assert len(answers) >= len(uses)
    for old in answers:
        path, _, verb = old["url"].rpartition("/")
        answer = uses[verb](bytes.fromhex(exchanges[f"{path}/file"]["hex"]))(old["body"]["records"])
        assert list(losses(old["json"], answer.model_dump())) == []


@each_release
def test_todays_api_keeps_all_that_a_release_documented(release, tmp_path):
    unpack(release / "embedded.tar.xz", tmp_path)
    assert (
        list(breaks(json.loads((tmp_path / "openapi.json").read_text()), openapi_document())) == []
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda paths, schemas: paths.pop("/v1/audits/{id}"),
        lambda paths, schemas: paths["/v1/audits"]["get"]["parameters"].pop(),
        lambda paths, schemas: schemas["Estimate"]["properties"].pop("low"),
        lambda paths, schemas: schemas["Report"]["required"].remove("summary"),
        lambda paths, schemas: schemas["Report"]["properties"]["verdict"]["enum"].pop(),
        lambda paths, schemas: schemas["AuditSpec"]["required"].append("subject"),
        lambda paths, schemas: schemas["Confusion"]["properties"]["tp"].update(type="string"),
    ],
)
def test_a_break_would_be_noticed(damage):
    old, new = openapi_document(), openapi_document()
    damage(new["paths"], new["components"]["schemas"])
    assert list(breaks(old, new))


def test_at_least_one_release_is_kept():
    assert RELEASES
