"""Firing schedules. Any number of workers may try, and each tick still fires once."""

from collections import deque
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile

import structlog
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from paritywatch.errors import NotFoundError, TooManyError
from paritywatch.monitoring.alpha_spending import manual_allowance, tick_allowance
from paritywatch.monitoring.cron import ticks_after
from paritywatch.monitoring.periods import seconds_in
from paritywatch.store import Store, jobs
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
    plan, first = schedules.plan_of(seen), seen.next_run_at or moment
    # After a long downtime there are many ticks to count, so that is done without the lock.
    later = takewhile(lambda tick: tick <= moment, ticks_after(plan.cron, plan.zone, first))
    latest = deque(enumerate(chain([first], later), 1), store.settings.limits.catch_up_ticks + 1)
    with store.db.begin() as session:
        schedule = schedules.lock(session, seen.id)
        if schedule is None or (schedule.next_run_at, schedule.plan) != (first, seen.plan):
            return []
        schedule.next_run_at = plan.next_tick(latest[-1][1])
        # A probe cannot ask what the model would have said back then.
        room = min(_room(store, session, schedule), 1 if plan.probe else len(latest))
        missed, run = list(latest)[: len(latest) - room], list(latest)[len(latest) - room :]
        if missed:
            count, last = missed[-1]
            session.add(_tick(schedule, first, trigger="cron", missed=count, missed_until=last))
            log.warning("ticks missed", schedule_id=schedule.id, ticks=count)
        started = []
        for _, due_at in run:
            job = Job(id=new_id("audit"), project_id=schedule.project_id, kind="audit")
            _start(store, session, schedule, job, due_at, tick_allowance(plan.cron))
            session.add(_tick(schedule, due_at, trigger="cron", audit_id=job.id))
            started.append(job)
        return started


def run_now(store: Store, schedule_id: str, job: Job) -> None:
    """Start a blank job as if the schedule ticked this instant. Its own ticks stay as they are."""
    with store.db.begin() as session:
        if (schedule := schedules.lock(session, schedule_id)) is None:
            raise NotFoundError(f"Schedule {schedule_id} has been deleted.")
        if not _room(store, session, schedule):
            raise TooManyError("This schedule has too many unfinished audits. Wait for them.")
        moment = now(session)
        new_year = moment.replace(month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
        earlier = select(func.count()).where(
            Tick.schedule_id == schedule_id, Tick.trigger == "manual", Tick.due_at >= new_year
        )
        run = session.execute(earlier).scalar_one() + 1
        _start(store, session, schedule, job, moment, manual_allowance(schedule.plan["cron"], run))
        session.add(_tick(schedule, moment, trigger="manual", audit_id=job.id))
    jobs.publish(store, [job])


def notice_failures(store: Store) -> None:
    """A job can fail in many places, its worker's death among them, so failures are looked for."""
    with store.db() as session:
        failed = select(DeploymentAudit.schedule_id).join(DeploymentAudit.job)
        schedule_ids = session.scalars(failed.where(alerts.FAILED_UNSEEN).distinct()).all()
    for schedule_id in filter(None, schedule_ids):
        with store.db.begin() as session:
            if schedule := schedules.lock(session, schedule_id):
                alerts.note_failures(session, schedule)


def _room(store: Store, session: Session, schedule: Schedule) -> int:
    """A schedule that ticks faster than its audits end must not fill the queue."""
    unfinished = select(func.count()).where(
        DeploymentAudit.schedule_id == schedule.id,
        DeploymentAudit.pending,
        DeploymentAudit.revision == 1,
    )
    return max(0, store.settings.limits.catch_up_ticks - session.execute(unfinished).scalar_one())


def _tick(schedule: Schedule, due_at: datetime, **fields: object) -> Tick:
    owner = {"project_id": schedule.project_id, "schedule_id": schedule.id}
    return Tick(id=new_id("tick"), due_at=due_at, **owner, **fields)


def _start(
    store: Store, session: Session, schedule: Schedule, job: Job, due_at: datetime, allowance: float
) -> None:
    plan, job.published_at = schedules.plan_of(schedule), now(session)
    audit = audits.prepare(
        job,
        schedule.deployment_id,
        plan.window_at(due_at),
        plan.model_version,
        {"probe": schedule.plan["probe"]},
        schedule_id=schedule.id,
        due_at=due_at,
        allowance=allowance,
        pending=True,
    )
    if plan.probe:
        job.dataset_id = plan.probe.dataset_id
    else:
        windows = store.settings.limits.revised_windows
        crowded_out = islice(ticks_after(plan.cron, plan.zone, due_at), windows - 1, windows)
        too_old = due_at + timedelta(seconds=seconds_in(plan.revise_for))
        audit.revisable_until = min([too_old, *crowded_out])
        audit.revise_at = revisions.earliest_revision(store, job.published_at, 1)
    session.add(job)
