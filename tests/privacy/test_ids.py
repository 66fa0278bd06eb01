"""Ids are planted, every kind of job is run on them, and then all that is stored is searched."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest
from sqlalchemy import select

from paritywatch.api.routes import datasets
from paritywatch.store.deployments import ticks
from paritywatch.store.jobs.redaction import without_values
from paritywatch.store.tables import Base
from tests.deployments.bench import midnight, only
from tests.outbound.receiver import Receiver, reply
from tests.stack import problem

MARK = "MRN-7391"
ROLES = {"label": "y", "sensitive": ["g"], "subject": "who"}
SCORED = ROLES | {"score": "s"}
STUDY = {"model": {"kind": "boosted_trees"}, "protocol": {"folds": 2}, "seeds": [1]}


def visits():
    random, row = np.random.default_rng(0), np.arange(600)
    who = pl.Series([f"{MARK}{n // 20:02}" for n in row])
    ill, x = random.random(600) < 0.5, random.normal(size=600)
    columns = {"who": who, "id": who + pl.Series(row).cast(str), "g": np.array(["a", "b"])[row % 2]}
    columns |= {"y": ill * 1, "s": 0.3 * ill + 0.7 * random.random(600), "x": x}
    # In `slipped`, one row has an id where a number belongs.
    columns |= {"side": row // 2 % 2, "slipped": pl.Series(x).cast(str).scatter(7, who[7])}
    return pl.DataFrame(columns).with_columns(time=pl.lit(midnight(-2).isoformat()))


def archive_with_a_missing_sample():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("labels.csv", f"index,label,gender\nfirst,1,f\n{MARK}00,0,m\n")
        with archive.open("first/first_voice.npy", "w") as file:
            np.save(file, np.ones((3, 2), np.float32))
    return content.getvalue()


def holding_ids(bench):
    """Return the tables and the blobs that hold a planted id."""
    with bench.store.db() as session:
        tables = Base.metadata.tables.items()
        found = {name for name, t in tables if MARK in str(session.execute(select(t)).all())}
    for path in bench.stack.blobs():
        is_table = path.suffix == ".parquet"
        if MARK.encode() in (
            pl.read_parquet(path).write_csv().encode() if is_table else path.read_bytes()
        ):
            found.add(path.name)
    return found


@pytest.mark.slow
@only("sqlite")
def test_once_the_rows_are_removed_no_id_is_left_anywhere(bench, monkeypatch):
    monkeypatch.setattr("paritywatch.api.rows.CHECKED_AT_SUBMIT_CELLS", 0)  # so that jobs fail
    bench.post("/v1/webhooks", url="http://127.0.0.1/never-called")
    table = visits()
    dataset = {"dataset_id": bench.upload(table.write_csv())}
    bench.post("/v1/audits", records=table.to_dicts(), spec=SCORED)
    for plural, spec in [
        ("audits", SCORED | {"strata": ["who"]}),
        ("audits", SCORED | {"search": ["x", "side"]}),
        ("mitigations", SCORED),
        ("diagnoses", SCORED | {"features": ["x"], "split": "side", "source": "who"}),
        ("studies", ROLES | STUDY | {"features": ["x"], "arms": [{"kind": "baseline"}]}),
        ("audits", SCORED | {"score": "slipped"}),
        ("audits", SCORED | {"label": "id"}),
        ("mitigations", SCORED | {"score": "slipped"}),
        ("diagnoses", SCORED | {"score": "slipped"}),
        ("studies", ROLES | STUDY | {"features": ["x"], "label": "id"}),
    ]:
        bench.post(f"/v1/{plural}", **dataset, spec=spec)
    monkeypatch.setattr(datasets, "READ_AT_ONCE_BYTES", 0)
    archive = bench.upload(archive_with_a_missing_sample())

    deployment = bench.deploy(SCORED | {"prediction": None})
    bench.post(f"{deployment}/predictions", **dataset)
    bench.schedule(deployment, midnight(-1))
    with Receiver(reply(500)) as server:
        columns = {"protocol": "mlflow", "columns": ["slipped"]}
        endpoint = bench.post("/v1/endpoints", url=server.url, **columns)
        probe = dataset | {"endpoint_id": endpoint["id"]}
        bench.schedule(deployment, midnight(-1), window=None, probe=probe)
        bench.tick(midnight(-1))
    for _ in ("part", "report"):  # of the study
        bench.work()
    ticks.check_for_failures(bench.store)
    problem(bench.api.get(f"/v1/datasets/{MARK}00"), 404)

    plurals = ("audits", "mitigations", "diagnoses", "studies")
    jobs = [job for plural in plurals for job in bench.get(f"/v1/{plural}")["data"]]
    assert sorted(job["status"] for job in jobs) == ["failed"] * 6 + ["succeeded"] * 7
    errors = [job["error"]["detail"] for job in jobs if job["error"]]
    assert any("Column 'slipped' holds [withheld] at line 9" in error for error in errors)
    assert "see line 3" in bench.get(f"/v1/datasets/{archive}")["error"]["detail"]
    assert {"records", "table.parquet"} <= holding_ids(bench)

    bench.api.delete(f"/v1/datasets/{dataset['dataset_id']}")
    for subject in table["who"].unique():
        bench.post(f"{deployment}/erasures", subject=subject)
    assert holding_ids(bench) == set()


@only("sqlite")
@pytest.mark.parametrize(
    "listed", [{"where": {"who": ["7"]}}, {"values": {"Who": {"missing": [7]}}}]
)
def test_a_spec_that_lists_subjects_is_refused(bench, listed):
    body = {"records": visits().to_dicts(), "spec": SCORED | listed}
    assert "stores no id" in problem(bench.api.post("/v1/audits", json=body), 422)


@pytest.mark.parametrize("cell", ["7391", "O'Hara", 'a "b" O\'Hara', "ends in \\", "a\nb"])
def test_an_error_keeps_its_own_words_and_loses_any_cell(cell):
    message = (
        "Column 'a' holds {} at line 2, beside {} and 'yes'. The model's {{\"a\": [1]}} helps."
    )
    redacted = without_values(message.format(repr(cell), repr(cell)), {"spec": {"positive": "yes"}})
    assert redacted == message.format("[withheld]", "[withheld]")
