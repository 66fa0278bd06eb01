from datetime import UTC, datetime

from sqlalchemy import select, update

from paritywatch.monitoring.periods import microseconds
from paritywatch.store.deployments import retention
from paritywatch.store.tables import Deployment, Record
from tests.deployments.bench import codes, counts, midnight, record
from tests.stack import problem


def key_of(bench, deployment):
    with bench.store.db() as session:
        return session.get(Deployment, deployment.rpartition("/")[2]).key


def ids(bench, key):
    with bench.store.db() as session:
        return set(session.scalars(select(Record.id).filter_by(deployment_key=key)))


def aged(*days):
    return [record(day, time=midnight(-day).isoformat()) for day in days]


def test_rows_past_the_retention_period_are_left_out_at_once_and_then_deleted(bench, monkeypatch):
    monkeypatch.setattr(retention, "_PURGED_AT_ONCE", 1)
    deployment, other = bench.deploy(), bench.deploy()
    for each in (deployment, other):
        bench.send(each, aged(1, 20, 21, 22, 23, 24))
    assert bench.api.patch(deployment, json={"retention": "P10D"}).json()["retention"] == "P10D"
    audit = bench.audit(deployment)
    assert audit["report"]["rows"]["received"] == 1
    assert "window_past_retention" in codes(audit)
    assert counts(bench.send(deployment, aged(2, 30))) == {"new": 1, "expired": 1}
    retention.purge_expired(bench.store)
    assert ids(bench, key_of(bench, deployment)) == {"1", "2"}
    assert len(ids(bench, key_of(bench, other))) == 6


def test_a_longer_period_brings_no_half_deleted_rows_back(bench):
    deployment = bench.deploy()
    bench.send(deployment, aged(1, 20))
    bench.api.patch(deployment, json={"retention": "P10D"})
    assert bench.api.patch(deployment, json={"name": "renamed"}).json()["retention"] == "P10D"
    assert bench.api.patch(deployment, json={"retention": None}).json()["retention"] is None
    audit = bench.audit(deployment)
    assert audit["report"]["rows"]["received"] == 1
    assert "window_past_retention" in codes(audit)


def test_an_outcome_that_waits_in_vain_expires_too(bench):
    deployment = bench.deploy(retention="P10D")
    key = key_of(bench, deployment)
    bench.label(deployment, [{"id": id, "y": 1} for id in (1, "old", "young")])
    with bench.store.db.begin() as session:
        waited = update(Record).where(Record.deployment_key == key, Record.id != "young")
        session.execute(waited.values(waiting_us=microseconds(datetime(2020, 1, 1, tzinfo=UTC))))
    bench.send(deployment, aged(1))
    retention.purge_expired(bench.store)
    assert ids(bench, key) == {"1", "young"}


def test_a_schedule_cannot_reach_past_the_retention_period(bench):
    deployment = bench.deploy(retention="P10D")
    plan = {"cron": "0 0 * * *", "window": "P7D", "delay": "P3D"}
    assert "P10D removes" in problem(bench.api.post(f"{deployment}/schedules", json=plan), 422)
    bench.schedule(deployment, window="P7D")
    assert "P5D removes" in problem(bench.api.patch(deployment, json={"retention": "P5D"}), 422)


def test_erasure_removes_one_subjects_rows_and_no_others(bench):
    deployment, other = bench.deploy({"subject": "who"}), bench.deploy({"subject": "who"})
    for each in (deployment, other):
        bench.send(each, [record(1, who=7, y=1), record(2, who=7), record(3, who="007")])
    bench.label(deployment, [{"id": 4, "y": 1, "who": 7}])
    before = bench.audit(deployment)
    assert bench.post(f"{deployment}/erasures", subject=7) == {"erased": 3}
    assert bench.post(f"{deployment}/erasures", subject="7") == {"erased": 0}
    assert ids(bench, key_of(bench, deployment)) == {"3"}
    assert len(ids(bench, key_of(bench, other))) == 3
    assert bench.get(f"/v1/audits/{before['id']}") == before


def test_without_a_subject_column_records_are_erased_by_id(bench):
    deployment = bench.deploy()
    bench.send(deployment, [record(1), record(2)])
    assert "`ids`" in problem(bench.api.post(f"{deployment}/erasures", json={"subject": 1}), 422)
    assert "either" in problem(bench.api.post(f"{deployment}/erasures", json={}), 422)
    assert "ids[0]" in problem(bench.api.post(f"{deployment}/erasures", json={"ids": [True]}), 422)
    assert bench.post(f"{deployment}/erasures", ids=[1, "9"]) == {"erased": 1}
    assert counts(bench.send(deployment, [record(1, p=0)])) == {"new": 1}


def test_a_deleted_deployment_takes_its_rows_and_leaves_its_reports(bench):
    deployment, events = bench.deploy(), bench.listen()
    key, schedule = key_of(bench, deployment), bench.schedule(deployment)
    bench.send(deployment, aged(5))
    done = bench.post(f"{schedule}/run")
    bench.work()
    waiting = bench.post(f"{schedule}/run")
    assert bench.api.delete(deployment).status_code == 204
    bench.work()
    assert ids(bench, key) == set()
    assert bench.get("/v1/schedules")["data"] == bench.alerts() == []
    assert [event["type"] for event in events()] == ["alert.opened", "alert.resolved"]
    assert bench.get(f"/v1/audits/{done['id']}")["status"] == "succeeded"
    assert "has been deleted" in bench.get(f"/v1/audits/{waiting['id']}")["error"]["detail"]


def test_erasure_finds_waiting_outcomes_however_and_whenever_their_subject_was_given(bench):
    deployment = bench.deploy({"subject": "who"})
    bench.label(deployment, [{"id": 1, "y": 1, "who": "Jose\u0301"}, {"id": 2, "y": 1}])
    bench.label(deployment, [{"id": 2, "y": 1, "who": "Jos\xe9"}, {"id": 3, "y": 1, "who": "NA"}])
    assert bench.post(f"{deployment}/erasures", subject="Jose\u0301") == {"erased": 2}
    assert ids(bench, key_of(bench, deployment)) == {"3"}
