import csv
import hashlib
import io
import zipfile

import psutil
import pytest
from fastapi.testclient import TestClient

from paritywatch.api.app import create_app
from paritywatch.api.routes.datasets import READ_AT_ONCE_BYTES
from paritywatch.store import datasets
from paritywatch_migrations import migrate
from tests.stack import Stack, problem

SPEC = {"prediction": "p", "sensitive": ["g"]}
ROWS = "p,g\n1,a\n0,a\n1,b\n1,b\n"


def read_back(api, dataset_id):
    return list(csv.DictReader(io.StringIO(api.get(f"/v1/datasets/{dataset_id}/table").text)))


def owned_blobs(stack, job_id):
    return [path for path in stack.blobs() if job_id in path.parts]


def test_a_file_is_described_listed_and_read_back(api):
    reply = api.post("/v1/datasets", content=ROWS, params={"name": "Søren's <b>"})
    dataset = reply.json()
    assert reply.status_code == 201
    assert (dataset["kind"], dataset["rows"], dataset["columns"]) == ("table", 4, ["p", "g"])
    assert dataset["sha256"] == hashlib.sha256(ROWS.encode()).hexdigest()
    assert dataset["name"] == "Søren's <b>"
    assert api.get("/v1/datasets").json()["data"] == [dataset]
    assert read_back(api, dataset["id"]) == list(csv.DictReader(io.StringIO(ROWS)))


def test_psykose_gives_its_owners_feature_rows(embedded_api, real_data):
    with zipfile.ZipFile(real_data / "psykose.zip") as archive:
        [name] = (n for n in archive.namelist() if n.endswith("/schizophrenia-features.csv"))
        theirs = list(csv.DictReader(io.StringIO(archive.read(name).decode())))
    ours = read_back(embedded_api, embedded_api.upload(real_data / "psykose.zip"))
    assert len(ours) == len(theirs) == 687
    for our, their in [("activity_mean", "f.mean"), ("activity_sd", "f.sd")]:
        expected = sorted(float(row[their]) for row in theirs)
        assert sorted(float(row[our]) for row in ours) == pytest.approx(expected, rel=1e-6)


def test_a_large_file_is_read_by_a_worker_and_its_upload_is_not_kept(shared, shared_api):
    row = f"1,a,{'x' * 1019}\n"
    rows = READ_AT_ONCE_BYTES // len(row) + 1
    reply = shared_api.post("/v1/datasets", content="p,g,note\n" + row * rows)
    assert reply.status_code == 202
    dataset = shared_api.finish(reply)
    assert dataset["rows"] == rows
    assert shared_api.get(f"{reply.headers['location']}/table").text == "p,g,note\n" + row * rows
    shared_api.delete(reply.headers["location"])
    assert owned_blobs(shared, dataset["id"]) == []


@pytest.mark.parametrize(
    ("content", "query", "words"),
    [
        (b"p,g\n1,a\n0,b,extra\n", {}, "line 3"),
        ("p,g\n1,é\n".encode("latin-1"), {}, "`encoding`"),
        (ROWS, {"encoding": "klingon"}, "klingon"),
        (ROWS, {"name": "a\0b"}, "name"),
        (b"", {}, "no rows"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(stack, api, content, query, words):
    before = stack.blobs()
    detail = problem(api.post("/v1/datasets", content=content, params=query), 422)
    assert words in detail.lower()
    assert api.get("/v1/datasets").json()["data"] == []
    assert set(stack.blobs()) <= set(before)


def test_a_form_is_refused_with_the_right_command(embedded_api):
    assert "--data-binary" in problem(embedded_api.post("/v1/datasets", files={"file": ROWS}), 422)


def test_deleting_a_dataset_removes_its_bytes_and_keeps_its_reports(stack, api):
    dataset_id = api.upload(ROWS)
    audit = api.submit("audits", dataset_id=dataset_id, spec=SPEC)
    assert owned_blobs(stack, dataset_id)
    assert api.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    assert owned_blobs(stack, dataset_id) == []
    problem(api.get(f"/v1/datasets/{dataset_id}/table"), 404)
    kept = api.get(f"/v1/audits/{audit['id']}").json()
    assert kept["report"]["provenance"]["data_sha256"] == hashlib.sha256(ROWS.encode()).hexdigest()


def test_a_table_of_many_pieces_is_read_back_whole(shared_api):
    rows = "n,g\n" + "".join(f"{n},a\n" for n in range(1_100_000))
    assert shared_api.get(f"/v1/datasets/{shared_api.upload(rows)}/table").text == rows


def test_an_upload_is_closed_before_it_is_read_as_windows_requires(tmp_path, monkeypatch):
    ingest, was_open = datasets.ingest, []

    def noting(store, job, upload):
        was_open.append(
            str(upload.resolve()) in [file.path for file in psutil.Process().open_files()]
        )
        return ingest(store, job, upload)

    monkeypatch.setattr(datasets, "ingest", noting)
    with Stack(tmp_path) as stack:
        migrate(stack.store.engine)
        api = TestClient(
            create_app(stack.store), headers={"Authorization": f"Bearer {stack.key()}"}
        )
        assert api.post("/v1/datasets", content=ROWS).json()["rows"] == 4
    assert was_open == [False]
