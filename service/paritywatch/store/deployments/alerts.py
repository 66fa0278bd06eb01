"""Alerts, which follow a schedule's alert state.

Each change emits its event in the same transaction. Callers that pass a schedule have locked it.
"""

from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.monitoring import overview
from paritywatch.monitoring.alerts import kinds
from paritywatch.monitoring.alerts.conditions import AlertCondition
from paritywatch.monitoring.alerts.evidence import Evidence
from paritywatch.monitoring.alerts.state import AlertState
from paritywatch.outbound.chat import Notice
from paritywatch.store import resources
from paritywatch.store.database import now
from paritywatch.store.outbound import events
from paritywatch.store.tables import (
    Alert,
    Deployment,
    DeploymentAudit,
    EventType,
    Job,
    Schedule,
    new_id,
)

UNRECORDED_FAILURES = DeploymentAudit.pending & Job.state.in_(("failed", "cancelled"))
"""This selects scheduled audits that ended without a report, and are not yet in the alert state."""


def show(alert: Alert) -> overview.Alert:
    """Return the reply that shows an alert."""
    status = "open" if alert.resolved_at is None else "resolved"
    condition = AlertCondition.model_validate(alert.condition)
    url = _audit_path(condition.audit_id or alert.opened_by, failed=alert.kind == "audit_failed")
    fields = {**dict(condition), "status": status, "opened_at": alert.created_at, "audit_url": url}
    return resources.show(overview.Alert, alert, **fields)


def record_success(session: Session, schedule: Schedule, evidence: Evidence) -> None:
    """Update a schedule's alerts with an audit that has succeeded."""
    record_failures(session, schedule)
    state = kinds.after_success(state_of(schedule), evidence)
    set_state(session, schedule, state, evidence.audit_id)


def record_failures(session: Session, schedule: Schedule) -> None:
    """Update a schedule's alerts with its audits that have failed since the last update."""
    ended = select(DeploymentAudit, Job.state).join(DeploymentAudit.job)
    ended = ended.where(DeploymentAudit.schedule_id == schedule.id, UNRECORDED_FAILURES)
    for audit, status in session.execute(ended.order_by(Job.finished_at)).all():
        audit.pending = False
        if status == "failed":
            due_at = audit.due_at or audit.window_end
            state = kinds.after_failure(state_of(schedule), audit.audit_id, due_at)
            set_state(session, schedule, state, audit.audit_id)


def dismiss(session: Session, schedule: Schedule, alert_id: str) -> None:
    """Resolve an open alert, and remove its condition from the schedule's state."""
    alert = session.get(Alert, alert_id, populate_existing=True)
    if alert and alert.resolved_at is None:
        state = kinds.dismissed(state_of(schedule), AlertCondition(**alert.condition))
        set_state(session, schedule, state, None)


def set_state(
    session: Session, schedule: Schedule, state: AlertState, audit_id: str | None
) -> None:
    """Store a schedule's alert state, and open and resolve alerts to match it."""
    schedule.alert_state = state.model_dump(mode="json")
    holding = kinds.conditions_of(state, schedule.plan["timezone"])
    conditions = {condition.topic: condition.model_dump(mode="json") for condition in holding}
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


def state_of(schedule: Schedule) -> AlertState:
    """Parse a schedule's stored alert state."""
    return AlertState.model_validate(schedule.alert_state)


def _announce(session: Session, change: EventType, alert: Alert) -> None:
    shown, title = show(alert), kinds.ALERT_KINDS[alert.kind].title
    name = session.scalar(select(Deployment.name).filter_by(id=alert.deployment_id))
    heading, text = f"{title}: {name}", shown.message
    if change == "alert.resolved":
        heading = f"{'Resolved' if alert.resolved_by else 'Dismissed'}: {name}"
        text = f"This alert has been closed. It said: {text}"
    path = _audit_path(alert.resolved_by) if alert.resolved_by else shown.audit_url or ""
    notice = Notice(heading, text, path, "Open the audit")
    events.emit(session, alert.project_id, change, shown.model_dump(mode="json"), notice)


def _audit_path(audit_id: str, *, failed: bool = False) -> str:
    return f"/v1/audits/{audit_id}{'' if failed else '/report.html'}"
