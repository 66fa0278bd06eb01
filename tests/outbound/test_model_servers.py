"""Probing real MLServer and MLflow servers on loopback, with COMPAS."""

import csv
import math
import subprocess
from collections import Counter
from pathlib import Path

import httpx
import polars as pl
import pytest
from standardwebhooks import Webhook

from paritywatch.errors import InputError
from paritywatch.outbound.endpoint_spec import EndpointSpec
from paritywatch.settings import Settings
from paritywatch.table import Table
from paritywatch_workers.probing import EndpointScorer
from tests.conftest import ROOT
from tests.servers import eventually, free_port

PYTHON = ROOT / ".venv-model-servers" / "bin" / "python"
NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
SERVERS = {
    "open_inference": ("on_mlserver.py", "/v2/models/risk/ready", "/v2/models/risk/infer"),
    "mlflow": ("on_mlflow.py", "/ping", "/invocations"),
}
INPUT = {
    "columns": ["age", "priors_count", "sex"],
    "types": {"priors_count": "int64", "sex": "text"},
}
PROBABILITY = {
    "open_inference": {"output_name": "predict_proba", "output_column": 1},
    "mlflow": {"output_name": "high"},
}

pytestmark = pytest.mark.slow
only_mlserver = pytest.mark.parametrize("server", ["open_inference"], indirect=True)


@pytest.fixture(scope="module", params=SERVERS)
def server(request, tmp_path_factory):
    """The fields of an endpoint that scores with the server."""
    if not PYTHON.exists():
        pytest.skip("the model servers are not installed: see docs/endpoints.md")
    script, ready, path = SERVERS[request.param]
    folder, port = tmp_path_factory.mktemp(request.param), free_port()
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [PYTHON, Path(__file__).parent / "models" / script, str(port)],
            cwd=folder,
            env={"HOME": str(folder), "OMP_NUM_THREADS": "1", **NO_TELEMETRY},
            stdout=log,
            stderr=log,
        )

    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        return client.get(f"http://127.0.0.1:{port}{ready}").is_success

    try:
        with httpx.Client(trust_env=False) as client:
            eventually(answers, 120, ignoring=httpx.TransportError)
        address = {"url": f"http://127.0.0.1:{port}{path}", "protocol": request.param}
        yield address | INPUT | PROBABILITY[request.param]
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def compas(real_data):
    """As text, like any CSV, with the risk that the model should give each row."""
    with (real_data / "compas.csv").open() as file:
        rows = list(csv.DictReader(file))
    risks = [risk(int(row["age"]), int(row["priors_count"]), row["sex"]) for row in rows]
    return Table.from_records(rows), risks


def risk(age, priors, sex):
    return 1 / (1 + math.exp(0.04 * age - 0.15 * priors - 0.3 * (sex == "Male") - 0.5))


def predict(table, fields):
    settings = Settings(outbound_allow="127.0.0.1")
    scorer = EndpointScorer("endpoint_1", EndpointSpec(**fields), {}, settings, retry_seconds=())
    return scorer.predict(table).tolist()


def test_every_row_gets_the_score_that_the_models_formula_gives(server, compas):
    table, risks = compas
    assert predict(table, server) == pytest.approx(risks, rel=1e-12)


def test_empty_cells_and_a_batch_of_one_row_reach_the_model(server):
    table = Table.of({"age": ["", "50", "9"], "priors_count": [2, 0, 1], "sex": ["Male", "É", ""]})
    expected = pytest.approx([risk(30, 2, "Male"), risk(50, 0, "É"), risk(9, 1, None)])
    assert predict(table, server | {"batch_size": 1}) == expected
    assert predict(table, server) == expected


def test_a_request_that_the_model_refuses_says_what_to_check(server, compas):
    with pytest.raises(InputError, match=r"It answered [45]00 .* Check `columns`, `types`"):
        predict(compas[0], server | {"columns": ["age"], "types": {}})


@only_mlserver
def test_one_matrix_goes_row_by_row(server, compas):
    table, risks = compas
    coded = Table(table.frame.with_columns(pl.col("sex") == "Male"))
    assert predict(coded, server | {"input_name": "x", "types": {}}) == pytest.approx(risks)


@only_mlserver
def test_classes_become_decisions(server, compas):
    table, risks = compas
    classes = {"output_name": None, "output_column": None, "output_classes": ["low", "high"]}
    decisions = predict(table, server | classes)
    # At a risk of one half, the order of the formula's sums decides.
    assert all(d == (r > 0.5) for d, r in zip(decisions, risks, strict=True) if abs(r - 0.5) > 1e-9)
    assert 0.2 < sum(decisions) / table.rows < 0.8


def test_a_probe_audits_the_models_answers_and_its_alert_reaches_a_webhook(
    server, compas, real_data, caller, receiver
):
    def create(path, **body):
        return caller.post(f"/v1/{path}", json=body).raise_for_status().json()

    spec = {"id": "id", "timestamp": "at", "label": "two_year_recid", "score": "risk"}
    spec |= {"threshold": 0.401, "sensitive": ["sex"]}
    probe = {
        "endpoint_id": create("endpoints", **server)["id"],
        "dataset_id": caller.upload(real_data / "compas.csv"),
    }
    secret = create("webhooks", url=receiver.url, events=["alert.opened"])["secret"]
    deployment = create("deployments", name="risk", spec=spec)
    schedule = create(f"deployments/{deployment['id']}/schedules", cron="0 0 1 7 *", probe=probe)
    audit = caller.finish(caller.post(f"/v1/schedules/{schedule['id']}/run"))

    table, risks = compas
    cells = {(True, "1"): "tp", (True, "0"): "fp", (False, "0"): "tn", (False, "1"): "fn"}
    outcomes = zip(risks, table.column("two_year_recid"), strict=True)
    assert audit["report"]["overall"]["counts"] == Counter(
        cells[risk >= 0.401, label] for risk, label in outcomes
    )
    call = eventually(lambda: receiver.calls)[0]
    alert = Webhook(secret).verify(call.body, dict(call.headers))["data"]
    assert (alert["kind"], alert["opened_by"]) == ("unfair", audit["id"])
    assert alert == caller.get(f"/v1/alerts/{alert['id']}").json()
