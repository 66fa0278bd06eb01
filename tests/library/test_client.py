"""The client, against a real service."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import paritywatch
from paritywatch import Client
from paritywatch.client import transport
from paritywatch.client.jobs import Jobs
from paritywatch.readers import read_table
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.library.relay import relay
from tests.servers import free_port

SPEC = {"prediction": "p", "sensitive": "g"}
DEPLOYMENT = SPEC | {"id": "id", "timestamp": "time"}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("p,g\n" + "1,a\n0,b\n" * 50)
    return path


@pytest.fixture
def pauses(monkeypatch):
    """Record the client's pauses in place of waiting."""
    taken = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=taken.append))
    return taken


def test_ids_that_the_spec_does_not_name_are_not_sent(client):
    table = {
        "g": ["a", "b"] * 20,
        "p": [0, 0, 1, 1] * 10,
        "mrn": [f"MRN{n // 2}" for n in range(40)],
    }
    report = client.audit(table, sensitive="g", prediction="p")
    assert "repeated_ids" in [finding.code for finding in report.findings]
    [dataset], stored = client.datasets.list(), io.BytesIO()
    client.datasets.write_csv(dataset, stored)
    assert b"mrn" in stored.getvalue()
    assert b"MRN" not in stored.getvalue()


def test_a_frame_keeps_its_types_and_only_the_columns_in_use_are_sent(client):
    frame = pd.DataFrame(
        {
            "g": pd.Categorical(["a", "b", None, "b"] * 25),
            "score": np.array([0.7, 0.2, 0.7, np.nan] * 25, np.float32),
            "y": pd.array([True, False, None, True] * 25),
            "notes": [["private"]] * 100,
        }
    )
    spec = {"sensitive": "g", "score": "score", "label": "y", "threshold": np.float64(0.7)}
    remote, local = client.audit(frame, **spec), paritywatch.audit(frame, **spec)
    assert (remote.attributes, remote.findings) == (local.attributes, local.findings)
    [dataset] = client.datasets.list()
    assert dataset.columns == ["g", "score", "y"]
    assert client.audit(dataset, **spec) == client.audit(dataset.id, **spec) == remote
    assert len(list(client.datasets.list())) == 1


def test_a_lost_reply_creates_nothing_twice(embedded, key, client, file, pauses):
    faults = {"POST /v1/datasets": ["lost", 503], "POST /v1/audits": ["lost", 409]}
    with relay(embedded.url, faults) as (url, seen):
        assert Client(url, key).audit(file, **SPEC).verdict == "unfair"
    uploads = [body for line, body in seen if line.startswith("POST /v1/datasets")]
    assert uploads == [file.read_bytes()] * 3
    assert [job.kind for job in client.jobs.list()] == ["audit", "dataset"]
    assert pauses[0] < 1 < 7 <= pauses[1]


def test_a_delete_whose_reply_was_lost_has_succeeded(embedded, key, client, file, pauses):
    dataset = client.datasets.upload(file)
    with relay(embedded.url, {"DELETE": ["lost"]}) as (url, _):
        Client(url, key).datasets.delete(dataset)
    with pytest.raises(paritywatch.NotFoundError):
        client.datasets.delete(dataset)


def test_an_erasure_is_not_repeated_as_if_nothing_had_been_stored(embedded, key, client, pauses):
    deployment = client.deployments.create("d", **DEPLOYMENT)
    with (
        relay(embedded.url, {"POST": ["lost"]}) as (url, _),
        pytest.raises(paritywatch.UnavailableError),
    ):
        Client(url, key).deployments.erase(deployment, ids=[1])


def test_retries_end_and_a_job_that_may_still_run_is_named(embedded, key, client, pauses):
    with pytest.raises(paritywatch.UnavailableError, match="No answer from"):
        Client(f"http://127.0.0.1:{free_port()}", retries=3).jobs.get("audit_0")
    assert (len(pauses), pauses) == (3, sorted(pauses))
    job = client.jobs.get(client.datasets.upload({"g": ["a"]}))
    with (
        relay(embedded.url, {"GET": [502]}) as (url, _),
        pytest.raises(paritywatch.UnavailableError, match=f"wait for it again: {job.id}"),
    ):
        Client(url, key, retries=0).jobs.wait(job.model_copy(update={"status": "running"}))


def test_an_interrupt_cancels_the_job(client, monkeypatch):
    dataset = client.datasets.upload(make_cohort())

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Jobs, "_poll", interrupt)
        with pytest.raises(KeyboardInterrupt):
            client.study(dataset, **ROLES, features=["visits"], training={"epochs": 1000})
    [study] = client.jobs.list("study")
    with pytest.raises(paritywatch.ConflictError, match="was cancelled"):
        client.jobs.report(study)


def test_a_list_follows_its_pages(client):
    names = [str(number) for number in range(53)]
    for name in names:
        client.deployments.create(name, **DEPLOYMENT)
    assert [each.name for each in client.deployments.list()] == names[::-1]
    assert len(client.request("GET", "/v1/deployments", limit=2)["data"]) == 2


def test_refusals_are_our_own_errors_and_are_not_repeated(embedded, client, file, pauses):
    with pytest.raises(paritywatch.InputError, match="There is no column 'missing'"):
        client.audit(file, prediction="missing", sensitive="g")
    with pytest.raises(paritywatch.NotFoundError):
        client.audit("dataset_00", **SPEC)
    for key in ("unknown", embedded.key(scope="read")):
        with pytest.raises(paritywatch.AccessError):
            Client(embedded.url, key).datasets.upload(file)
    assert pauses == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.audit({}, **SPEC, treshold=1), "Did you mean `threshold`"),
        (lambda client: client.diagnose({}, **ROLES, model="file"), "`model_id`"),
        (lambda client: client.audit("missing.csv", **SPEC), "There is no file"),
        (lambda client: client.deployments.delete("schedule_00"), "no deployment's id"),
        (lambda client: client.jobs.get("audit_0/cancel"), "no job's id"),
        (lambda client: client.jobs.list("audits"), "Did you mean `audit`"),
        (lambda client: client.request("GET", "v1/audits"), "not a route"),
        (lambda client: client.deployments.update("deployment_0", name=object()), "JSON"),
        (lambda client: Client("localhost:8000"), "not a service's URL"),
        (lambda client: Client("http://localhost", "clé"), "API key"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sent(call, message):
    with pytest.raises(paritywatch.InputError, match=message):
        call(Client(f"http://127.0.0.1:{free_port()}", retries=0))


def test_a_table_read_with_decimal_commas_is_not_sent_without_them(client, tmp_path):
    (tmp_path / "rows.csv").write_text("g;score\na;0,125\nb;1,5\n")
    with pytest.raises(paritywatch.InputError, match="Pass the file's path"):
        client.audit(read_table(tmp_path / "rows.csv"), sensitive="g", score="score")


def test_the_repr_has_no_secret():
    assert (
        repr(Client("http://me:secret@localhost:8000", "key")) == "Client('http://localhost:8000')"
    )
