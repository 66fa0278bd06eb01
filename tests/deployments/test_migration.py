"""A deployment as version 0.1.0 stored it, before a record could hold a number."""

from datetime import UTC, datetime

import pytest
from alembic import command
from fastapi.testclient import TestClient
from sqlalchemy import MetaData

from paritywatch.api.app import create_app
from paritywatch.store.keys import DEFAULT_PROJECT_ID
from paritywatch_migrations import configuration, migrate
from tests.deployments.bench import SPEC, Bench, counts, groups, record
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


@pytest.mark.parametrize("servers", [(), ("postgres", "redis")], ids=["sqlite", "postgres"])
def test_stored_records_keep_their_labels_and_still_take_outcomes(servers, tmp_path, request):
    with Stack(tmp_path, *map(request.getfixturevalue, servers)) as stack:
        with stack.store.engine.begin() as connection:
            command.upgrade(configuration(connection), "0003")
            old = MetaData()
            old.reflect(connection)
            connection.execute(old.tables["deployments"].insert(), DEPLOYMENT)
            shared = {"deployment_key": 7, "predicted_us": int(MOMENT.timestamp() * 1e6)}
            rows = [shared | {"id": id, "label": y, "cells": cells} for id, y, cells in RECORDS]
            connection.execute(old.tables["records"].insert(), rows)
        migrate(stack.store.engine)
        bench = Bench(stack, TestClient(create_app(stack.store)))
        bench.api.headers["Authorization"] = f"Bearer {stack.key('default')}"
        path = f"/v1/deployments/{DEPLOYMENT['id']}"
        assert bench.get(path)["spec"]["task"] == "classification"
        assert counts(bench.send(path, [record(1, y=1)])) == {"repeated": 1}
        assert counts(bench.label(path, [{"id": 4, "y": 0}])) == {"new": 1}
        assert {name: group["counts"] for name, group in groups(bench.audit(path)).items()} == {
            "a": {"tp": 1, "fp": 1, "tn": 0, "fn": 0},
            "b": {"tp": 0, "fp": 1, "tn": 0, "fn": 1},
        }
