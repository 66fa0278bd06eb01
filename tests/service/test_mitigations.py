from paritywatch.mitigation import Policy
from paritywatch_cli.cohort import ROLES
from tests.stack import problem

SPEC = ROLES | {"score": "risk"}


def test_a_recommended_policy_decides_the_same_served_and_downloaded(api, cohort):
    mitigation = api.submit("mitigations", dataset_id=api.upload(cohort), spec=SPEC)
    report = mitigation["report"]
    candidates = {candidate["name"]: candidate for candidate in report["candidates"]}
    assert report["recommended"] != "none"
    path = f"/v1/policies/{candidates[report['recommended']]['policy_id']}"
    records = [{"risk": 0.42, "sex": sex} for sex in ("female", "MALE", "other")]
    served = api.post(f"{path}/decisions", json={"records": records}).json()
    assert served["decisions"] == [True, False, False]
    assert served["fallback_rows"] == [2]
    for download in (path, f"{path}/file"):
        assert Policy.from_json(api.get(download).content).decide(records).model_dump() == served

    listed = api.get("/v1/policies", params={"mitigation_id": mitigation["id"]}).json()["data"]
    assert {policy["id"] for policy in listed} == {c["policy_id"] for c in candidates.values()}
    api.delete(f"/v1/mitigations/{mitigation['id']}")
    problem(api.get(path), 404)


def test_a_mitigation_without_scores_is_refused_at_submit(embedded_api, cohort):
    body = {"dataset_id": embedded_api.upload(cohort), "spec": ROLES | {"prediction": "ill"}}
    assert "`score`" in problem(embedded_api.post("/v1/mitigations", json=body), 422)
