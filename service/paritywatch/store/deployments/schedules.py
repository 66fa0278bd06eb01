"""Schedules: made, edited and deleted."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from paritywatch.monitoring import overview
from paritywatch.monitoring.alert_state import Evidence
from paritywatch.monitoring.spec import ScheduleSpec
from paritywatch.store import Store, deployments
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts
from paritywatch.store.tables import Deployment, DeploymentAudit, Schedule, Tick


def plan_of(schedule: Schedule) -> ScheduleSpec:
    return ScheduleSpec.model_validate(schedule.plan)


def show(schedule: Schedule) -> overview.Schedule:
    return overview.Schedule(
        **schedule.plan,
        id=schedule.id,
        deployment_id=schedule.deployment_id,
        next_run_at=schedule.next_run_at,
        smallest_detectable=Evidence.model_validate(schedule.evidence).detectable,
        created_at=schedule.created_at,
    )


def of_deployment(session: Session, deployment_id: str) -> Sequence[Schedule]:
    query = select(Schedule).filter_by(deployment_id=deployment_id).order_by(Schedule.id)
    return session.scalars(query).all()


def lock(session: Session, schedule_id: str) -> Schedule | None:
    """Held until the transaction ends. Ticks, edits and alerts all take turns on it."""
    touch = update(Schedule).filter_by(id=schedule_id).values(next_run_at=Schedule.next_run_at)
    return session.scalar(touch.returning(Schedule), execution_options={"populate_existing": True})


def add(store: Store, schedule_id: str, deployment_id: str, plan: ScheduleSpec) -> Schedule:
    with store.db.begin() as session:
        deployment = deployments.lock(session, deployment_id)
        store.settings.limits.enforce(
            "schedules",
            len(of_deployment(session, deployment_id)) + 1,
            "The deployment would have {} schedules",
            "Delete or edit one of them.",
        )
        schedule = Schedule(
            id=schedule_id, project_id=deployment.project_id, deployment_id=deployment_id, plan={}
        )
        set_plan(session, schedule, deployment, plan)
        session.add(schedule)
    return schedule


def set_plan(
    session: Session, schedule: Schedule, deployment: Deployment, plan: ScheduleSpec
) -> None:
    """Ticks that are overdue stay due, unless the times themselves have changed."""
    plan.check_retention(deployment.retention)
    plan = plan.model_copy(update={"timezone": plan.timezone or deployment.timezone})
    stored = plan.model_dump(mode="json")
    if any(schedule.plan.get(field) != stored[field] for field in ("cron", "timezone", "paused")):
        # If the clock has been set back, ticks that have fired lie ahead again.
        last = select(func.max(func.coalesce(Tick.missed_until, Tick.due_at)))
        fired, moment = session.scalar(last.where(Tick.schedule_id == schedule.id)), now(session)
        schedule.next_run_at = plan.next_tick(max(moment, fired or moment))
    schedule.plan = stored


def remove(session: Session, schedule_id: str) -> None:
    """Its open alerts resolve, since nothing would ever resolve them later."""
    if schedule := lock(session, schedule_id):
        alerts.follow(session, schedule, Evidence(), None)
        unsettled = DeploymentAudit.revisable_until.is_not(None) | DeploymentAudit.pending
        session.execute(
            update(DeploymentAudit)
            .filter_by(deployment_id=schedule.deployment_id, schedule_id=schedule_id)
            .where(unsettled)
            .values(revisable_until=None, stale=False, pending=False)
        )
        session.execute(delete(Schedule).filter_by(id=schedule_id))
