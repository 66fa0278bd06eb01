from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from paritywatch.store.jobs import retention
from paritywatch.store.tables import Job
from paritywatch_cli.cohort import ROLES, make_cohort

CSV = "p,g\n1,a\n0,b\n"
SPEC = {"prediction": "p", "sensitive": ["g"]}


def kept_after(bench, days):
    """Return the ids of the project's jobs that are left when they have been finished so long."""

    def listed():
        plurals = ("datasets", "audits", "mitigations")
        return {job["id"] for each in plurals for job in bench.get(f"/v1/{each}")["data"]}

    finished = update(Job).where(Job.id.in_(listed()), Job.finished_at.is_not(None))
    with bench.store.db.begin() as session:
        session.execute(finished.values(finished_at=datetime.now(UTC) - timedelta(days)))
    retention.purge_expired(bench.store)
    return listed()


def test_a_dataset_expires_with_its_rows_but_not_before_its_jobs_end(bench):
    dataset = bench.api.post("/v1/datasets?retention=p30d", content=CSV).json()
    assert dataset["retention"] == "P30D"
    assert kept_after(bench, 29) == {dataset["id"]}
    audit = bench.post("/v1/audits", dataset_id=dataset["id"], spec=SPEC)["id"]
    assert kept_after(bench, 31) == {dataset["id"], audit}
    bench.work()
    assert kept_after(bench, 31) == {audit}
    assert not any(dataset["id"] in str(path) for path in bench.stack.blobs())
    [entry] = bench.get("/v1/access-log", action="delete")["data"]
    assert (entry["operation"], entry["resource_id"]) == ("retention", dataset["id"])


def test_a_projects_periods_hold_for_its_jobs_that_have_none_and_spare_policies(bench):
    neighbor = bench.api.headers["Authorization"], bench.upload(CSV)
    assert kept_after(bench, 999) == {neighbor[1]}
    bench.switch_project()
    plain, own = bench.upload(make_cohort().head(600).write_csv()), bench.upload(CSV)
    bench.api.patch(f"/v1/datasets/{own}", json={"retention": "P2Y"}).raise_for_status()
    audit = bench.post("/v1/audits", dataset_id=own, spec=SPEC)["id"]
    mitigation = bench.post("/v1/mitigations", dataset_id=plain, spec=ROLES | {"score": "risk"})[
        "id"
    ]
    bench.work()
    bench.api.patch("/v1/project", json={"dataset_retention": "P7D"})
    bench.api.patch("/v1/project", json={"job_retention": "P1Y"})
    assert kept_after(bench, 8) == {own, audit, mitigation}
    assert kept_after(bench, 400) == {own, mitigation}
    for policy in bench.get("/v1/policies")["data"]:
        bench.api.delete(f"/v1/policies/{policy['id']}")
    assert kept_after(bench, 400) == {own}
    bench.api.headers["Authorization"] = neighbor[0]
    assert kept_after(bench, 999) == {neighbor[1]}
