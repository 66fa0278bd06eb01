import numpy as np
import polars as pl
import pytest

import paritywatch
from paritywatch.fairness.report import Report
from tests.deployments.bench import DAY, counts, groups, midnight, only, record
from tests.fairness.reading import leaves
from tests.fairness.test_regression import cohort
from tests.outbound.receiver import Receiver, reply
from tests.stack import problem

REGRESSION = {"task": "regression"}


def rows(day, size=1500, **faults):
    """A day's records, in units of a thousand."""
    table = pl.DataFrame(cohort(-day, size, **faults)).with_columns(pl.col("y", "p") * 1000)
    time = (midnight(day) - DAY / 2).isoformat()
    return [each | {"id": f"{day}/{n}", "time": time} for n, each in enumerate(table.to_dicts())]


def without_labels(records):
    return [{name: each[name] for name in each if name != "y"} for each in records]


@pytest.mark.parametrize("spec", [{}, {"threshold": 11_000.5, "effect": "assistive"}])
def test_a_window_gives_the_report_of_the_same_rows_in_a_table(bench, spec):
    deployment, records = bench.deploy(REGRESSION | spec), rows(-1, 300, offset=1)
    outcomes = [{"id": each["id"], "y": each["y"]} for each in records]
    bench.label(deployment, outcomes[:100])  # These come before their predictions.
    bench.send(deployment, without_labels(records[:200]))
    bench.send(deployment, records[200:])
    bench.label(deployment, outcomes[100:190])
    for each in records[190:200]:
        each["y"] = None
    audit = bench.audit(deployment)
    roles = {"label": "y", "prediction": "p", "sensitive": "g", "reference": {"g": "a"}}
    expected = paritywatch.audit(records, **roles, **REGRESSION, **spec)
    assert leaves(Report.model_validate(audit["report"])) == pytest.approx(leaves(expected))
    assert sum(each["labeled"] for each in audit["label_coverage"]) == 290


def test_a_repeated_outcome_changes_nothing_and_a_corrected_one_replaces_it(bench):
    deployment, first = bench.deploy(REGRESSION), record(1, p=0.1, y=1 / 3)
    bench.send(deployment, [first])
    assert counts(bench.send(deployment, [first])) == {"repeated": 1}
    assert counts(bench.label(deployment, [{"id": 1, "y": 1 / 3}])) == {"repeated": 1}
    assert counts(bench.label(deployment, [{"id": 1, "y": -70_000.25}])) == {"corrected": 1}
    assert groups(bench.audit(deployment))["a"]["outcomes"]["mean"]["value"] == -70_000.25
    refused = bench.api.post(f"{deployment}/outcomes", json={"records": [{"id": 1, "y": "high"}]})
    assert "not a number" in problem(refused, 422)


@only("sqlite")
def test_numbers_sent_to_a_classification_get_an_error_that_suggests_the_task(bench):
    refused = bench.api.post(f"{bench.deploy()}/predictions", json={"records": rows(-1, 5)})
    assert "`task: regression`" in problem(refused, 422)


def test_a_bias_opens_an_alert_and_its_end_resolves_it(bench):
    deployment = bench.deploy(REGRESSION | {"criteria": ["bias_parity", "error_parity"]})
    schedule = bench.schedule(deployment, midnight(-3))
    for day, offset in [(-3, 0), (-2, 0.8), (-1, 0)]:
        bench.send(deployment, rows(day, offset=offset))
        bench.tick(midnight(day))
    audits, [alert] = bench.audits(), bench.alerts()
    assert (alert["opened_by"], alert["resolved_by"]) == (audits[1]["id"], audits[2]["id"])
    assert (alert["group"], alert["breaches"][-1]["rate"]) == ("b", "mean_error")
    [detectable] = bench.get(schedule)["smallest_detectable"]
    assert 1.2 < detectable["above"] < 2

    lines = {line["criterion"]: line for line in bench.get(f"{deployment}/history")["series"]}
    bias = lines["bias_parity"]
    assert (bias["judged_on"], lines["error_parity"]["judged_on"]) == ("difference", "ratio")
    differences = [point["difference"]["value"] for point in bias["points"]]
    assert differences == pytest.approx([0, -800, 0], abs=150)
    # The mean absolute deviation of a normal outcome is its standard deviation times √(2 / π).
    tolerance = 0.2 * 1000 * np.sqrt(5 * 2 / np.pi)
    tolerances = [point["tolerance"] for point in bias["points"]]
    assert tolerances == pytest.approx([tolerance] * 3, rel=0.08)
    assert bias["band"] == [-tolerances[-1], tolerances[-1]]
    assert "Bias parity" in bench.api.get(f"{deployment}/report.html").text


@only("sqlite")
def test_a_window_without_outcomes_is_undefined_until_they_revise_it(bench):
    deployment, records = bench.deploy(REGRESSION), rows(-1, offset=2)
    bench.schedule(deployment, midnight(-1))
    bench.send(deployment, without_labels(records))
    bench.tick(midnight(-1))
    assert bench.api.get(f"{deployment}/report.html").is_success
    bench.label(deployment, [{"id": each["id"], "y": each["y"]} for each in records])
    bench.revise()
    assert [
        audit["report"]["verdict"]
        for audit in (bench.get(f"/v1/audits/{each['id']}") for each in bench.audits())
    ] == ["undefined", "unfair"]
    assert [alert["kind"] for alert in bench.alerts(status="open")] == ["unfair"]


@only("sqlite")
def test_a_probe_s_answers_are_the_regression_s_predictions(bench):
    def answer(call):
        return reply(
            body={"predictions": [x + 2.5 for (x,) in call.json()["dataframe_split"]["data"]]}
        )

    panel = "x,g,y\n" + "".join(f"{x},{g},{x}\n" for g in "ab" for x in range(50))
    with Receiver(answer) as server:
        url = f"{server.url}/invocations"
        endpoint = bench.post("/v1/endpoints", url=url, protocol="mlflow", columns=["x"])
        probe = {"endpoint_id": endpoint["id"], "dataset_id": bench.upload(panel)}
        deployment = bench.deploy(REGRESSION)
        bench.schedule(deployment, midnight(-1), window=None, probe=probe)
        bench.tick(midnight(-1))
    assert groups(bench.audits()[0])["b"]["errors"]["mean_error"]["value"] == 2.5
    plan = {"cron": "0 0 * * *", "probe": probe | {"threshold": 3}}
    refused = bench.api.post(f"{deployment}/schedules", json=plan)
    assert "leave out the probe's `threshold`" in problem(refused, 422)
