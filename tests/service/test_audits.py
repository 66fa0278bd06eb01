import hashlib

import numpy as np
import polars as pl
import pytest
from sqlalchemy import select

import paritywatch
from paritywatch.fairness.report import Report
from paritywatch.store import jobs, resources
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch.store.tables import Job, Metric, new_id
from tests.fairness.reading import clustered, leaves
from tests.stack import problem

COMPAS = {
    "label": "two_year_recid",
    "score": "decile_score",
    "threshold": 5,
    "sensitive": ["race"],
    "reference": {"race": "Caucasian"},
}
SPEC = {"label": "y", "prediction": "p", "sensitive": ["g"]}
RECORDS = [{"y": y, "p": p, "g": g} for y, p, g in zip("1010", "1001", "aabb", strict=True)]


def test_compas_gives_propublicas_tables(embedded_api, real_data):
    file = real_data / "compas.csv"
    report = embedded_api.submit("audits", dataset_id=embedded_api.upload(file), spec=COMPAS)[
        "report"
    ]
    [race] = report["attributes"]
    counts = {group["name"]: group["counts"] for group in race["groups"]}
    assert report["overall"]["counts"] == {"tn": 2681, "fp": 1282, "fn": 1216, "tp": 2035}
    assert counts["African-American"] == {"tn": 990, "fp": 805, "fn": 532, "tp": 1369}
    assert counts["Caucasian"] == {"tn": 1139, "fp": 349, "fn": 461, "tp": 505}
    verdicts = {(c["group"], c["criterion"]): c["verdict"] for c in race["comparisons"]}
    assert verdicts["African-American", "equalized_odds"] == "unfair"
    assert verdicts["African-American", "equal_accuracy"] == "fair"
    assert report["provenance"]["data_sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()


def test_a_described_decision_gives_the_librarys_report(api):
    columns = clustered(0, subjects=120)
    columns |= {"site": columns["who"] % 3, "y": np.where(columns["y"], 1, None)}
    table = pl.DataFrame({name: values.tolist() for name, values in columns.items()})
    spec = {"label": "y", "score": "s", "subject": "who", "sensitive": ["g"], "strata": ["site"]}
    spec |= {"effect": "punitive", "top": 0.3, "lower_is_positive": True, "unit": "subject"}
    spec |= {"compare": "most_favored", "negligible": 0.01, "min_subjects": 20}
    spec |= {"unlabeled": "negative", "criteria": ["sufficiency", "auc_parity"]}
    audit = api.submit("audits", dataset_id=api.upload(table.write_csv()), spec=spec)
    served, expected = Report.model_validate(audit["report"]), paritywatch.audit(table, **spec)
    assert leaves(served) == pytest.approx(leaves(expected))
    assert served.provenance.spec == expected.provenance.spec


def test_inline_records_are_answered_at_once_and_kept(api):
    reply = api.post("/v1/audits", json={"spec": SPEC, "records": RECORDS})
    assert reply.status_code == 201
    assert reply.json()["report"]["overall"]["counts"] == {"tp": 1, "fp": 1, "tn": 1, "fn": 1}
    assert api.get(reply.headers["location"]).json() == reply.json()


def test_an_audit_outside_any_history_stores_no_rows_of_metrics(stack, api):
    audit = api.submit("audits", spec=SPEC, records=RECORDS)
    with stack.store.db() as session:
        assert session.scalars(select(Metric).filter_by(audit_id=audit["id"])).all() == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"label": "outcome"}, ["'outcome'", "y, p, g"]),
        ({"prediction": "s"}, ["'s'", "`score`"]),
        ({"label": "bad"}, ["'bad'", "maybe", "line 4"]),
        ({"sensitve": ["g"]}, ["spec.sensitve", "no such field"]),
        ({"reference": {"g": "c"}}, ["'c'"]),
        (
            {"prediction": None, "score": "s", "top": 0.5, "threshold": 0.5},
            ["`top`", "`threshold`"],
        ),
        ({"strata": ["site"]}, ["'site'", "y, p, g"]),
    ],
)
def test_what_is_wrong_is_said_at_submit_and_nothing_is_stored(embedded_api, change, words):
    rows = "y,p,g,s,bad\n1,1,a,.9,1\n0,0,a,.8,0\n1,0,b,.1,maybe\n0,1,b,.2,0\n"
    reply = embedded_api.post(
        "/v1/audits", json={"dataset_id": embedded_api.upload(rows), "spec": SPEC | change}
    )
    detail = problem(reply, 422)
    assert all(word in detail for word in words), detail
    assert embedded_api.get("/v1/audits").json() == {"data": [], "next_cursor": None}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"records": [{"p": NaN}]}', "records[0].p is NaN"),
        ('{"records": [', "not valid JSON"),
        ('{"spec": {"prediction": "p", "sensitive": ["g"]}}', "either `records` or `dataset_id`"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=["nan", "cut short", "no rows", "deep"],
)
def test_a_malformed_body_is_a_problem(embedded_api, body, words):
    reply = embedded_api.post(
        "/v1/audits", content=body, headers={"content-type": "application/json"}
    )
    assert words in problem(reply, 422)


def test_audits_are_listed_a_page_at_a_time_newest_first(api):
    made = [api.submit("audits", spec=SPEC, records=RECORDS)["id"] for _ in range(3)]
    first = api.get("/v1/audits", params={"limit": 2}).json()
    last = api.get("/v1/audits", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [audit["id"] for audit in first["data"] + last["data"]] == made[::-1]
    assert last["next_cursor"] is None


def test_cancelling_a_finished_audit_changes_nothing(api):
    audit = api.submit("audits", spec=SPEC, records=RECORDS)
    assert api.post(f"/v1/audits/{audit['id']}/cancel").json() == audit


def test_a_deleted_audit_is_gone(api):
    path = f"/v1/audits/{api.submit('audits', spec=SPEC, records=RECORDS)['id']}"
    assert api.delete(path).status_code == 204
    assert "There is no audit" in problem(api.get(path), 404)


def test_a_page_of_large_reports_ends_early(store):
    with store.db.begin() as session:
        for _ in range(3):
            job = Job(id=new_id("audit"), project_id=DEFAULT_PROJECT_ID, kind="audit", request={})
            jobs.record(session, job, b"x" * 3 * 2**20)
        first, cursor = resources.page(session, Job, DEFAULT_PROJECT_ID, cursor=None, limit=50)
        last, end = resources.page(session, Job, DEFAULT_PROJECT_ID, cursor=cursor, limit=50)
    assert (len(first), len(last), end) == (2, 1, None)
