"""Each deployment's latest audit, for Prometheus. No label holds an audit's id or a version."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.fairness.report import Verdict
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.monitoring.alerts.conditions import AlertKind
from paritywatch.reporting.format import HIDDEN
from paritywatch.store.database import now
from paritywatch.store.deployments import spec_at
from paritywatch.store.deployments.history import CURRENT
from paritywatch.store.tables import Alert, Deployment, DeploymentAudit, Job, Metric, Schedule

_WORST_FIRST = ("unfair", "inconclusive", "undefined", "fair")
_SOURCE = ("deployment_id", "deployment", "schedule_id")
_COMPARISON = (*_SOURCE, "attribute", "group", "criterion")
_GAUGES = {
    "ratio": ("Group ÷ reference in the latest window.", _COMPARISON),
    "ratio_low": ("The low end of the ratio's interval.", _COMPARISON),
    "ratio_high": ("The high end of the ratio's interval.", _COMPARISON),
    "difference": ("Group − reference, for a regression's signed measure.", _COMPARISON),
    "difference_low": ("The low end of the difference's interval.", _COMPARISON),
    "difference_high": ("The high end of the difference's interval.", _COMPARISON),
    "tolerance": ("The largest difference that counts as fair.", _COMPARISON),
    "comparison_verdict": ("1 for the comparison's verdict, or 0.", (*_COMPARISON, "verdict")),
    "verdict": ("1 for the latest window's verdict, or 0.", (*_SOURCE, "verdict")),
    "rows": ("Predictions that the latest window's audit used.", _SOURCE),
    "audit_age_seconds": ("Time since the latest window was audited.", _SOURCE),
    "window_age_seconds": ("Time since the latest audited window ended.", _SOURCE),
    "overdue_seconds": ("How long a tick has waited for a worker to fire it.", _SOURCE),
    "open_alerts": ("Alerts that are open.", (*_SOURCE, "kind")),
}


class _Gauges(dict[str, GaugeMetricFamily]):
    def set(self, name: str, labels: Iterable[str], value: float | None) -> None:
        if value is not None:
            self[name].add_metric(list(labels), value)

    def set_verdict(self, name: str, labels: Iterable[str], verdict: str | None) -> None:
        for each in get_args(Verdict):
            self.set(name, [*labels, each], each == verdict)


def deployment_gauges(
    session: Session, project_id: str, limits: Limits = DEFAULT_LIMITS
) -> Iterable[GaugeMetricFamily]:
    """Return gauges for each schedule's latest audit, or the deployment's if it has no schedule."""
    gauges = _Gauges()
    for name, (description, labels) in _GAUGES.items():
        gauges[name] = GaugeMetricFamily(
            f"paritywatch_deployment_{name}", description, None, labels
        )
    moment, sources = now(session), _sources(session, project_id)
    still_open = select(Alert.schedule_id, Alert.kind).filter_by(
        project_id=project_id, resolved_at=None
    )
    open_alerts = Counter[tuple[str | None, ...]](map(tuple, session.execute(still_open)))
    metrics = defaultdict(list)
    audit_ids = [audit.audit_id for *_, audit, _ in sources if audit]
    for metric in session.scalars(select(Metric).where(Metric.audit_id.in_(audit_ids))):
        metrics[metric.audit_id].append(metric)

    for deployment, schedule_id, next_run_at, audit, finished_at in sources:
        source = (deployment.id, deployment.name, schedule_id or "")
        for kind in get_args(AlertKind) if schedule_id else ():
            gauges.set("open_alerts", [*source, kind], open_alerts[schedule_id, kind])
        if next_run_at:
            gauges.set("overdue_seconds", source, max(0, (moment - next_run_at).total_seconds()))
        if audit and finished_at:
            gauges.set_verdict("verdict", source, audit.verdict)
            gauges.set("rows", source, None if audit.rows == HIDDEN else audit.rows)
            gauges.set("audit_age_seconds", source, (moment - finished_at).total_seconds())
            gauges.set("window_age_seconds", source, (moment - audit.window_end).total_seconds())
            criteria = spec_at(deployment, audit.window_end).criteria
            deciding = [m for m in metrics[audit.audit_id] if m.criterion in criteria]
            deciding.sort(key=lambda metric: (_WORST_FIRST.index(metric.verdict), metric.id))
            for metric in deciding[: limits.gauge_comparisons]:
                _set_comparison(gauges, source, metric)
    return gauges.values()


def _set_comparison(gauges: _Gauges, source: Iterable[str], metric: Metric) -> None:
    labels = (*source, metric.attribute, metric.group_name, metric.criterion)
    unbounded = metric.ratio_high is None and metric.ratio_low is not None
    gauges.set("ratio", labels, metric.ratio)
    gauges.set("ratio_low", labels, metric.ratio_low)
    gauges.set("ratio_high", labels, math.inf if unbounded else metric.ratio_high)
    if metric.tolerance:
        for name in ("difference", "difference_low", "difference_high", "tolerance"):
            gauges.set(name, labels, getattr(metric, name))
    gauges.set_verdict("comparison_verdict", labels, metric.verdict)


def _sources(
    session: Session, project_id: str
) -> Sequence[
    tuple[Deployment, str | None, datetime | None, DeploymentAudit | None, datetime | None]
]:
    latest = (
        select(DeploymentAudit.audit_id)
        .where(
            DeploymentAudit.deployment_id == Deployment.id,
            DeploymentAudit.schedule_id.is_not_distinct_from(Schedule.id),
            CURRENT,
        )
        .order_by(DeploymentAudit.window_end.desc(), DeploymentAudit.audit_id.desc())
        .limit(1)
        .correlate(Deployment, Schedule)
        .scalar_subquery()
    )
    query = (
        select(Deployment, Schedule.id, Schedule.next_run_at, DeploymentAudit, Job.finished_at)
        .outerjoin(Schedule, Schedule.deployment_id == Deployment.id)
        .outerjoin(DeploymentAudit, DeploymentAudit.audit_id == latest)
        .outerjoin(Job, Job.id == DeploymentAudit.audit_id)
        .where(Deployment.project_id == project_id)
        .order_by(Deployment.id, Schedule.id)
    )
    return session.execute(query).all()
