"""Each deployment's latest audit, for Prometheus. No label holds an audit's id or a version."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, get_args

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
_PREFIX = "paritywatch_deployment_"
_GAUGES = {
    "ratio": "Group ÷ reference in the latest window.",
    "ratio_low": "The low end of the ratio's interval.",
    "ratio_high": "The high end of the ratio's interval.",
    "difference": "Group − reference, for a regression's signed measure.",
    "difference_low": "The low end of the difference's interval.",
    "difference_high": "The high end of the difference's interval.",
    "tolerance": "The largest difference that counts as fair.",
    "comparison_verdict": "1 for the comparison's verdict, or 0.",
    "verdict": "1 for the latest window's verdict, or 0.",
    "rows": "Predictions that the latest window's audit used.",
    "audit_age_seconds": "Time since the latest window was audited.",
    "window_age_seconds": "Time since the latest audited window ended.",
    "overdue_seconds": "How long a tick has waited for a worker to fire it.",
    "open_alerts": "Alerts that are open.",
}
_VERDICTS = get_args(Verdict)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class _Gauges:
    """Samples in Prometheus's text format.

    There can be a hundred thousand. prometheus_client would check and escape the labels of each
    anew, although most samples share them.
    """

    def __init__(self) -> None:
        self._lines = {
            name: [f"# HELP {_PREFIX}{name} {description}", f"# TYPE {_PREFIX}{name} gauge"]
            for name, description in _GAUGES.items()
        }

    def set(self, name: str, labels: str, value: float | None) -> None:
        if value is not None:
            written = "+Inf" if value == math.inf else float(value)
            self._lines[name].append(f"{_PREFIX}{name}{{{labels}}} {written}")

    def set_verdict(self, name: str, labels: str, verdict: str | None) -> None:
        start = f'{_PREFIX}{name}{{{labels},verdict="'
        self._lines[name] += [
            f'{start}{v}"}} {"1.0" if v == verdict else "0.0"}' for v in _VERDICTS
        ]

    def text(self) -> bytes:
        return "\n".join(chain(*self._lines.values(), [""])).encode()


@lru_cache(maxsize=4096)
def _labels(**values: str) -> str:
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in values.items())


def deployment_gauges(session: Session, project_id: str, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """Return gauges for each schedule's latest audit, or the deployment's if it has no schedule."""
    gauges, moment, sources = _Gauges(), now(session), _sources(session, project_id)
    still_open = select(Alert.schedule_id, Alert.kind).filter_by(
        project_id=project_id, resolved_at=None
    )
    open_alerts = Counter[tuple[str | None, ...]](map(tuple, session.execute(still_open)))
    criteria = {
        audit.audit_id: spec_at(deployment, audit.window_end).criteria
        for deployment, _, _, audit, _ in sources
        if audit
    }
    metrics = _deciding_metrics(session, criteria)

    for deployment, schedule_id, next_run_at, audit, finished_at in sources:
        source = _labels(
            deployment_id=deployment.id, deployment=deployment.name, schedule_id=schedule_id or ""
        )
        for kind in get_args(AlertKind) if schedule_id else ():
            gauges.set("open_alerts", f'{source},kind="{kind}"', open_alerts[schedule_id, kind])
        if next_run_at:
            gauges.set("overdue_seconds", source, max(0, (moment - next_run_at).total_seconds()))
        if audit and finished_at:
            gauges.set_verdict("verdict", source, audit.verdict)
            gauges.set("rows", source, None if audit.rows == HIDDEN else audit.rows)
            gauges.set("audit_age_seconds", source, (moment - finished_at).total_seconds())
            gauges.set("window_age_seconds", source, (moment - audit.window_end).total_seconds())
            for metric in metrics[audit.audit_id][: limits.gauge_comparisons]:
                _set_comparison(gauges, source, metric)
    return gauges.text()


class _Comparison(NamedTuple):
    """Some columns of a `Metric`, which is slower to load whole."""

    audit_id: str
    attribute: str
    group_name: str
    criterion: str
    verdict: str
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    tolerance: float | None


def _deciding_metrics(
    session: Session, criteria: Mapping[str, Sequence[str]]
) -> Mapping[str, list[_Comparison]]:
    """Return the comparisons of each audit on its criteria, with the worst verdicts first."""
    query = select(*(getattr(Metric, name) for name in _Comparison._fields)).where(
        Metric.audit_id.in_(criteria), Metric.criterion.in_({*chain(*criteria.values())})
    )
    found = map(_Comparison._make, session.connection().execute(query.order_by(Metric.id)).all())
    metrics = defaultdict(list)
    for metric in sorted(found, key=lambda metric: _WORST_FIRST.index(metric.verdict)):
        if metric.criterion in criteria[metric.audit_id]:
            metrics[metric.audit_id].append(metric)
    return metrics


def _set_comparison(gauges: _Gauges, source: str, metric: _Comparison) -> None:
    own = _labels(attribute=metric.attribute, group=metric.group_name, criterion=metric.criterion)
    labels = f"{source},{own}"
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
