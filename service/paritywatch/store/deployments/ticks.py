"""Firing schedules. Any number of workers may try, and each tick still fires once."""

from collections import deque
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.errors import TooManyError
from paritywatch.monitoring.alerts.alpha_spending import TickAlphas
from paritywatch.monitoring.cron import ticks_after
from paritywatch.monitoring.periods import seconds_in
from paritywatch.store import Store, jobs, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts, audits, revisions, schedules
from paritywatch.store.outages import is_outage
from paritywatch.store.tables import DeploymentAudit, Job, Schedule, Tick, new_id

log = structlog.get_logger(__name__)


def fire_due(store: Store, moment: datetime | None = None) -> None:
    """Run the ticks that are due by `moment`, which is now unless a test says otherwise."""
    with store.db() as session:
        moment = moment or now(session)
        due = select(Schedule).where(Schedule.next_run_at <= moment).order_by(Schedule.next_run_at)
        waiting = session.scalars(due).all()
    for schedule in waiting:
        try:
            jobs.publish(store, _fire(store, schedule, moment))
        except Exception as error:
            if is_outage(error):
                raise
            # One broken schedule must not silence all those after it.
            log.exception("schedule not fired", schedule_id=schedule.id)


def _fire(store: Store, seen: Schedule, moment: datetime) -> list[Job]:
    spec, first = schedules.spec_of(seen), seen.next_run_at or moment
    # After a long downtime there are many ticks to count, so that is done without the lock.
    later = takewhile(lambda tick: tick <= moment, ticks_after(spec.cron, spec.zone, first))
    latest = deque(enumerate(chain([first], later), 1), store.settings.limits.catch_up_ticks + 1)
    with store.db.begin() as session:
        schedule = resources.lock(session, Schedule, seen.id)
        if schedule is None or (schedule.next_run_at, schedule.plan) != (first, seen.plan):
            return []
        schedule.next_run_at = spec.next_tick(latest[-1][1])
        # A probe cannot ask what the model would have said back then.
        room = min(_free_capacity(store, session, schedule), 1 if spec.probe else len(latest))
        missed, run = list(latest)[: len(latest) - room], list(latest)[len(latest) - room :]
        if missed:
            count, last = missed[-1]
            session.add(_tick(schedule, first, trigger="cron", missed=count, missed_until=last))
            log.warning("ticks missed", schedule_id=schedule.id, ticks=count)
        started = []
        for _, due_at in run:
            job = Job(id=new_id("audit"), project_id=schedule.project_id, kind="audit")
            _start(store, session, schedule, job, due_at, TickAlphas.of_tick(spec, due_at))
            session.add(_tick(schedule, due_at, trigger="cron", audit_id=job.id))
            started.append(job)
        return started


def run_now(store: Store, schedule_id: str, job: Job) -> None:
    """Start a blank job as if the schedule ticked this instant. Its own ticks stay as they are."""
    with store.db.begin() as session:
        schedule = resources.lock_existing(session, Schedule, schedule_id)
        if not _free_capacity(store, session, schedule):
            raise TooManyError("This schedule has too many unfinished audits. Wait for them.")
        moment = now(session)
        new_year = moment.replace(month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
        manual = (Tick.schedule_id == schedule_id) & (Tick.trigger == "manual")
        run = resources.count(session, manual, Tick.due_at >= new_year) + 1
        alphas = TickAlphas.of_manual_run(schedules.spec_of(schedule), run)
        _start(store, session, schedule, job, moment, alphas)
        session.add(_tick(schedule, moment, trigger="manual", audit_id=job.id))
    jobs.publish(store, [job])


def check_for_failures(store: Store) -> None:
    """Record failed audits in their schedules' alerts, by polling, since a worker can die."""
    with store.db() as session:
        failed = select(DeploymentAudit.schedule_id).join(DeploymentAudit.job)
        schedule_ids = session.scalars(failed.where(alerts.UNRECORDED_FAILURES).distinct()).all()
    for schedule_id in filter(None, schedule_ids):
        with store.db.begin() as session:
            if schedule := resources.lock(session, Schedule, schedule_id):
                alerts.record_failures(session, schedule)


def _free_capacity(store: Store, session: Session, schedule: Schedule) -> int:
    """Return how many more audits may start, so that a fast schedule cannot fill the queue."""
    pending = (DeploymentAudit.schedule_id == schedule.id) & DeploymentAudit.pending
    unfinished = resources.count(session, pending, DeploymentAudit.revision == 1)
    return max(0, store.settings.limits.catch_up_ticks - unfinished)


def _tick(schedule: Schedule, due_at: datetime, **fields: object) -> Tick:
    owner = {"project_id": schedule.project_id, "schedule_id": schedule.id}
    return Tick(id=new_id("tick"), due_at=due_at, **owner, **fields)


def _start(
    store: Store,
    session: Session,
    schedule: Schedule,
    job: Job,
    due_at: datetime,
    alphas: TickAlphas,
) -> None:
    spec, job.published_at = schedules.spec_of(schedule), now(session)
    audit = audits.prepare(
        job,
        schedule.deployment_id,
        spec.window_at(due_at),
        spec.model_version,
        {"probe": spec.probe},
        schedule_id=schedule.id,
        due_at=due_at,
        alpha=alphas.own,
        long_alpha=alphas.long,
        pending=True,
    )
    if spec.probe:
        job.dataset_id = spec.probe.dataset_id
    else:
        windows = store.settings.limits.revised_windows
        crowded_out = islice(ticks_after(spec.cron, spec.zone, due_at), windows - 1, windows)
        too_old = due_at + timedelta(seconds=seconds_in(spec.revise_for))
        audit.revisable_until = min([too_old, *crowded_out])
        audit.revise_at = revisions.earliest_revision(store, job.published_at, 1)
    session.add(job)
