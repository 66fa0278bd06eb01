"""A deployment's audits over time, from the metrics table."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, func, select, tuple_
from sqlalchemy.orm import Session

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.monitoring.overview import (
    AuditedWindow,
    DeploymentOverview,
    History,
    Point,
    Series,
)
from paritywatch.reporting.estimate import Estimate
from paritywatch.store import deployments, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts, schedules
from paritywatch.store.deployments.group_history import group_series
from paritywatch.store.jobs.messages import AuditResult
from paritywatch.store.tables import Alert, Deployment, DeploymentAudit, Job, Metric

CURRENT = DeploymentAudit.verdict.is_not(None) & ~DeploymentAudit.superseded
"""The audits that have succeeded, and that no revision has replaced."""

_POINTS = 100_000
_ALERTS_SHOWN = 200
_NOTHING = Estimate(value=None, low=None, high=None)


@dataclass(frozen=True)
class WindowFilter:
    """A selection of the latest `limit` audited windows that match the other fields."""

    limit: int
    schedule_id: str | None = None
    model_version: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    cursor: str | None = None


def history(
    session: Session,
    deployment: Deployment,
    filters: WindowFilter,
    criteria: Collection[CriterionName],
) -> History:
    """Return one page of a deployment's windows, with a series for each group and criterion."""
    newest_first = (DeploymentAudit.window_end.desc(), DeploymentAudit.audit_id.desc())
    query = select(DeploymentAudit).where(*_conditions(session, deployment, filters))
    found = session.scalars(query.order_by(*newest_first).limit(filters.limit + 1)).all()
    of_criteria = Metric.criterion.in_(criteria)
    widest = session.scalar(
        select(func.count())
        .where(Metric.audit_id.in_([audit.audit_id for audit in found]))
        .group_by(Metric.audit_id)
        .order_by(func.count().desc())
        .limit(1)
    )
    # With hundreds of groups, a page holds fewer windows.
    shown = found[: min(filters.limit, max(1, _POINTS // (widest or 1)))]
    windows = [resources.show(AuditedWindow, each, window=each.window) for each in shown[::-1]]
    of_windows = Metric.audit_id.in_([window.audit_id for window in windows])
    metrics = session.scalars(select(Metric).where(of_windows, of_criteria)).all()
    return History(
        windows=windows,
        series=_series(windows, metrics, deployments.spec_at(deployment, now(session))),
        groups=group_series(session, windows),
        next_cursor=shown[-1].audit_id if len(shown) < len(found) else None,
    )


def overview(session: Session, deployment: Deployment, filters: WindowFilter) -> DeploymentOverview:
    """Return everything that a deployment's page shows."""
    criteria = deployments.spec_at(deployment, now(session)).criteria
    past = history(session, deployment, filters, criteria)
    latest = session.get(Job, past.windows[-1].audit_id) if past.windows else None
    result = AuditResult.of(latest) if latest else None
    of_schedule = resources.equal_to(Alert, schedule_id=filters.schedule_id)
    raised = select(Alert).where(Alert.deployment_id == deployment.id, *of_schedule)
    raised = raised.order_by(Alert.resolved_at.is_not(None), Alert.id.desc()).limit(_ALERTS_SHOWN)
    return DeploymentOverview(
        deployment=deployments.show(deployment),
        model_version=filters.model_version,
        schedules=list(map(schedules.show, schedules.of_deployment(session, deployment.id))),
        history=past,
        alerts=list(map(alerts.show, session.scalars(raised))),
        latest_summary=result.report.summary if result else None,
        label_coverage=(result.label_coverage if result else None) or [],
        generated_at=now(session),
    )


def _conditions(
    session: Session, deployment: Deployment, filters: WindowFilter
) -> list[ColumnElement[bool]]:
    conditions = [DeploymentAudit.deployment_id == deployment.id, CURRENT]
    conditions += resources.equal_to(
        DeploymentAudit, schedule_id=filters.schedule_id, model_version=filters.model_version
    )
    if filters.since:
        conditions.append(DeploymentAudit.window_end >= filters.since)
    if filters.until:
        conditions.append(DeploymentAudit.window_end <= filters.until)
    if filters.cursor:
        last = session.get(DeploymentAudit, filters.cursor)
        if last is None or last.deployment_id != deployment.id:
            raise InputError("This `cursor` is no longer valid. Start again without it.")
        conditions.append(
            tuple_(DeploymentAudit.window_end, DeploymentAudit.audit_id)
            < (last.window_end, last.audit_id)
        )
    return conditions


def _series(
    windows: Sequence[AuditedWindow], metrics: Sequence[Metric], spec: AuditSpec
) -> list[Series]:
    schedule_of = {window.audit_id: window.schedule_id or "" for window in windows}
    lines: defaultdict[tuple[str, str, str, str], dict[str, Metric]] = defaultdict(dict)
    for metric in metrics:
        key = schedule_of[metric.audit_id], metric.attribute, metric.group_name, metric.criterion
        lines[key][metric.audit_id] = metric
    tolerances = {metric.audit_id: metric.tolerance for metric in metrics if metric.tolerance}
    latest = next((tolerances[w.audit_id] for w in windows[::-1] if w.audit_id in tolerances), 0)
    bands = {name: _band(name, spec, latest) for name in CRITERIA}
    return [
        Series(
            schedule_id=schedule_id or None,
            attribute=attribute,
            group=group,
            criterion=name,
            deciding=name in spec.criteria,
            judged_on=bands[name].judged_on,
            band=list(bands[name].edges),
            points=[
                _point(window, line.get(window.audit_id))
                for window in windows
                if schedule_of[window.audit_id] == schedule_id
            ],
        )
        for schedule_id, attribute, group in sorted({key[:3] for key in lines})
        for name in CRITERIA
        if (line := lines.get((schedule_id, attribute, group, name)))
    ]


def _band(criterion: CriterionName, spec: AuditSpec, tolerance: float) -> FairnessBand:
    """Return a criterion's band, given that of a regression's signed measures."""
    rate = CRITERIA[criterion].mean if spec.task == "regression" else None
    if rate is not None and RATES[rate].bounds[0] < 0:
        return FairnessBand("difference", (0.0 - tolerance, tolerance))
    return FairnessBand.of(criterion, spec.band)


def _point(window: AuditedWindow, metric: Metric | None) -> Point:
    place = {"audit_id": window.audit_id, "window": window.window}
    if metric is None:
        return Point(**place, ratio=_NOTHING, difference=_NOTHING, verdict="undefined")
    return Point(
        **place,
        ratio=Estimate(value=metric.ratio, low=metric.ratio_low, high=metric.ratio_high),
        difference=Estimate(
            value=metric.difference, low=metric.difference_low, high=metric.difference_high
        ),
        tolerance=metric.tolerance,
        verdict=metric.verdict,
    )
