"""Monitoring, set up through the client and through the command."""

import json
import shlex
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest

import paritywatch
from paritywatch.client import deployments
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.stack import run_in_process

NOW = datetime.now(UTC)
ROWS = make_cohort().with_row_index("visit").with_columns(time=NOW - timedelta(days=1))
AUDIT = ROLES | {"score": "risk", "reference": {"sex": "male"}}
SPEC = AUDIT | {"id": "visit", "timestamp": "time"}
WINDOW = (NOW.date() - timedelta(days=3), NOW.date() + timedelta(days=1))


def test_a_deployment_goes_from_its_batches_to_an_alert(client):
    deployment = client.deployments.create("triage", **SPEC, retention="P1Y")
    receipt = client.deployments.add_predictions(deployment, ROWS.drop("ill"), model_version="1")
    assert receipt.new == client.deployments.add_outcomes(deployment.id, ROWS).new == ROWS.height
    expected = paritywatch.audit(ROWS, **AUDIT).to_polars("comparisons")["value"].to_list()
    report = client.deployments.audit(deployment, *WINDOW)
    assert report.to_polars("comparisons")["value"].to_list() == pytest.approx(expected)

    schedule = client.schedules.create(deployment, cron="0 6 1 1 *", window="P7D", paused=True)
    assert client.schedules.run(schedule).verdict == "unfair"
    [alert] = client.alerts.list(deployment, status="open")
    assert (alert.kind, alert.group, alert.schedule_id) == ("unfair", "female", schedule.id)
    assert len(client.deployments.history(deployment).windows) == 2
    assert client.deployments.update(deployment, name="new").retention == "P1Y"
    assert client.deployments.update(deployment, retention=None).retention is None
    daily = client.schedules.create(deployment, cron="0 0 * * *", window="P1D", paused=True)
    past = client.schedules.backfill(daily, *(NOW.date() - timedelta(days=n) for n in (9, 7)))
    assert (past.ticks, [each.kind for each in past.alerts]) == (2, ["no_data"])
    assert "1 alert would have fired" in str(past)

    client.schedules.delete(schedule)
    assert client.alerts.get(alert).status == "resolved"
    client.deployments.delete(deployment)
    with pytest.raises(paritywatch.NotFoundError):
        client.alerts.list(deployment)


def test_a_batch_is_the_same_inline_and_as_an_upload_which_is_not_kept(client, monkeypatch):
    deployment = client.deployments.create("triage", **SPEC, threshold=0.7, timezone="Asia/Tokyo")
    batch = pd.DataFrame(
        {
            "visit": [1.0, 2.0],
            "time": pd.to_datetime(["2026-03-02 00:30:00.123456789"] * 2),
            "patient": [7, 2**60 + 1],
            "sex": pd.Categorical(["male", None]),
            "risk": pd.Series([0.7, 0.2], dtype="float32"),
        }
    )
    with pytest.raises(paritywatch.InputError):
        client.deployments.add_predictions(deployment, batch.assign(risk=float("inf")))
    assert client.deployments.add_predictions(deployment, batch).new == 2
    monkeypatch.setattr(deployments, "_INLINE_CELLS", 0)
    assert client.deployments.add_predictions(deployment, batch).repeated == 2
    with pytest.raises(paritywatch.ConflictError):
        client.deployments.add_predictions(deployment, batch.assign(risk=0.1))
    monkeypatch.setattr(deployments, "READ_AT_ONCE_BYTES", 0)
    assert client.deployments.add_predictions(deployment, batch).repeated == 2
    with pytest.raises(paritywatch.ConflictError):
        client.deployments.add_predictions(deployment, batch.assign(risk=0.1))
    assert list(client.datasets.list()) == []


def test_monitoring_is_set_up_by_commands_alone(embedded, key, client, tmp_path):
    def command(line, status=0):
        done = run_in_process(*shlex.split(line), server_url=embedded.url, api_key=key)
        assert done.returncode == status, done.stderr
        return done.stdout.strip() or done.stderr

    file = tmp_path / "rows.csv"
    ROWS.write_csv(file)
    roles = "--label ill --score risk --sensitive sex --subject patient --reference sex=male"
    deployment = command(f"deployments create triage --id visit --timestamp time {roles}")
    assert command(f"deployments predictions {deployment} {file}") == "Received 3,182: 3,182 new."
    assert "3,182 repeated" in command(f"deployments outcomes {deployment} {file}")
    assert list(client.datasets.list()) == []
    command(
        f"deployments audit {deployment} --start {WINDOW[0]} --end {WINDOW[1]} --fail-on unfair", 1
    )

    schedule = command(f"schedules create {deployment} --cron '0 6 1 1 *' --window P7D")
    assert "paused" in command(f"schedules pause {schedule}")
    assert "P14D" in command(f"schedules update {schedule} --window P14D")
    assert json.loads(command(f"schedules show {schedule} --json"))["paused"] is True
    assert "Verdict: unfair" in command(f"schedules run {schedule}")
    past = command(f"schedules backfill {schedule} --start {NOW.date() - timedelta(days=367)}")
    assert "would have fired" in " ".join(past.split())
    assert "-01-01 06:00 UTC" in command(f"schedules resume {schedule}")
    assert schedule in command(f"schedules list --deployment {deployment}")
    [alert] = json.loads(command("alerts list --status open --json"))
    assert "female" in command(f"alerts show {alert['id']}")
    assert "unfair" in command(f"deployments history {deployment} --html {tmp_path / 'page.html'}")
    assert "triage" in (tmp_path / "page.html").read_text()

    visits = ROWS.filter(pl.col("patient") == "synthetic-000").height
    assert (
        command(f"deployments erase {deployment} --subject synthetic-000")
        == f"Erased {visits} records."
    )
    shadow = f"deployments predictions {deployment} {file} --model-version 2 --shadow"
    assert "3,182 shadowed" in command(shadow)
    latest, *_ = json.loads(command(f"deployments batches {deployment} --json"))
    assert command(f"deployments undo {latest['id']}") == f"Undid {latest['id']}."
    command(f"deployments update {deployment} --threshold 0.4 --effective-from {NOW.date()}")
    assert client.deployments.get(deployment).changes[0].fields == ["threshold"]
    assert "P90D" in command(f"deployments update {deployment} --retention P90D")
    assert "triage" in command("deployments list")
    command(f"alerts delete {alert['id']}")
    command(f"schedules delete {schedule}")
    command(f"deployments delete {deployment}")
    assert "deployment" in command(f"deployments show {deployment}", 2)
