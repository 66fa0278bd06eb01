"""Alerts, which follow a schedule's alert state.

Each change emits its event in the same transaction. Callers that pass a schedule have locked it.
"""

from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.monitoring import overview
from paritywatch.monitoring.alert_state import AlertCondition, AlertState
from paritywatch.monitoring.looks import Look
from paritywatch.store import resources
from paritywatch.store.database import now
from paritywatch.store.outbound import events
from paritywatch.store.tables import Alert, DeploymentAudit, EventType, Job, Schedule, new_id

UNRECORDED_FAILURES = DeploymentAudit.pending & Job.state.in_(("failed", "cancelled"))
"""This selects scheduled audits that ended without a report, and are not yet in the alert state."""


def show(alert: Alert) -> overview.Alert:
    """Return the reply that shows an alert."""
    status = "open" if alert.resolved_at is None else "resolved"
    fields = {**alert.condition, "status": status, "opened_at": alert.created_at}
    return resources.show(overview.Alert, alert, **fields)


def record_success(
    session: Session, schedule: Schedule, audit: DeploymentAudit, look: Look
) -> None:
    """Update a schedule's alerts with an audit that has succeeded."""
    record_failures(session, schedule)
    window = audit.window
    state = _state(schedule).after(look, audit.audit_id, window, audit.due_at or window.end)
    set_state(session, schedule, state, audit.audit_id)


def record_failures(session: Session, schedule: Schedule) -> None:
    """Update a schedule's alerts with its audits that have failed since the last update."""
    ended = select(DeploymentAudit, Job.state).join(DeploymentAudit.job)
    ended = ended.where(DeploymentAudit.schedule_id == schedule.id, UNRECORDED_FAILURES)
    for audit, status in session.execute(ended.order_by(Job.finished_at)).all():
        audit.pending = False
        if status == "failed":
            state = _state(schedule).after_failure(audit.audit_id, audit.due_at or audit.window_end)
            set_state(session, schedule, state, audit.audit_id)


def dismiss(session: Session, schedule: Schedule, alert_id: str) -> None:
    """Resolve an open alert, and remove its condition from the schedule's state."""
    alert = session.get(Alert, alert_id, populate_existing=True)
    if alert and alert.resolved_at is None:
        set_state(
            session, schedule, _state(schedule).without(AlertCondition(**alert.condition)), None
        )


def set_state(
    session: Session, schedule: Schedule, state: AlertState, audit_id: str | None
) -> None:
    """Store a schedule's alert state, and open and resolve alerts to match it."""
    schedule.alert_state = state.model_dump(mode="json")
    conditions = {
        condition.topic: condition.model_dump(mode="json") for condition in state.conditions()
    }
    still_open = select(Alert).where(Alert.schedule_id == schedule.id, Alert.resolved_at.is_(None))
    for alert in session.scalars(still_open).all():
        if alert.topic in conditions:
            alert.condition = conditions.pop(alert.topic)
        else:
            alert.resolved_at, alert.resolved_by = now(session), audit_id
            _announce(session, "alert.resolved", alert)
    for topic, condition in conditions.items():
        alert = Alert(
            id=new_id("alert"),
            project_id=schedule.project_id,
            created_at=now(session),
            deployment_id=schedule.deployment_id,
            schedule_id=schedule.id,
            kind=condition["kind"],
            topic=topic,
            condition=condition,
            opened_by=audit_id,
        )
        session.add(alert)
        _announce(session, "alert.opened", alert)


def _state(schedule: Schedule) -> AlertState:
    return AlertState.model_validate(schedule.alert_state)


def _announce(session: Session, change: EventType, alert: Alert) -> None:
    events.emit(session, alert.project_id, change, show(alert).model_dump(mode="json"))
