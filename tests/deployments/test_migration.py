"""A deployment, its schedule and its open alert, as version 0.1.0 stored them."""

from datetime import UTC, datetime

import pytest
from alembic import command
from fastapi.testclient import TestClient
from sqlalchemy import MetaData

from paritywatch.api.app import create_app
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch_migrations import configuration, migrate
from tests.deployments.bench import (
    ALL_TIME,
    PARITY,
    SPEC,
    Bench,
    codes,
    counts,
    groups,
    midnight,
    record,
    traffic,
)
from tests.stack import Stack

MOMENT = datetime(2026, 3, 1, 12, tzinfo=UTC)
DEPLOYMENT = {
    "id": "deployment_old",
    "project_id": DEFAULT_PROJECT_ID,
    "created_at": MOMENT,
    "key": 7,
    "name": "model",
    "spec": SPEC | {"negative": None, "criteria": ["equal_opportunity"]},
    "timezone": "UTC",
    "groups": {"g": ["a", "b"]},
}
# Each is an id, a label, and the cells: decision, score, weight and group.
RECORDS = [("1", 1, "1,,,0"), ("2", 0, "1,,,0"), ("3", 1, "0,,,1"), ("4", None, "1,,,1")]
OWNED = {"project_id": DEFAULT_PROJECT_ID, "created_at": MOMENT, "deployment_id": DEPLOYMENT["id"]}
BREACH = {
    "rate": "selection_rate",
    "class_name": None,
    "criteria": ["statistical_parity"],
    "reference": "a",
    "judged_on": "ratio",
    "estimate": {"value": 0.25, "low": 0.15, "high": 0.38},
    "confidence": 0.99994,
    "band": [0.8, 1.2],
    "audit_id": "audit_old",
    "window": {"start": "2026-02-27T00:00:00Z", "end": "2026-03-01T00:00:00Z"},
}
DUE = {"due_at": "2026-03-01T00:00:00Z"}
SCHEDULE = OWNED | {
    "id": "schedule_old",
    "plan": {"cron": "0 0 * * *", "timezone": "UTC", "window": "P2D", "delay": "PT0S"}
    | {"revise_for": "P30D", "model_version": None, "probe": None, "paused": True},
    "evidence": {
        "standings": [DUE | {"key": ["g", "b", "selection_rate", None], "breach": BREACH}],
        "latest_due_at": DUE["due_at"],
        "no_data": None,
        "detectable": [],
        "attendance": DUE | {"regular": [["g", "a"]], "present": [["g", "a"]]},
        "failure": None,
    },
}
ALERT = OWNED | {
    "id": "alert_old",
    "schedule_id": SCHEDULE["id"],
    "kind": "unfair",
    "topic": '["unfair", "g", "b"]',
    "concern": {"kind": "unfair", "attribute": "g", "group": "b", "breaches": [BREACH]}
    | {"message": "In g, 'b' is outside the band against 'a' in selection rate (a ratio of 0.25)."},
    "opened_by": "audit_old",
}


def upgraded(stack, **rows):
    """Store rows in the tables of version 0.1.0, and serve them after the migration."""
    with stack.store.engine.begin() as connection:
        command.upgrade(configuration(connection), "0003")
        old = MetaData()
        old.reflect(connection)
        for table, values in rows.items():
            connection.execute(old.tables[table].insert(), values)
    migrate(stack.store.engine)
    bench = Bench(stack, TestClient(create_app(stack.store)))
    bench.api.headers["Authorization"] = f"Bearer {stack.key('default')}"
    return bench


@pytest.mark.parametrize("servers", [(), ("postgres", "redis")], ids=["sqlite", "postgres"])
def test_stored_records_keep_their_labels_and_still_take_outcomes(servers, tmp_path, request):
    with Stack(tmp_path, *map(request.getfixturevalue, servers)) as stack:
        shared = {"deployment_key": 7, "predicted_us": int(MOMENT.timestamp() * 1e6)}
        rows = [shared | {"id": id, "label": y, "cells": cells} for id, y, cells in RECORDS]
        bench = upgraded(stack, deployments=DEPLOYMENT, records=rows)
        path = f"/v1/deployments/{DEPLOYMENT['id']}"
        assert bench.get(path)["spec"]["task"] == "classification"
        assert counts(bench.send(path, [record(1, y=1)])) == {"repeated": 1}
        assert counts(bench.label(path, [{"id": 4, "y": 0}])) == {"new": 1}
        assert {name: group["counts"] for name, group in groups(bench.audit(path)).items()} == {
            "a": {"tp": 1, "fp": 1, "tn": 0, "fn": 0},
            "b": {"tp": 0, "fp": 1, "tn": 0, "fn": 1},
        }
        bench.send(path, [record(5, time="2026-04-01")])
        assert "groups_absent" in codes(bench.audit(path, ALL_TIME | {"start": "2026-04-01"}))


@pytest.mark.parametrize("servers", [(), ("postgres", "redis")], ids=["sqlite", "postgres"])
def test_an_open_alert_carries_on_and_the_upgrade_opens_none(servers, tmp_path, request):
    """The rows hold an old shift and a lasting gap in `c`, and only `b` has an alert."""
    rows = [
        {"deployment_key": 7, "id": f"{day} {group} {n}", "cells": f"{int(n < selected)},,,{group}"}
        | {"predicted_us": int(midnight(day).timestamp() * 1e6)}
        for day in range(-28, 0)
        for group, selected in enumerate([36, 36, 18] if day < -4 else [10, 10, 6])
        for n in range(40)
    ]
    spec = SPEC | PARITY | {"negative": None}
    with Stack(
        tmp_path, *map(request.getfixturevalue, servers), outbound_allow="127.0.0.1"
    ) as stack:
        deployment = DEPLOYMENT | {"spec": spec, "groups": {"g": ["a", "b", "c"]}}
        bench = upgraded(
            stack, deployments=deployment, records=rows, schedules=SCHEDULE, alerts=ALERT
        )
        events, schedule = bench.listen(), f"/v1/schedules/{SCHEDULE['id']}"
        [before] = bench.alerts(status="open")
        assert before["message"] == ALERT["concern"]["message"]
        assert before["audit_url"] == "/v1/audits/audit_old/report.html"
        assert bench.get(schedule)["selection_margin"] == 0.2

        bench.post(f"{schedule}/run")
        bench.work()
        [after] = bench.alerts()
        assert (after["id"], after["status"], events()) == (before["id"], "open", [])
        assert "'b' (g) has been outside the band against 'a'" in after["message"]

        path = f"/v1/deployments/{DEPLOYMENT['id']}"
        bench.send(path, traffic(midnight(-1), 800, a=0.5, b=0.5, c=0.5))
        bench.post(f"{schedule}/run")
        bench.work()
        assert [(e["type"], e["data"]["id"]) for e in events()] == [("alert.resolved", ALERT["id"])]
