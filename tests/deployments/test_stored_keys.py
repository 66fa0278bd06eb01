"""The keys of stored JSON stay as they were released, whatever the code calls them."""

import json

from sqlalchemy import select

from paritywatch.store.tables import Job, Schedule
from tests.deployments.bench import midnight, only, record

REQUEST = {"deployment_id", "schedule_id", "window", "model_version", "revision"}


@only("sqlite")
def test_a_revised_audit_and_its_schedule_are_stored_under_the_released_keys(bench):
    deployment = bench.deploy()
    bench.send(deployment, [record(1, time=midnight(-3).isoformat())])
    bench.schedule(deployment, midnight(-2))
    bench.tick(midnight(-2))
    bench.work()
    bench.label(deployment, [{"id": 1, "y": 1}])
    bench.revise()
    with bench.store.db() as session:
        old, new = (session.get(Job, audit["id"]) for audit in bench.audits())
        state = session.scalar(
            select(Schedule.alert_state).filter_by(id=old.request["schedule_id"])
        )
    assert old.request.keys() == REQUEST | {"probe", "superseded_by"}
    assert new.request.keys() == REQUEST | {"supersedes"}
    assert json.loads(new.result).keys() == {
        "report",
        "model_version",
        "model_versions",
        "label_coverage",
    }
    assert {"standings", "attendance"} <= state.keys()
