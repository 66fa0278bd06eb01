"""What users see of a deployment: itself, its schedules, its alerts and its history."""

from datetime import datetime
from typing import Literal

from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.report import Verdict
from paritywatch.monitoring.alert_state import AlertCondition
from paritywatch.monitoring.detectable_effect import Detectable
from paritywatch.monitoring.periods import Window
from paritywatch.monitoring.spec import DeploymentSpec, Probe
from paritywatch.monitoring.windows import LabelCoverage
from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output


class Deployment(Output):
    """A model in use, whose predictions and outcomes are collected for audits."""

    id: str
    """It starts with `deployment_`."""
    name: str
    """For your own use."""
    spec: DeploymentSpec
    """`reference` and `negative` are filled in when the data first shows them."""
    timezone: str
    """Of timestamps that have no offset."""
    retention: str | None
    """How long after its timestamp a row is kept. Null keeps it for ever."""
    created_at: datetime
    """When it was registered."""


class Schedule(Output):
    """Audits of a deployment that run by themselves, and raise alerts."""

    id: str
    """It starts with `schedule_`."""
    deployment_id: str
    """The deployment that it audits."""
    cron: str
    """When it ticks."""
    timezone: str
    """Of `cron`, and of the days in durations."""
    window: str | None
    """How far back each audit reaches. Null for a probe."""
    delay: str
    """How long before its tick a window ends."""
    revise_for: str
    """How long after its tick a window is revised when its rows change."""
    model_version: str | None
    """The only version that it audits, or null for all."""
    probe: Probe | None
    """What it sends to the model's endpoint, in place of a window."""
    paused: bool
    """Whether it has stopped ticking."""
    next_run_at: datetime | None
    """Null while paused."""
    smallest_detectable: list[Detectable] | None
    """At the volume and the reference's rates of its latest window. Null until it has run."""
    created_at: datetime
    """When it was made."""


class Alert(AlertCondition):
    """Something that a schedule found wrong, from when it began until it ended."""

    id: str
    """It starts with `alert_`."""
    status: Literal["open", "resolved"]
    """A resolved alert never opens again: a relapse is a new one."""
    deployment_id: str
    """The deployment that it is about."""
    schedule_id: str
    """The schedule that raised it."""
    opened_at: datetime
    """When it was raised."""
    opened_by: str
    """The id of the audit that raised it."""
    resolved_at: datetime | None
    """Null while it is open."""
    resolved_by: str | None
    """The id of the audit that resolved it. Null also if it or its schedule was deleted."""


class AuditedWindow(Output):
    """The current revision of one audit of a deployment."""

    audit_id: str
    """The audit, whose report has the details."""
    schedule_id: str | None
    """Null for an audit that was asked for directly."""
    window: Window
    """The stretch of time that it covers."""
    revision: int
    """From 1."""
    model_version: str | None
    """The version of all its rows. Null if they have several, or none."""
    rows: int
    """The predictions that it used."""
    verdict: Verdict
    """Of the whole report."""


class Point(Output):
    """One criterion for one group, in one window."""

    audit_id: str
    """The audit of that window."""
    window: Window
    """The stretch of time that it covers."""
    ratio: Estimate
    """Group ÷ reference, with the report's interval."""
    difference: Estimate
    """Group − reference, with the report's interval."""
    verdict: Verdict
    """`undefined`, with null estimates, also where the group has no rows in the window."""


class Series(Output):
    """One criterion for one group, over the windows of one schedule."""

    schedule_id: str | None
    """Null for the audits that were asked for directly."""
    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group that is compared with the reference."""
    criterion: CriterionName
    """What is compared."""
    deciding: bool
    """Whether the criterion counts toward verdicts and alerts."""
    judged_on: Literal["ratio", "difference"]
    """Which of a point's estimates is held against the band."""
    band: list[float]
    """The lowest and highest fair value."""
    points: list[Point]
    """One for each of the schedule's windows, oldest first."""


class History(Output):
    """A deployment's criteria over time. A superseded revision is left out."""

    windows: list[AuditedWindow]
    """By their ends, oldest first."""
    series: list[Series]
    """By schedule, attribute, group and criterion."""
    next_cursor: str | None
    """Pass it as `cursor` for the windows before these. Null if there are none."""


class DeploymentOverview(Output):
    """All that a deployment's page shows."""

    deployment: Deployment
    model_version: str | None
    """The version that the history is limited to, if any."""
    schedules: list[Schedule]
    history: History
    """Of the deciding criteria. With a `next_cursor`, there are older windows that it lacks."""
    alerts: list[Alert]
    """The open ones first, and then the newest."""
    latest_summary: str | None
    """Of the report on the last of the history's windows."""
    label_coverage: list[LabelCoverage]
    """In that window."""
    generated_at: datetime
