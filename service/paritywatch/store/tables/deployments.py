"""Deployed models: their rows, the schedules that audit them, and the alerts that follow."""

import secrets
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, BigInteger, Index, SmallInteger, Text, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from paritywatch.monitoring.alerts.conditions import AlertKind
from paritywatch.monitoring.periods import Window
from paritywatch.store.tables.base import Base, Owned, deleted_with
from paritywatch.store.tables.jobs import Job

_RECORD_ID = Text().with_variant(Text(collation="C"), "postgresql")


def _where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": text(condition), "sqlite_where": text(condition)}


class Deployment(Owned):
    """A monitored model, with its spec and the groups that its records have shown."""

    __tablename__ = "deployments"
    __table_args__ = (Index(None, "project_id", "id"),)

    # Stands for the id in every row and index entry, at a fifth of its size.
    key: Mapped[int] = mapped_column(BigInteger, unique=True, default=lambda: secrets.randbits(63))
    name: Mapped[str]
    # The latest spec, and each `monitoring.spec_changes.SpecChange` that led to it, oldest first.
    spec: Mapped[dict[str, Any]]
    changes: Mapped[list[Any]] = mapped_column(JSON, default=list, server_default="[]")
    # For each column whose reference an audit has fixed: when, and by which window's rows.
    inferred_references: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    timezone: Mapped[str]
    retention: Mapped[str | None]
    # Where an earlier retention period had got to. A longer one brings no rows back.
    purged_before: Mapped[datetime | None]
    # Set while `store.long_writes` has committed only a part of a batch.
    long_write: Mapped[str | None]
    # For each sensitive column, every group seen so far, as it was first spelled.
    groups: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # When each of them first appeared, as `store.deployments.first_seen` lays that out.
    first_seen: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    retired_groups: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    # A `monitoring.alerts.baselines.Baseline`, if an audit has been chosen for it.
    baseline_audit_id: Mapped[str | None]
    baseline: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)


class UndoStep(Base):
    """A statement that undoes part of a long write. Only SQLite needs these."""

    __tablename__ = "undo_steps"

    id: Mapped[int] = mapped_column(primary_key=True)
    long_write: Mapped[str] = mapped_column(index=True)
    statement: Mapped[str]


class Record(Base):
    """A prediction and its outcome. Either can come first.

    On Postgres the table has a fillfactor of 50, so that storing an outcome changes no index.
    """

    __tablename__ = "records"
    # Partial, so that a planner with stale statistics cannot take it for a look-up by id.
    __table_args__ = (
        Index(None, "deployment_key", "predicted_us", **_where("predicted_us IS NOT NULL")),
        Index(None, "deployment_key", "waiting_us", **_where("waiting_us IS NOT NULL")),
    )

    # A foreign key would be checked for each row. Every writer holds the deployment's lock instead.
    deployment_key: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    id: Mapped[str] = mapped_column(_RECORD_ID, primary_key=True)
    # Microseconds since 1970 in UTC: the prediction's timestamp, or else when its outcome came.
    predicted_us: Mapped[int | None] = mapped_column(BigInteger)
    waiting_us: Mapped[int | None] = mapped_column(BigInteger)
    label: Mapped[int | None] = mapped_column(SmallInteger)
    # A regression's outcome, in place of `label`.
    quantity: Mapped[float | None]
    subject: Mapped[str | None]
    model_version: Mapped[str | None]
    # The decision, score, weight and groups, as `monitoring.record_codec` lays them out.
    cells: Mapped[str | None]
    # The numbers of the batches that brought the prediction and the outcome.
    batch: Mapped[int | None] = mapped_column(BigInteger)
    label_batch: Mapped[int | None] = mapped_column(BigInteger)
    # The later batches that had the same prediction, oldest first, each as `;batch`.
    repeated_by: Mapped[str | None]
    # The other batches' outcomes, each as `;batch=outcome`. The last is the next in line.
    earlier_labels: Mapped[str | None]


class ShadowRecord(Base):
    """Another version's prediction for an id. Its outcome is in the `Record` with that id."""

    __tablename__ = "shadow_records"
    __table_args__ = (
        Index(None, "deployment_key", "predicted_us", **_where("predicted_us IS NOT NULL")),
    )

    deployment_key: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    id: Mapped[str] = mapped_column(_RECORD_ID, primary_key=True)
    model_version: Mapped[str] = mapped_column(primary_key=True)
    predicted_us: Mapped[int] = mapped_column(BigInteger)
    subject: Mapped[str | None]
    cells: Mapped[str]
    batch: Mapped[int] = mapped_column(BigInteger)
    repeated_by: Mapped[str | None]
    # Whether it was sent as a shadow, and did not merely come second.
    declared: Mapped[bool]


class Batch(Owned):
    """A batch that a deployment has stored, with what it takes to undo it."""

    __tablename__ = "batches"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "deployment_id", "created_at"))

    deployment_id: Mapped[str] = deleted_with("deployments")
    # Stands for the id in each record.
    number: Mapped[int] = mapped_column(BigInteger)
    kind: Mapped[Literal["predictions", "outcomes"]]
    model_version: Mapped[str | None]
    received: Mapped[int] = mapped_column(BigInteger)
    changed: Mapped[int] = mapped_column(BigInteger)
    # For each grouped column, the codes that it has, and those that no earlier batch had.
    groups_used: Mapped[dict[str, Any]]
    groups_introduced: Mapped[dict[str, Any]]
    first_seen: Mapped[dict[str, Any]]
    # The negative value, if this batch was the first to show it.
    negative: Mapped[str | None]
    uses_negative: Mapped[bool]
    # When it came or, if it has taken over the records of an undone batch, when that one did.
    in_effect_since: Mapped[datetime]


class Schedule(Owned):
    """A recurring audit of a deployment, with the state of its alerts."""

    __tablename__ = "schedules"

    deployment_id: Mapped[str] = deleted_with("deployments", index=True)
    plan: Mapped[dict[str, Any]]
    # Null while paused.
    next_run_at: Mapped[datetime | None] = mapped_column(index=True)
    # What its audits have established so far: a `monitoring.alerts.state.AlertState`.
    alert_state: Mapped[dict[str, Any]] = mapped_column("evidence", default=dict)


class Tick(Owned):
    """One run of a schedule, or a range of consecutive runs that were missed."""

    __tablename__ = "ticks"
    __table_args__ = (UniqueConstraint("schedule_id", "due_at", "trigger"),)

    schedule_id: Mapped[str] = deleted_with("schedules")
    due_at: Mapped[datetime]
    trigger: Mapped[Literal["cron", "manual"]]
    audit_id: Mapped[str | None]
    missed: Mapped[int] = mapped_column(default=0)
    missed_until: Mapped[datetime | None]


class DeploymentAudit(Base):
    """An audit's place in a deployment's history. Like any report, it outlives its source."""

    __tablename__ = "deployment_audits"
    __table_args__ = (
        Index(None, "deployment_id", "schedule_id", "window_end"),
        Index(None, "deployment_id", "revisable_until", **_where("revisable_until IS NOT NULL")),
        Index(None, "revise_at", **_where("stale")),
        Index(None, "schedule_id", **_where("pending")),
    )

    audit_id: Mapped[str] = deleted_with("jobs", primary_key=True)
    # Through the back reference, whatever stores the job stores this row with it.
    job: Mapped[Job] = relationship(backref="deployment_audit", lazy="raise")
    deployment_id: Mapped[str]
    # A probe has no window, so both are its due time.
    window_start: Mapped[datetime]
    window_end: Mapped[datetime]
    # The version that was asked for, if any.
    only_version: Mapped[str | None]
    # That or, once the audit has succeeded, the only one that it met.
    model_version: Mapped[str | None]
    # Null until the audit has succeeded.
    verdict: Mapped[str | None]
    rows: Mapped[int | None] = mapped_column(BigInteger)
    # `monitoring.group_rates.group_figures`, or null for an audit of version 0.1.0.
    groups: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)

    schedule_id: Mapped[str | None]
    due_at: Mapped[datetime | None]
    # The chance of a false alert that all revisions of this window may spend together.
    alpha: Mapped[float | None] = mapped_column("allowance")
    # The same for the long windows that end with it, which are audited once a week.
    long_alpha: Mapped[float | None]
    # Until its result, or its failure, has reached the schedule's alerts.
    pending: Mapped[bool] = mapped_column(default=False)

    # The first revision of the same window.
    original_id: Mapped[str] = mapped_column(index=True)
    revision: Mapped[int] = mapped_column(default=1)
    superseded: Mapped[bool] = mapped_column(default=False)
    # Set on a window's newest revision alone, while late rows can still bring another.
    revisable_until: Mapped[datetime | None]
    revise_at: Mapped[datetime | None]
    # Whether the window's rows have changed since this audit read them.
    stale: Mapped[bool] = mapped_column(default=False)

    @property
    def window(self) -> Window:
        """The period that the audit covers."""
        return Window(start=self.window_start, end=self.window_end)


class Alert(Owned):
    """An alert that a schedule has opened, and perhaps resolved."""

    __tablename__ = "alerts"
    __table_args__ = (
        Index(None, "project_id", "id"),
        Index(None, "schedule_id", "topic", unique=True, **_where("resolved_at IS NULL")),
    )

    deployment_id: Mapped[str] = deleted_with("deployments", index=True)
    # No foreign key: what a deleted schedule found stays on record.
    schedule_id: Mapped[str]
    kind: Mapped[AlertKind]
    # What it is about. A schedule has one open alert on each topic at most.
    topic: Mapped[str]
    # A `monitoring.alerts.conditions.AlertCondition`.
    condition: Mapped[dict[str, Any]] = mapped_column("concern")
    opened_by: Mapped[str]
    resolved_at: Mapped[datetime | None]
    resolved_by: Mapped[str | None]
