"""Replies that move and keep less: brief views, compression, and audits that are not stored."""

import gzip

import numpy as np
import pytest
from sqlalchemy import LargeBinary, func, select

from paritywatch.store.tables import Job
from paritywatch_cli.cohort import ROLES
from tests.stack import problem

SPEC = {"label": "y", "prediction": "p", "sensitive": ["g"]}


@pytest.fixture(scope="module")
def body():
    """Thirty groups, of which one is selected too seldom by just enough to fail on its own."""
    records = [
        {"g": f"g{group:02}", "p": int(row < (88 if group == 7 else 150)), "y": int(y)}
        for group in range(30)
        for row, y in enumerate(np.random.default_rng(group).random(300) < 0.5)
    ]
    return {"records": records, "spec": SPEC | {"criteria": ["statistical_parity"]}}


def test_a_brief_audit_has_the_corrected_verdicts_the_summary_and_the_findings(api, body):
    reply = api.post("/v1/audits?view=brief", json=body)
    full = api.get(reply.headers["location"])
    brief, report = reply.json()["brief"], full.json()["report"]
    assert (reply.json()["report"], full.json()["brief"]) == (None, None)
    assert all(brief[field] == report[field] for field in ("verdict", "summary", "findings"))
    [attribute] = report["attributes"]
    by_group = {each["name"]: each["verdict"] for each in attribute["groups"] if each["verdict"]}
    assert {each["group"]: each["verdict"] for each in brief["comparisons"]} == by_group
    alone = {
        each["group"]: each["verdict"] for each in attribute["comparisons"] if each["deciding"]
    }
    assert (alone["g07"], by_group["g07"]) == ("unfair", "inconclusive")
    assert len(reply.content) < len(full.content) / 20
    assert api.get(reply.headers["location"], params={"view": "brief"}).json() == reply.json()


def test_a_brief_mitigation_and_diagnosis_keep_their_warnings(embedded_api, cohort):
    dataset = embedded_api.upload(cohort)
    jobs = {
        plural: embedded_api.submit(plural, dataset_id=dataset, spec=ROLES | {"score": "risk"})[
            "report"
        ]
        for plural in ("mitigations", "diagnoses")
    }
    mitigation, diagnosis = (
        embedded_api.get(f"/v1/{plural}?view=brief").json()["data"][0]["brief"] for plural in jobs
    )
    full = jobs["mitigations"]
    assert all(mitigation[field] == full[field] for field in ("recommended", "reason", "flags"))
    options = [
        (each["name"], each["audit"]["verdict"], each["flags"]) for each in full["candidates"]
    ]
    assert [
        (each["name"], each["verdict"], each["flags"]) for each in mitigation["options"]
    ] == options
    of_data = full["candidates"][0]["audit"]["findings"]
    assert of_data
    messages = " ".join(each["message"] for each in mitigation["findings"])
    assert all(finding["message"] in messages for finding in of_data)
    statuses = [[c["status"] for c in each["checks"]] for each in (diagnosis, jobs["diagnoses"])]
    assert statuses[0] == statuses[1]
    assert diagnosis["summary"] == jobs["diagnoses"]["summary"]


def test_a_list_can_leave_reports_out(api, body):
    made = [api.post("/v1/audits", json=body).json() for _ in range(2)]
    listed = api.get("/v1/audits?view=status").json()["data"]
    assert listed == [each | {"report": None} for each in reversed(made)]


def test_a_large_reply_is_compressed_only_for_a_client_that_accepts_it(api, body):
    location = api.post("/v1/audits", json=body).headers["location"]
    plain = api.get(location, headers={"accept-encoding": "identity"})
    with api.stream("GET", location, headers={"accept-encoding": "gzip"}) as packed:
        sent = b"".join(packed.iter_raw())
    assert "content-encoding" not in plain.headers
    assert gzip.decompress(sent) == plain.content
    assert len(sent) < len(plain.content) / 5
    assert "content-encoding" not in api.get(location, params={"view": "status"}).headers


def test_a_report_is_stored_compressed(stack, api, body):
    reply = api.post("/v1/audits", json=body)
    with stack.store.db() as session:
        size = select(func.length(Job.result.cast(LargeBinary))).filter_by(id=reply.json()["id"])
        assert session.scalar(size) < len(reply.content) / 8


def test_an_audit_that_is_not_stored_leaves_only_an_entry_in_the_access_log(stack, api, body):
    reply = api.post("/v1/audits?store=false", json=body, headers={"Idempotency-Key": "once"})
    audit = reply.json()
    assert (reply.status_code, audit["status"]) == (200, "succeeded")
    assert "location" not in reply.headers
    [entry] = api.get("/v1/access-log").json()["data"]
    assert (entry["operation"], entry["status"], entry["resource_id"]) == (
        "create_audit",
        200,
        None,
    )
    assert api.get("/v1/audits").json()["data"] == []
    with stack.store.db() as session:
        assert session.scalar(select(func.count()).where(Job.id == audit["id"])) == 0
    assert audit["report"] == api.post("/v1/audits", json=body).json()["report"]


def test_an_audit_whose_result_would_be_lost_is_refused(embedded_api, body):
    of_dataset = {"dataset_id": embedded_api.upload("y,p,g\n1,1,a\n0,1,b\n"), "spec": SPEC}
    assert "inline" in problem(embedded_api.post("/v1/audits?store=false", json=of_dataset), 422)
    problem(embedded_api.post("/v1/audits?store=false&view=status", json=body), 422)
