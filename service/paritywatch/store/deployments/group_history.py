"""Each group's own rates, volume and label coverage over a deployment's windows."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.monitoring.group_rates import GroupFigures, Member, group_figures
from paritywatch.monitoring.overview import AuditedWindow, GroupPoint, GroupSeries
from paritywatch.store.jobs.messages import AuditResult
from paritywatch.store.tables import DeploymentAudit, Job

_STORED = TypeAdapter(list[tuple[Member, GroupFigures]])
_ABSENT = GroupFigures(rows=0, subjects=0, label_coverage=None, is_reference=False, rates=[])


def group_series(session: Session, windows: Sequence[AuditedWindow]) -> list[GroupSeries]:
    """Return a series for all rows and for each group, in each schedule of these windows."""
    chosen = DeploymentAudit.audit_id.in_([window.audit_id for window in windows])
    stored = select(DeploymentAudit.audit_id, DeploymentAudit.groups).where(chosen)
    figures = {
        audit_id: dict(
            _from_report(session, audit_id) if own is None else _STORED.validate_python(own)
        )
        for audit_id, own in session.execute(stored).all()
    }
    of_schedule: defaultdict[str, list[AuditedWindow]] = defaultdict(list)
    for window in windows:
        of_schedule[window.schedule_id or ""].append(window)

    def point(window: AuditedWindow, member: Member) -> GroupPoint:
        own = figures.get(window.audit_id, {}).get(member, _ABSENT)
        return GroupPoint(**dict(own), audit_id=window.audit_id, window=window.window)

    return [
        GroupSeries(
            schedule_id=schedule_id or None,
            attribute=member[0] or None,
            group=member[1] or None,
            points=[point(window, member) for window in own],
        )
        for schedule_id, own in sorted(of_schedule.items())
        for member in sorted({each for window in own for each in figures.get(window.audit_id, ())})
    ]


def _from_report(session: Session, audit_id: str) -> list[tuple[Member, GroupFigures]]:
    if (job := session.get(Job, audit_id)) is None:
        return []
    result = AuditResult.of(job)
    return group_figures(result.report, result.label_coverage)
