"""Alerts follow a schedule's evidence. Each change is sent on in the transaction that makes it."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.monitoring import overview
from paritywatch.monitoring.alert_state import Concern, Evidence
from paritywatch.monitoring.alpha_spending import Look
from paritywatch.store.database import now
from paritywatch.store.deployments import audits
from paritywatch.store.outbound import events
from paritywatch.store.tables import Alert, DeploymentAudit, EventType, Job, Schedule, new_id

FAILED_UNSEEN = DeploymentAudit.pending & Job.state.in_(("failed", "cancelled"))
"""Scheduled audits that ended without a report, of which their schedule knows nothing yet."""


def show(alert: Alert) -> overview.Alert:
    return overview.Alert(
        **alert.concern,
        id=alert.id,
        status="open" if alert.resolved_at is None else "resolved",
        deployment_id=alert.deployment_id,
        schedule_id=alert.schedule_id,
        opened_at=alert.created_at,
        opened_by=alert.opened_by,
        resolved_at=alert.resolved_at,
        resolved_by=alert.resolved_by,
    )


def note_success(session: Session, schedule: Schedule, audit: DeploymentAudit, look: Look) -> None:
    """Here and below, the schedule is locked."""
    note_failures(session, schedule)
    window = audits.window_of(audit)
    evidence = _evidence(schedule).after(look, audit.audit_id, window, audit.due_at or window.end)
    follow(session, schedule, evidence, audit.audit_id)


def note_failures(session: Session, schedule: Schedule) -> None:
    ended = select(DeploymentAudit, Job.state).join(DeploymentAudit.job)
    ended = ended.where(DeploymentAudit.schedule_id == schedule.id, FAILED_UNSEEN)
    for audit, state in session.execute(ended.order_by(Job.finished_at)).all():
        audit.pending = False
        if state == "failed":
            evidence = _evidence(schedule).after_failure(
                audit.audit_id, audit.due_at or audit.window_end
            )
            follow(session, schedule, evidence, audit.audit_id)


def dismiss(session: Session, schedule: Schedule, alert_id: str) -> None:
    alert = session.get(Alert, alert_id, populate_existing=True)
    if alert and alert.resolved_at is None:
        follow(session, schedule, _evidence(schedule).without(Concern(**alert.concern)), None)


def follow(session: Session, schedule: Schedule, evidence: Evidence, audit_id: str | None) -> None:
    """Make the schedule's open alerts those that the evidence calls for."""
    schedule.evidence = evidence.model_dump(mode="json")
    concerns = {concern.topic: concern.model_dump(mode="json") for concern in evidence.concerns()}
    still_open = select(Alert).where(Alert.schedule_id == schedule.id, Alert.resolved_at.is_(None))
    for alert in session.scalars(still_open).all():
        if alert.topic in concerns:
            alert.concern = concerns.pop(alert.topic)
        else:
            alert.resolved_at, alert.resolved_by = now(session), audit_id
            _announce(session, "alert.resolved", alert)
    for topic, concern in concerns.items():
        alert = Alert(
            id=new_id("alert"),
            project_id=schedule.project_id,
            created_at=now(session),
            deployment_id=schedule.deployment_id,
            schedule_id=schedule.id,
            kind=concern["kind"],
            topic=topic,
            concern=concern,
            opened_by=audit_id,
        )
        session.add(alert)
        _announce(session, "alert.opened", alert)


def _evidence(schedule: Schedule) -> Evidence:
    return Evidence.model_validate(schedule.evidence)


def _announce(session: Session, change: EventType, alert: Alert) -> None:
    events.emit(session, alert.project_id, change, show(alert).model_dump(mode="json"))
