"""A service whose clock and workers a test turns by hand, and traffic with exact rates."""

import json
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

from sqlalchemy import select

from paritywatch.store.deployments import revisions, ticks
from paritywatch.store.jobs import leases
from paritywatch.store.tables import Delivery, Job, Schedule
from paritywatch_workers.attempts import Attempt, run_attempt
from paritywatch_workers.handlers import HANDLERS

SPEC = {
    "id": "id",
    "timestamp": "time",
    "label": "y",
    "prediction": "p",
    "sensitive": ["g"],
    "reference": {"g": "a"},
}
PARITY = {"criteria": ["statistical_parity"]}
ALL_TIME = {"start": "2000-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z"}
DAY = timedelta(days=1)
_ids = count()


def only(database):
    """For a test whose SQL other tests already run on both."""

    def mark(test):
        test.database = database
        return test

    return mark


def midnight(days_from_today):
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return today + days_from_today * DAY


def traffic(time, rows, **selection_rates):
    """For each group, `rows` predictions of which exactly that share is positive."""
    return [
        {"id": next(_ids), "time": time.isoformat(), "g": group, "p": int(row < rate * rows)}
        for group, rate in selection_rates.items()
        for row in range(rows)
    ]


def record(id, **fields):
    return {"id": id, "time": "2026-03-01T12:00:00Z", "g": "a", "p": 1} | fields


class Bench:
    def __init__(self, stack, client):
        self.stack, self.store, self.api = stack, stack.store, client
        self.switch_project()

    def switch_project(self):
        self.api.headers["Authorization"] = f"Bearer {self.stack.key()}"

    def clear(self):
        """So that no later test finds this one's schedules or deliveries."""
        for collection in ("/v1/webhooks", "/v1/schedules"):
            for resource in self.get(collection)["data"]:
                self.api.delete(f"{collection}/{resource['id']}")
        self.work()

    def limited(self, **limits):
        """The store under other limits."""
        settings = self.store.settings
        changed = {"limits": settings.limits.model_copy(update=limits)}
        return replace(self.store, settings=settings.model_copy(update=changed))

    def get(self, path, **query):
        reply = self.api.get(path, params=query)
        assert reply.is_success, reply.text
        return reply.json()

    def post(self, path, **body):
        reply = self.api.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def upload(self, content):
        return self.api.post("/v1/datasets", content=content).raise_for_status().json()["id"]

    def deploy(self, spec=None, **fields):
        """The path of a new deployment."""
        made = self.post("/v1/deployments", name="model", spec=SPEC | (spec or {}), **fields)
        return f"/v1/deployments/{made['id']}"

    def send(self, deployment, records, **fields):
        return self.post(f"{deployment}/predictions", records=records, **fields)

    def label(self, deployment, records):
        return self.post(f"{deployment}/outcomes", records=records)

    def audit(self, deployment, window=ALL_TIME, **fields):
        id = deployment.rpartition("/")[2]
        made = self.post("/v1/audits", deployment_id=id, window=window, **fields)
        self.work()
        audit = self.get(f"/v1/audits/{made['id']}")
        assert audit["status"] == "succeeded", audit["error"]
        return audit

    def schedule(self, deployment, first_tick=None, **fields):
        """The path of a daily schedule, made as if just before `first_tick`."""
        plan = {"cron": "0 0 * * *", "window": "P1D"} | fields
        id = self.post(f"{deployment}/schedules", **plan)["id"]
        if first_tick:
            with self.store.db.begin() as session:
                session.get_one(Schedule, id).next_run_at = first_tick
        return f"/v1/schedules/{id}"

    def tick(self, moment):
        ticks.fire_due(self.store, moment)
        self.work()

    def revise(self):
        revisions.revise_stale(self.store)
        self.work()

    def queued(self):
        with self.store.db() as session:
            return session.scalars(select(Job.id).filter_by(state="queued").order_by(Job.id)).all()

    def work(self, *job_ids):
        for job_id in job_ids or self.queued():
            job = leases.claim(self.store, job_id)
            run_attempt(Attempt(self.store, job, threading.Event()), HANDLERS[job.kind])

    def audits(self, **filters):
        """Oldest first."""
        return self.get("/v1/audits", limit=200, **filters)["data"][::-1]

    def alerts(self, **filters):
        return self.get("/v1/alerts", **filters)["data"][::-1]

    def listen(self, events=("alert.opened", "alert.resolved"), **fields):
        """Returns a function that gives the alert events queued since, which nothing delivers."""
        webhook = self.post("/v1/webhooks", url=f"{self.stack.url}/unused", events=events, **fields)

        def queued():
            query = select(Delivery.body).filter_by(webhook_id=webhook["id"]).order_by(Delivery.id)
            with self.store.db() as session:
                return list(map(json.loads, session.scalars(query)))

        return queued


class Days:
    """A deployment with a daily schedule, lived through one day at a time."""

    def __init__(self, bench, spec=PARITY, **plan):
        self.bench, self.day, self.events = bench, -10, bench.listen()
        self.deployment = bench.deploy(spec)
        self.schedule = bench.schedule(self.deployment, midnight(self.day + 1), **plan)

    def fire(self, rows=0, **rates):
        return self.fire_with(traffic(midnight(self.day), rows, **rates))

    def fire_with(self, rows):
        time = midnight(self.day).isoformat()
        self.sent = [{"id": next(_ids), "time": time} | row for row in rows]
        self.bench.send(self.deployment, self.sent)
        self.day += 1
        ticks.fire_due(self.bench.store, midnight(self.day))
        return self.bench.queued()[-1]

    def live(self, **day):
        self.fire(**day)
        self.bench.work()
        return self.open()

    def live_with(self, rows):
        self.fire_with(rows)
        self.bench.work()
        return self.open()

    def open(self):
        return [(alert["kind"], alert["group"]) for alert in self.bench.alerts(status="open")]

    def changes(self):
        return [(event["type"], event["data"]["kind"]) for event in self.events()]


def counts(receipt):
    return {
        name: number
        for name, number in receipt.items()
        if number and name not in ("received", "batch_id")
    }


def groups(audit, attribute=0):
    return {group["name"]: group for group in audit["report"]["attributes"][attribute]["groups"]}


def codes(audit):
    return [finding["code"] for finding in audit["report"]["findings"]]
