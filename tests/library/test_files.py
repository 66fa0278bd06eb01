"""A file gives the same result in the library, on the command line and through the service."""

import gzip
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paritywatch
from paritywatch import InputError
from tests.readers.files import parquet, zipped
from tests.stack import run_in_process

ROWS = pd.DataFrame({"model": ["v1", "v2"] * 2, "g": list("aabb"), "p": [1, 0, 1, 1]})
SPEC = {"prediction": "p", "sensitive": ["g"]}
NESTED = ROWS.assign(odd=[{"host": "a"}] * 4)
# As in ProPublica's COMPAS file, a column that the spec uses is there twice.
TWINS = pd.concat([ROWS.assign(odd=1), ROWS.assign(odd=2)[["p", "odd"]]], axis=1)
CSV = TWINS.to_csv(index=False).encode()
SAVED = {
    "twins.csv": lambda path: path.write_bytes(CSV),
    "twins.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "twins.zip": lambda path: path.write_bytes(zipped({"a.csv": CSV})),
    "nested.jsonl": lambda path: NESTED.to_json(path, orient="records", lines=True),
    "nested.parquet": lambda path: path.write_bytes(parquet(NESTED)),
    "folder": lambda path: pq.write_to_dataset(pa.table(NESTED), path, ["g"]),
}
CAUSE = "named 'odd', and they differ|'odd' holds (a list or an object|lists or objects)"


def outcome(report):
    return report["attributes"], report["findings"]


@pytest.fixture(scope="module")
def expected():
    report = paritywatch.audit(ROWS, **SPEC)
    assert [finding.code for finding in report.findings] == ["several_models"]
    return outcome(report.model_dump(mode="json"))


@pytest.mark.parametrize("name", SAVED)
def test_an_odd_column_is_refused_only_by_a_spec_that_uses_it(name, client, expected, tmp_path):
    SAVED[name](path := tmp_path / name)
    done = run_in_process("audit", path, "--prediction", "p", "--sensitive", "g", "--json")
    assert outcome(json.loads(done.stdout)) == expected
    dataset = client.datasets.upload(path)
    assert outcome(client.audit(dataset, **SPEC).model_dump(mode="json")) == expected
    for audit, table in (paritywatch.audit, path), (client.audit, dataset):
        with pytest.raises(InputError, match=CAUSE):
            audit(table, **SPEC, subject="odd")


@pytest.mark.parametrize("frame", [TWINS, NESTED], ids=["twins", "nested"])
def test_an_uploaded_frame_keeps_the_reason_why_a_column_is_refused(frame, client, expected):
    dataset = client.datasets.upload(frame.set_index("g"))
    assert outcome(client.audit(dataset, **SPEC).model_dump(mode="json")) == expected
    with pytest.raises(InputError, match=CAUSE):
        client.audit(dataset, **SPEC, subject="odd")


def test_a_batch_is_refused_for_a_nested_label_and_not_for_an_unused_column(client):
    deployment = client.deployments.create("nested", **SPEC, label="y", id="id", timestamp="time")
    batch = NESTED.assign(id=range(4), time=pd.Timestamp.now("UTC"))
    with pytest.raises(InputError, match="'y' holds a list or an object"):
        client.deployments.add_predictions(deployment, batch.assign(y=batch["odd"]))
    assert client.deployments.add_predictions(deployment, batch).new == 4
    path, records = f"/v1/deployments/{deployment.id}/outcomes", [{"id": 0, "y": 1, "odd": [1]}]
    assert client.request("POST", path, {"records": records})["new"] == 1
