"""Deployments, with their records, schedules and alerts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


def _where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "deployments",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("spec", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("retention", sa.Text(), nullable=True),
        sa.Column("purged_before", TIME, nullable=True),
        sa.Column("groups", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_deployments_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deployments")),
        sa.UniqueConstraint("key", name=op.f("uq_deployments_key")),
    )
    op.create_index(op.f("ix_deployments_project_id_id"), "deployments", ["project_id", "id"])
    op.create_table(
        "records",
        sa.Column("deployment_key", sa.BigInteger(), nullable=False),
        sa.Column(
            "id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("predicted_us", sa.BigInteger(), nullable=True),
        sa.Column("waiting_us", sa.BigInteger(), nullable=True),
        sa.Column("label", sa.SmallInteger(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("cells", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("deployment_key", "id", name=op.f("pk_records")),
    )
    op.create_index(
        op.f("ix_records_deployment_key_predicted_us"),
        "records",
        ["deployment_key", "predicted_us"],
        **_where("predicted_us IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_records_deployment_key_waiting_us"),
        "records",
        ["deployment_key", "waiting_us"],
        **_where("waiting_us IS NOT NULL"),
    )
    op.create_table(
        "schedules",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("deployment_id", sa.Text(), nullable=False),
        sa.Column("plan", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("next_run_at", TIME, nullable=True),
        sa.Column("evidence", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["deployment_id"],
            ["deployments.id"],
            name=op.f("fk_schedules_deployment_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_schedules_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_schedules")),
    )
    op.create_index(op.f("ix_schedules_deployment_id"), "schedules", ["deployment_id"])
    op.create_index(op.f("ix_schedules_next_run_at"), "schedules", ["next_run_at"])
    op.create_table(
        "ticks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("schedule_id", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("trigger", sa.Text(), nullable=False),
        sa.Column("audit_id", sa.Text(), nullable=True),
        sa.Column("missed", sa.Integer(), nullable=False),
        sa.Column("missed_until", TIME, nullable=True),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_ticks_project_id")),
        sa.ForeignKeyConstraint(
            ["schedule_id"], ["schedules.id"], name=op.f("fk_ticks_schedule_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ticks")),
        sa.UniqueConstraint(
            "schedule_id", "due_at", "trigger", name=op.f("uq_ticks_schedule_id_due_at_trigger")
        ),
    )
    op.create_table(
        "deployment_audits",
        sa.Column("audit_id", sa.Text(), nullable=False),
        sa.Column("deployment_id", sa.Text(), nullable=False),
        sa.Column("window_start", TIME, nullable=False),
        sa.Column("window_end", TIME, nullable=False),
        sa.Column("only_version", sa.Text(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("rows", sa.BigInteger(), nullable=True),
        sa.Column("schedule_id", sa.Text(), nullable=True),
        sa.Column("due_at", TIME, nullable=True),
        sa.Column("allowance", sa.Double(), nullable=True),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("original_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("revisable_until", TIME, nullable=True),
        sa.Column("revise_at", TIME, nullable=True),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"],
            ["jobs.id"],
            name=op.f("fk_deployment_audits_audit_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("audit_id", name=op.f("pk_deployment_audits")),
    )
    op.create_index(
        op.f("ix_deployment_audits_deployment_id_revisable_until"),
        "deployment_audits",
        ["deployment_id", "revisable_until"],
        **_where("revisable_until IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_deployment_audits_deployment_id_schedule_id_window_end"),
        "deployment_audits",
        ["deployment_id", "schedule_id", "window_end"],
    )
    op.create_index(op.f("ix_deployment_audits_original_id"), "deployment_audits", ["original_id"])
    op.create_index(
        op.f("ix_deployment_audits_revise_at"),
        "deployment_audits",
        ["revise_at"],
        **_where("stale"),
    )
    op.create_index(
        op.f("ix_deployment_audits_schedule_id"),
        "deployment_audits",
        ["schedule_id"],
        **_where("pending"),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("deployment_id", sa.Text(), nullable=False),
        sa.Column("schedule_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("concern", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("opened_by", sa.Text(), nullable=False),
        sa.Column("resolved_at", TIME, nullable=True),
        sa.Column("resolved_by", sa.Text(), nullable=True),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["deployment_id"],
            ["deployments.id"],
            name=op.f("fk_alerts_deployment_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_alerts_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
    )
    op.create_index(op.f("ix_alerts_deployment_id"), "alerts", ["deployment_id"])
    op.create_index(op.f("ix_alerts_project_id_id"), "alerts", ["project_id", "id"])
    op.create_index(
        op.f("ix_alerts_schedule_id_topic"),
        "alerts",
        ["schedule_id", "topic"],
        unique=True,
        **_where("resolved_at IS NULL"),
    )
