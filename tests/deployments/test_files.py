"""Batches that are sent as files."""

import io

import polars as pl
import pytest

from paritywatch.api import uploads
from paritywatch.api.admission import Admission
from tests.deployments.bench import only, record
from tests.stack import problem

ROWS = [record(str(n), g="ab"[n % 2], p=int(n % 3 == 0), note="Zoë") for n in range(40)]
OUTCOMES = [{"id": str(n), "y": int(n % 5 < 2)} for n in range(30)]
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc_stream,
}


def as_file(rows, kind="csv"):
    file = io.BytesIO()
    WRITERS[kind](pl.DataFrame(rows), file)
    return file.getvalue()


def send(bench, path, content, **query):
    return bench.api.post(f"{path}/file", content=content, params=query)


@only("postgres")
@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_stores_what_its_records_would(bench, kind):
    by_file, by_records = bench.deploy(), bench.deploy()
    for route, rows in (("predictions", ROWS), ("outcomes", OUTCOMES)):
        receipt = send(bench, f"{by_file}/{route}", as_file(rows, kind)).json()
        expected = bench.post(f"{by_records}/{route}", records=rows)
        assert receipt | {"batch_id": None} == expected | {"batch_id": None}
    first, second = (bench.audit(each)["report"] for each in (by_file, by_records))
    assert first["attributes"] == second["attributes"]
    assert bench.send(by_file, ROWS)["repeated"] == len(ROWS)
    assert bench.get("/v1/datasets")["data"] == []


@only("sqlite")
def test_the_query_gives_the_version_and_the_encoding(bench):
    deployment = bench.deploy()
    path, text = f"{deployment}/predictions", as_file(ROWS).decode().replace(",", ";")
    assert "encoding" in problem(send(bench, path, text.encode("cp1252")), 422)
    sent = send(bench, path, text.encode("cp1252"), encoding="cp1252", model_version="2", shadow=1)
    assert sent.json()["shadowed"] == len(ROWS)
    assert bench.audit(deployment, model_version="2")["report"]["rows"]["used"] == len(ROWS)
    assert bench.audit(deployment)["report"]["rows"]["used"] == 0


@only("sqlite")
def test_a_bad_cell_is_located_and_nothing_is_stored(bench):
    deployment = bench.deploy()
    content = as_file([*ROWS, record("late", time="soon", note="")])
    assert "line 42" in problem(send(bench, f"{deployment}/predictions", content), 422)
    assert bench.send(deployment, ROWS)["new"] == len(ROWS)


@only("sqlite")
def test_an_id_that_a_spreadsheet_rounded_is_refused(bench):
    deployment, id = bench.deploy(), "1.23457E+17"
    for route, row in (("predictions", record(id)), ("outcomes", {"id": id, "y": 1})):
        assert "rounded" in problem(send(bench, f"{deployment}/{route}", as_file([row])), 422)


@only("sqlite")
def test_scores_in_single_precision_are_stored_as_json_would_store_them(bench):
    deployment, file = bench.deploy({"score": "s"}), io.BytesIO()
    rows = [record(str(n), s=n / 100) for n in range(40)]
    pl.DataFrame(rows, schema_overrides={"s": pl.Float32}).write_parquet(file)
    assert send(bench, f"{deployment}/predictions", file.getvalue()).json()["new"] == len(rows)
    assert bench.send(deployment, rows)["repeated"] == len(rows)


@only("sqlite")
def test_a_query_parameter_that_only_another_route_takes_is_refused_where_it_matters(bench):
    deployment = bench.deploy()
    batch = {"model_version": "2", "records": ROWS}
    refused = bench.api.post(f"{deployment}/predictions?shadow=true", json=batch)
    assert "JSON body" in problem(refused, 422)
    assert bench.send(deployment, ROWS)["new"] == len(ROWS)
    upload = bench.api.post("/v1/datasets?store=false", content=as_file(ROWS))
    assert "inline `records`" in problem(upload, 422)
    assert bench.get("/v1/datasets")["data"] == []


@only("sqlite")
def test_what_cannot_be_sent_this_way_says_how_it_can(bench, monkeypatch):
    path, content = f"{bench.deploy()}/predictions", as_file(ROWS)
    assert "`/file`" in problem(bench.api.post(path, content=content), 415)
    assert "not a form" in problem(bench.api.post(f"{path}/file", files={"f": content}), 422)
    monkeypatch.setattr(uploads, "READ_AT_ONCE_BYTES", len(content) - 1)
    for body in (content, iter([content])):
        assert "/v1/datasets" in problem(send(bench, path, body), 413)


@only("sqlite")
def test_a_file_waits_once_for_its_deployments_turn(bench, monkeypatch):
    deployment, admit_write, turns = bench.deploy(), Admission.admit_write, []

    async def counted(admission, caller, deployment_id):
        turns.append(f"/v1/deployments/{deployment_id}")
        await admit_write(admission, caller, deployment_id)

    monkeypatch.setattr(Admission, "admit_write", counted)
    assert send(bench, f"{deployment}/predictions", as_file(ROWS)).json()["new"] == len(ROWS)
    assert turns == [deployment]
