import pytest

from paritywatch.store.deployments import ticks
from tests.deployments.bench import groups, midnight, only
from tests.outbound.receiver import Receiver, reply
from tests.stack import problem

PANEL = "x,g,y,p\n" + "".join(f"{row % 10},{g},1,0\n" for g in "ab" for row in range(600))


def model(handicap):
    def answer(call):
        rows = call.json()["dataframe_split"]["data"]
        return reply(body={"predictions": [x / 10 - handicap * (g == "b") for x, g in rows]})

    return answer


@pytest.fixture
def server():
    with Receiver(model(0)) as server:
        yield server


@pytest.fixture
def probe(bench, server):
    endpoint = bench.post(
        "/v1/endpoints",
        url=f"{server.url}/invocations",
        protocol="mlflow",
        columns=["x", "g"],
        types={"g": "text"},
    )
    return {"endpoint_id": endpoint["id"], "dataset_id": bench.upload(PANEL), "threshold": 0.25}


def test_a_probe_audits_the_endpoints_answers_and_alerts_on_them(bench, server, probe):
    deployment = bench.deploy({"criteria": ["equal_opportunity"]})
    bench.schedule(deployment, midnight(-3), window=None, probe=probe, model_version="live")
    for day, handicap in [(-3, 0), (-2, 0.5), (-1, 0)]:
        server.answers[:] = [model(handicap)]
        bench.tick(midnight(day))
    audits = bench.audits(model_version="live")
    rates = [groups(audit)["b"]["rates"]["true_positive_rate"]["value"] for audit in audits]
    assert rates == [0.7, 0.2, 0.7]
    assert audits[0]["probe"] == probe
    spans = {alert["kind"]: (alert["opened_by"], alert["resolved_by"]) for alert in bench.alerts()}
    assert spans == dict.fromkeys(["unfair", "selection_shift"], (audits[1]["id"], audits[2]["id"]))


@only("sqlite")
def test_a_probe_does_not_catch_up_on_the_past(bench, probe):
    schedule = bench.schedule(bench.deploy(), midnight(-5), window=None, probe=probe)
    bench.tick(midnight(-1))
    assert [tick["missed"] for tick in bench.get(f"{schedule}/ticks")["data"]] == [0, 4]


@only("sqlite")
def test_an_endpoint_that_answers_for_too_few_rows_fails_the_audit_and_alerts(bench, server, probe):
    server.answers[:] = [reply(body={"predictions": [1]})]
    bench.schedule(bench.deploy(), midnight(-1), window=None, probe=probe)
    bench.tick(midnight(-1))
    ticks.check_for_failures(bench.store)
    assert bench.audits()[0]["error"]["status"] == 422
    assert [alert["kind"] for alert in bench.alerts()] == ["audit_failed"]


@only("sqlite")
def test_a_probe_that_cannot_work_is_refused_at_once(bench, probe):
    path = f"{bench.deploy()}/schedules"

    def create(**change):
        return bench.api.post(path, json={"cron": "0 0 * * *", "probe": probe | change})

    assert "no endpoint" in problem(create(endpoint_id="endpoint_1"), 404)
    assert "no column 'x'" in problem(create(dataset_id=bench.upload("g,y\na,1\n")), 422)
    assert "no column 'y'" in problem(create(dataset_id=bench.upload("g,x\na,1\n")), 422)


@pytest.mark.parametrize(("threshold", "selected"), [(None, 0.2), (0.25, 0.3)])
@only("sqlite")
def test_a_probe_selects_as_the_deployment_does_unless_it_has_a_threshold(
    bench, probe, threshold, selected
):
    deployment = bench.deploy(
        {"prediction": None, "score": "s", "top": 0.2, "lower_is_positive": True}
    )
    bench.schedule(deployment, midnight(-1), window=None, probe=probe | {"threshold": threshold})
    bench.tick(midnight(-1))
    assert groups(bench.audits()[0])["b"]["rates"]["selection_rate"]["value"] == selected


def classifier(negative, positive):
    def answer(call):
        rows = call.json()["dataframe_split"]["data"]
        return reply(body={"predictions": [positive if x >= 7 else negative for x, _ in rows]})

    return answer


@pytest.mark.parametrize(
    ("answer", "spec", "severities"),
    [
        (model(0), {"prediction": None, "score": "s"}, []),
        (classifier(0, 1), {"prediction": None, "score": "s"}, ["warning"]),
        (classifier(0, 1), {}, ["info"]),
        (classifier(1, 2), {}, ["warning"]),
    ],
)
@only("sqlite")
def test_classes_never_pass_for_scores(bench, server, probe, answer, spec, severities):
    server.answers[:] = [answer]
    bench.schedule(bench.deploy(spec), midnight(-1), window=None, probe=probe)
    bench.tick(midnight(-1))
    findings = bench.audits()[0]["report"]["findings"]
    assert [f["severity"] for f in findings if f["code"] == "endpoint_gives_classes"] == severities


@only("sqlite")
def test_a_rule_for_scores_does_not_change_an_endpoints_own_decisions(bench, server, probe):
    server.answers[:] = [classifier("no", "yes")]
    fields = {"columns": ["x", "g"], "types": {"g": "text"}, "output_classes": ["no", "yes"]}
    endpoint = bench.post("/v1/endpoints", url=server.url, protocol="mlflow", **fields)
    spec = {"prediction": None, "score": "s", "threshold": 40, "lower_is_positive": True}
    probe |= {"endpoint_id": endpoint["id"], "threshold": None}
    bench.schedule(bench.deploy(spec), midnight(-1), window=None, probe=probe)
    bench.tick(midnight(-1))
    assert groups(bench.audits()[0])["b"]["rates"]["selection_rate"]["value"] == 0.3
