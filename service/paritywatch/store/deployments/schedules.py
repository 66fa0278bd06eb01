"""The creation, editing and deletion of schedules."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from paritywatch.monitoring import overview
from paritywatch.monitoring.alerts.state import AlertState
from paritywatch.monitoring.spec import ScheduleSpec
from paritywatch.reporting.format import HIDDEN
from paritywatch.store import Store, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts
from paritywatch.store.tables import Deployment, DeploymentAudit, Schedule, Tick


def spec_of(schedule: Schedule) -> ScheduleSpec:
    """Parse a schedule's stored spec."""
    return ScheduleSpec.model_validate(schedule.plan)


def show(schedule: Schedule) -> overview.Schedule:
    """Return the reply that shows a schedule."""
    state = alerts.state_of(schedule)
    baseline = state.baseline and state.baseline.source
    found = {"smallest_detectable": state.detectable, "baseline": baseline}
    if state.hides_figures:
        baseline = baseline and baseline.model_copy(update={"rows": HIDDEN})
        found = {"smallest_detectable": None, "baseline": baseline}
    plan = dict(ScheduleSpec.model_construct(**schedule.plan))  # This fills in newer defaults.
    return resources.show(overview.Schedule, schedule, **plan, **found)


def of_deployment(session: Session, deployment_id: str) -> Sequence[Schedule]:
    """Return a deployment's schedules, oldest first."""
    query = select(Schedule).filter_by(deployment_id=deployment_id).order_by(Schedule.id)
    return session.scalars(query).all()


def add(store: Store, schedule: Schedule, deployment_id: str, spec: ScheduleSpec) -> None:
    """Fill in a blank schedule and store it, unless its deployment has reached the limit."""
    with store.db.begin() as session:
        deployment = resources.lock_existing(session, Deployment, deployment_id)
        count = resources.count(session, Schedule.deployment_id == deployment_id) + 1
        excess, hint = "The deployment would have {} schedules", "Delete or edit one of them."
        store.settings.limits.enforce("schedules", count, excess, hint)
        schedule.deployment_id, schedule.plan = deployment_id, {}
        set_spec(session, schedule, deployment, spec)
        session.add(schedule)


def set_spec(
    session: Session, schedule: Schedule, deployment: Deployment, spec: ScheduleSpec
) -> None:
    """Replace a schedule's spec. Overdue ticks stay due, unless its timing has changed."""
    spec.check_retention(deployment.retention)
    spec = spec.model_copy(update={"timezone": spec.timezone or deployment.timezone})
    stored = spec.model_dump(mode="json")
    if any(schedule.plan.get(field) != stored[field] for field in ("cron", "timezone", "paused")):
        # If the clock has been set back, ticks that have fired lie ahead again.
        last = select(func.max(func.coalesce(Tick.missed_until, Tick.due_at)))
        fired, moment = session.scalar(last.where(Tick.schedule_id == schedule.id)), now(session)
        schedule.next_run_at = spec.next_tick(max(moment, fired or moment))
    if schedule.plan and any(schedule.plan[f] != stored[f] for f in ("model_version", "probe")):
        schedule.alert_state = schedule.alert_state | {"baseline": None, "carried": None}
    schedule.plan = stored


def remove(session: Session, schedule_id: str) -> None:
    """Delete a schedule and resolve its open alerts, since nothing would resolve them later."""
    if schedule := resources.lock(session, Schedule, schedule_id):
        alerts.set_state(session, schedule, AlertState(), None)
        unsettled = DeploymentAudit.revisable_until.is_not(None) | DeploymentAudit.pending
        session.execute(
            update(DeploymentAudit)
            .filter_by(deployment_id=schedule.deployment_id, schedule_id=schedule_id)
            .where(unsettled)
            .values(revisable_until=None, stale=False, pending=False)
        )
        session.execute(delete(Schedule).filter_by(id=schedule_id))
