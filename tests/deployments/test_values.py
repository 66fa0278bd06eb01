"""`values`, `where` and `count` in the API."""

import pytest

from tests.deployments.bench import SPEC, only, record

VALUES = {
    "y": {"positive": ["A", "B"], "missing": [-1]},
    "g": {"merge": {"a": ["alpha"]}, "missing": [9]},
}


def sizes(report):
    return {group["name"]: group["rows"] for group in report["attributes"][0]["groups"]}


@only("sqlite")
def test_every_batch_is_recoded_once(bench):
    deployment = bench.deploy({"values": VALUES})
    bench.send(deployment, [record(1, g="Alpha", y="B")])
    bench.send(deployment, [record(2), record(3, g="b"), record(4, g=9)])
    outcomes = [{"id": 2, "y": "C"}, {"id": 3, "y": "A"}, {"id": 4, "y": -1}]
    assert bench.label(deployment, outcomes)["unlabeled"] == 1
    report = bench.audit(deployment)["report"]
    assert sizes(report) == {"a": 2, "b": 1}
    assert report["overall"]["rates"]["accuracy"]["value"] == pytest.approx(2 / 3)


@only("sqlite")
@pytest.mark.parametrize(
    "field", [{"where": {"site": ["x"]}}, {"count": "n"}, {"values": {"g": {"missing": ["\0"]}}}]
)
def test_a_deployment_refuses_by_name_what_it_cannot_store(bench, field):
    reply = bench.api.post("/v1/deployments", json={"name": "model", "spec": SPEC | field})
    assert reply.status_code == 422
    assert f"`{next(iter(field))}`" in reply.text or "NUL" in reply.text


@only("sqlite")
def test_an_audit_of_a_dataset_honors_all_three(bench):
    dataset = bench.upload(b"site,g,p,n\nx,alpha,1,3\nx,a,0,2\nx,b,1,4\ny,b,0,50\n")
    bench.work()
    fields = {"values": {"g": VALUES["g"]}, "where": {"site": ["x"]}, "count": "n"}
    spec = {"prediction": "p", "sensitive": ["g"], **fields}
    made = bench.post("/v1/audits", dataset_id=dataset, spec=spec)
    bench.work()
    assert sizes(bench.get(f"/v1/audits/{made['id']}")["report"]) == {"a": 5, "b": 4}
