"""The outbox on SQLite and on Postgres, with the test itself as the worker."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete, select, text, update

from paritywatch.store import jobs, keys
from paritywatch.store.jobs import leases
from paritywatch.store.outbound import events, outbox, webhooks
from paritywatch.store.outbound.outbox import DeliveryResult
from paritywatch.store.tables import Delivery, Job, Webhook, new_id
from paritywatch_migrations import migrate
from paritywatch_workers.delivery import deliver_next, start_due_deliveries
from tests.outbound.receiver import Receiver, reply
from tests.servers import eventually
from tests.stack import Stack

PROJECT = keys.DEFAULT_PROJECT_ID
EVERYTHING = ["alert.opened", "alert.resolved", "job.succeeded", "job.failed", "job.cancelled"]


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def migrated(request, tmp_path_factory):
    names = ("postgres", "redis") if request.param == "postgres" else ()
    servers = map(request.getfixturevalue, names)
    with Stack(tmp_path_factory.mktemp("outbox"), *servers, outbound_allow="127.0.0.1") as stack:
        migrate(stack.store.engine)
        yield stack.store


@pytest.fixture
def store(migrated):
    yield migrated
    change(migrated, delete(Webhook))


def change(store, statement):
    with store.db.begin() as session:
        session.execute(statement)


def subscribe(store, receiver, types=EVERYTHING, enabled=True):
    fields = {"url": receiver.url, "events": types, "enabled": enabled}
    row = Webhook(id=new_id("webhook"), project_id=PROJECT, secret=webhooks.new_secret(), **fields)
    return webhooks.add(store, row)


def emit(store, type="alert.opened", project=PROJECT, **data):
    with store.db.begin() as session:
        events.emit(session, project, type, data)


def deliveries(store):
    with store.db() as session:
        return session.scalars(select(Delivery).order_by(Delivery.id)).all()


def skip_the_wait(store):
    past = datetime.now(UTC) - timedelta(seconds=1)
    change(store, update(Webhook).values(busy_until=past))
    change(store, update(Delivery).where(Delivery.status == "pending").values(next_attempt_at=past))


def test_an_event_whose_cause_is_rolled_back_is_never_sent(store, receiver):
    subscribe(store, receiver)
    with store.db() as session:
        events.emit(session, PROJECT, "alert.opened", {})
        assert session.scalars(select(Delivery)).one()
        session.rollback()
    assert not deliver_next(store)


def test_an_event_goes_to_its_projects_enabled_webhooks_that_want_it(store, receiver):
    wanting = subscribe(store, receiver)
    subscribe(store, receiver, ["alert.resolved"])
    subscribe(store, receiver, enabled=False)
    emit(store)
    emit(store, project="project_other")
    assert [delivery.webhook_id for delivery in deliveries(store)] == [wanting.id]


def test_odd_text_and_unbounded_figures_make_valid_json(store, receiver):
    subscribe(store, receiver)
    emit(store, group='å\0"', high=float("inf"), at=datetime(2026, 1, 2, tzinfo=UTC))
    deliver_next(store)
    data = {"group": 'å\0"', "high": None, "at": "2026-01-02T00:00:00Z"}
    assert receiver.calls[0].json()["data"] == data


def test_a_job_ends_with_one_event_that_leaves_out_its_parts_and_its_error(store, receiver):
    subscribe(store, receiver)
    study, other, *parts = (
        Job(id=new_id(kind), project_id=PROJECT, kind=kind, request={})
        for kind in ("study", "audit", "study_part", "study_part")
    )
    jobs.submit(store, study)
    leases.split(store, leases.claim(store, study.id), parts)
    leases.succeed(store, leases.claim(store, parts[0].id), b"{}")
    leases.fail(store, leases.claim(store, parts[1].id), jobs.failure("It holds 'Jane Doe'."))
    jobs.submit(store, other)
    for job in (other, other, study):
        jobs.stop(store, job.id)
    bodies = [json.loads(delivery.body) for delivery in deliveries(store)]
    assert [(body["type"], body["data"]) for body in bodies] == [
        ("job.failed", {"id": study.id, "kind": "study", "status": "failed", "dataset_id": None}),
        (
            "job.cancelled",
            {"id": other.id, "kind": "audit", "status": "cancelled", "dataset_id": None},
        ),
    ]


def test_retries_follow_the_standards_schedule_and_then_stop(store, receiver):
    receiver.answers = [reply(500)]
    subscribe(store, receiver)
    emit(store)
    for wait in (5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400):
        before = datetime.now(UTC)
        assert deliver_next(store)
        due = deliveries(store)[0].next_attempt_at
        assert before + timedelta(0, wait) <= due <= datetime.now(UTC) + timedelta(0, wait * 1.1)
        assert wait == 5 or not deliver_next(store)
        skip_the_wait(store)
    assert deliver_next(store)
    [delivery] = deliveries(store)
    assert (delivery.status, delivery.next_attempt_at, len(receiver.calls)) == ("failed", None, 10)
    assert len({(call.headers["webhook-id"], call.body) for call in receiver.calls}) == 1


@pytest.mark.parametrize(("asked", "waited"), [("7200", 7200), ("9" * 400, 86_400)], ids=["", "∞"])
def test_retry_after_is_honored_up_to_a_day(store, receiver, asked, waited):
    receiver.answers = [reply(429, retry_after=asked)]
    subscribe(store, receiver)
    emit(store)
    deliver_next(store)
    wait = deliveries(store)[0].next_attempt_at - datetime.now(UTC)
    assert wait.total_seconds() == pytest.approx(waited, abs=60)


@pytest.mark.parametrize(("status", "goes_on"), [(400, True), (503, False)])
def test_a_refused_event_holds_up_no_other_but_an_overloaded_receiver_rests(
    store, receiver, status, goes_on
):
    store = replace(
        store, settings=store.settings.model_copy(update={"webhook_retry_seconds": [99]})
    )
    receiver.answers = [reply(status)]
    subscribe(store, receiver)
    emit(store)
    emit(store)
    assert [deliver_next(store), deliver_next(store)] == [True, goes_on]


def test_a_receiver_that_is_gone_disables_its_webhook(store, receiver):
    receiver.answers = [reply(410)]
    subscribe(store, receiver)
    emit(store)
    emit(store)
    assert [deliver_next(store), deliver_next(store)] == [True, False]
    emit(store)
    assert [delivery.status for delivery in deliveries(store)] == ["failed", "pending"]


def test_a_host_taken_off_the_allow_list_is_no_longer_called(store, receiver):
    subscribe(store, receiver)
    emit(store)
    deliver_next(replace(store, settings=store.settings.model_copy(update={"outbound_allow": ""})))
    [delivery] = deliveries(store)
    assert (delivery.status, receiver.connections) == ("pending", 0)
    assert "PARITYWATCH_OUTBOUND_ALLOW" in delivery.attempts[0]["error"]


def test_a_dead_workers_delivery_is_sent_again_and_its_late_failure_undoes_nothing(store, receiver):
    subscribe(store, receiver)
    emit(store)
    abandoned = outbox.claim(store)
    assert not deliver_next(store)
    skip_the_wait(store)
    assert deliver_next(store)
    outbox.settle(store, abandoned, DeliveryResult(1, 410, "It answered 410 Gone."))
    emit(store)
    assert [delivery.status for delivery in deliveries(store)] == ["succeeded", "pending"]


def test_racing_workers_send_each_event_once_and_in_order(store, receiver):
    subscribe(store, receiver)
    for number in range(25):
        emit(store, number=number)

    def work(_):
        while len(receiver.calls) < 25:
            if not deliver_next(store):
                time.sleep(0.01)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    skip_the_wait(store)
    assert not deliver_next(store)
    assert [call.json()["data"]["number"] for call in receiver.calls] == list(range(25))


def test_webhooks_take_turns_however_long_a_backlog_is(store, receiver):
    subscribe(store, receiver, ["job.succeeded"])
    with Receiver() as on_call:
        subscribe(store, on_call, ["alert.opened"])
        for type in ["job.succeeded"] * 5 + ["alert.opened"]:
            emit(store, type)
        deliver_next(store)
        deliver_next(store)
    assert len(receiver.calls) == len(on_call.calls) == 1


def test_receivers_that_never_answer_hold_up_no_other(store, receiver):
    with Receiver() as silent:
        silent.answers = [silent.hang]
        for target in [silent] * 9 + [receiver]:
            subscribe(store, target)
        emit(store)
        start_due_deliveries(store, threading.Event())
        eventually(lambda: receiver.calls and len(silent.calls) == 9)
        assert sum(len(delivery.attempts) for delivery in deliveries(store)) <= 1
    eventually(lambda: all(delivery.attempts for delivery in deliveries(store)))


def test_a_webhook_deleted_during_its_call_leaves_nothing_behind(store, receiver):
    receiver.answers = [lambda _: change(store, delete(Webhook)) or reply(500)]
    subscribe(store, receiver)
    emit(store)
    assert deliver_next(store)
    assert deliveries(store) == []


@pytest.mark.parametrize("migrated", ["postgres"], indirect=True)
def test_deleting_a_webhook_at_the_same_moment_does_not_fail_the_cause(store, receiver):
    def blocked():
        with store.db() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    subscribe(store, receiver)
    with ThreadPoolExecutor() as pool, store.db.begin() as deleting:
        deleting.execute(delete(Webhook))
        cause = pool.submit(emit, store)
        eventually(blocked)
    assert cause.exception() is None


def test_the_log_keeps_thirty_days(store, receiver):
    subscribe(store, receiver)
    emit(store)
    emit(store)
    for delivery, days in zip(deliveries(store), (31, 29), strict=True):
        born = datetime.now(UTC) - timedelta(days)
        change(store, update(Delivery).where(Delivery.id == delivery.id).values(created_at=born))
    outbox.remove_old(store)
    assert [kept.id for kept in deliveries(store)] == [delivery.id]
