"""The replies that show a deployment, its batches, its schedules, its alerts and its history."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.report import Verdict
from paritywatch.monitoring.alerts.baselines import BaselineSource
from paritywatch.monitoring.alerts.conditions import AlertCondition
from paritywatch.monitoring.alerts.detectable_effect import Detectable
from paritywatch.monitoring.group_rates import GroupFigures
from paritywatch.monitoring.periods import Window
from paritywatch.monitoring.spec import DeploymentSpec, DriftKind, Probe
from paritywatch.monitoring.spec_changes import SpecChange
from paritywatch.monitoring.windows import LabelCoverage
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.schema import Output


class Deployment(Output):
    """A model in use, whose predictions and outcomes are collected for audits."""

    id: str
    """The id, which starts with `deployment_`."""
    name: str
    """A name for your own use."""
    spec: DeploymentSpec
    """The roles of the columns. `reference` and `negative` are filled in when the data first shows
    them. It has every change, even one that does not hold yet."""
    changes: list[SpecChange] = Field(default=[])
    """The changes to `spec`, oldest first."""
    timezone: str
    """The time zone of timestamps that have no offset."""
    retention: str | None
    """How long after its timestamp a row is kept. Null keeps it for ever."""
    baseline_audit_id: str | None = None
    """The audit that was chosen as its baseline. If null, its first windows are the baseline."""
    retired_groups: dict[str, list[str]] = Field(default={})
    """For each sensitive column, the groups that a window may lack and still be `fair`."""
    created_at: datetime
    """The time at which it was registered."""


class Receipt(Output):
    """What became of a batch. The counts from `new` to `unlabeled` add up to `received`."""

    batch_id: str | None
    """The id by which the batch can be undone. It is null if none of its records was kept."""
    received: int
    """The number of records in the batch."""
    new: int
    """Predictions that were not stored before, or first outcomes of stored predictions."""
    repeated: int
    """Records that were stored already, or appear earlier in the batch."""
    corrected: int
    """Outcomes that replaced a different one."""
    unmatched: int
    """Outcomes whose prediction has not come. They are kept, and join it when it does."""
    expired: int
    """Predictions that are older than the retention period, and were not stored."""
    unlabeled: int
    """Outcomes with an empty label, which change nothing."""
    labels_ignored: int
    """Repeated predictions whose label differs from the stored one. Correct those as outcomes."""
    shadowed: int
    """New predictions that are stored beside the live version's for the same id."""
    future: int
    """Predictions whose time is more than a day ahead. They are stored all the same."""
    findings: list[Finding]
    """Observations about the batch that could not be made later from the stored rows."""


class Batch(Output):
    """A batch that a deployment has stored. To delete it is to undo it."""

    id: str
    """The id, which starts with `batch_`."""
    deployment_id: str
    """The deployment that it was sent to."""
    kind: Literal["predictions", "outcomes"]
    """What it held."""
    model_version: str | None
    """The version that it gave for its records, if any."""
    received: int
    """The number of its records."""
    changed: int
    """How many of them were stored or changed an outcome. The others were there already."""
    created_at: datetime
    """The time at which it was stored."""


class Schedule(Output):
    """Audits of a deployment that run by themselves, and raise alerts."""

    id: str
    """The id, which starts with `schedule_`."""
    deployment_id: str
    """The deployment that it audits."""
    cron: str
    """The cron expression that says when it runs."""
    timezone: str
    """The time zone of `cron`, and of the days in durations."""
    window: str | None
    """How far back each audit reaches. It is null for a probe."""
    delay: str
    """How long before its tick a window ends."""
    revise_for: str
    """How long after its tick a window is revised when its rows change."""
    model_version: str | None
    """The only version that it audits, or null for all."""
    probe: Probe | None
    """What it sends to the model's endpoint, in place of a window."""
    paused: bool
    """Whether it is paused."""
    selection_margin: float
    """The share of its baseline by which a selection rate may move without an alert."""
    performance_margin: float
    """How far the AUC or the balanced accuracy may fall below its baseline without an alert."""
    error_margin: float
    """The share by which a regression's mean absolute error may rise without an alert."""
    muted: list[DriftKind]
    """The kinds of alert against the baseline that it does not raise."""
    baseline: BaselineSource | None
    """What its latest window was compared with. It is null while there is nothing earlier."""
    next_run_at: datetime | None
    """The time of its next run. It is null while the schedule is paused."""
    smallest_detectable: list[Detectable] | None
    """The minimum detectable effects, at the volume and the reference's rates of its latest window.
    It is null until the schedule has run."""
    created_at: datetime
    """The time at which it was created."""


class Alert(AlertCondition):
    """Something that a schedule found wrong, from when it began until it ended."""

    id: str
    """The id, which starts with `alert_`."""
    status: Literal["open", "resolved"]
    """The alert's status. A resolved alert never opens again: a recurrence is a new alert."""
    deployment_id: str
    """The deployment that it is about."""
    schedule_id: str
    """The schedule that raised it."""
    opened_at: datetime
    """The time at which it was opened."""
    opened_by: str
    """The id of the audit that raised it."""
    audit_url: str | None = None
    """The path of the latest audit that showed it: of its page or, if it failed, of its error."""
    resolved_at: datetime | None
    """The time at which it was resolved. It is null while the alert is open."""
    resolved_by: str | None
    """The id of the audit that resolved it. It is null also if it or its schedule was deleted."""


class AuditedWindow(Output):
    """The current revision of one audit of a deployment."""

    audit_id: str
    """The audit, whose report has the details."""
    schedule_id: str | None
    """The schedule that started the audit. It is null for one that was requested directly."""
    window: Window
    """The period that it covers."""
    revision: int
    """The revision number, from 1."""
    model_version: str | None
    """The version of all its rows. It is null if they have several, or none."""
    rows: int
    """The number of predictions that it used."""
    verdict: Verdict
    """The verdict of the whole report."""


class Point(Output):
    """One criterion for one group, in one window."""

    audit_id: str
    """The audit of that window."""
    window: Window
    """The period that it covers."""
    ratio: Estimate
    """Group ÷ reference, with the report's interval."""
    difference: Estimate
    """Group − reference, with the report's interval."""
    tolerance: float | None = None
    """For a regression's signed measure, the largest fair difference in this window, which follows
    from its outcomes' spread. Otherwise null."""
    verdict: Verdict
    """The verdict. It is `undefined`, with null estimates, also where the group has no rows in the
    window."""


class Series(Output):
    """One criterion for one group, over the windows of one schedule."""

    schedule_id: str | None
    """The schedule of these windows. It is null for audits that were requested directly."""
    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group that is compared with the reference."""
    criterion: CriterionName
    """The fairness criterion."""
    deciding: bool
    """Whether the criterion counts toward verdicts and alerts."""
    judged_on: Literal["ratio", "difference"]
    """Which of a point's estimates is held against the band."""
    band: list[float]
    """The lowest and highest fair value. Where points have a `tolerance`, it is the latest."""
    points: list[Point]
    """One point for each of the schedule's windows, oldest first."""


class GroupPoint(GroupFigures):
    """One group in one window. A group that the window lacks has 0 rows and no rates."""

    audit_id: str
    """The audit of that window."""
    window: Window
    """The period that it covers."""


class GroupSeries(Output):
    """One group's own figures over the windows of one schedule. They show which side moved."""

    schedule_id: str | None
    """The schedule of these windows. It is null for audits that were requested directly."""
    attribute: str | None
    """The sensitive column or the intersection. It is null for all rows together."""
    group: str | None
    """The group, which may be the reference. It is null for all rows together."""
    points: list[GroupPoint]
    """One point for each of the schedule's windows, oldest first."""


class History(Output):
    """A deployment's criteria over time. A superseded revision is left out."""

    windows: list[AuditedWindow]
    """The audited windows, sorted by their ends, oldest first."""
    series: list[Series]
    """The series, sorted by schedule, attribute, group and criterion."""
    groups: list[GroupSeries] = Field(default=[])
    """Each group's rates, volume and label coverage, sorted by schedule, attribute and group."""
    next_cursor: str | None
    """Pass it as `cursor` for the windows before these. It is null if there are none."""


class DeploymentOverview(Output):
    """All that a deployment's page shows."""

    deployment: Deployment
    model_version: str | None
    """The version that the history is limited to, if any."""
    schedules: list[Schedule]
    history: History
    """The history of the deciding criteria. If it has a `next_cursor`, it lacks older windows."""
    alerts: list[Alert]
    """The open alerts, and then the newest of the others."""
    latest_summary: str | None
    """The summary of the report on the history's last window."""
    label_coverage: list[LabelCoverage]
    """The label coverage in the history's last window."""
    generated_at: datetime
