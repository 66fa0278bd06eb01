"""The access log, keys' expiry, and jobs' retention.

Every new column is null in stored rows, so no key expires and no job is deleted by the upgrade.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """Add the table, the columns and the indexes."""
    op.create_table(
        "access_log",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("resource_id", sa.Text(), nullable=True),
        sa.Column("source_id", sa.Text(), nullable=True),
        sa.Column("records", sa.BigInteger(), nullable=True),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("request_id", sa.Text(), nullable=True),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_access_log_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_access_log"),
    )
    for columns in (["project_id", "id"], ["resource_id"], ["source_id"], ["created_at"]):
        op.create_index(f"ix_access_log_{'_'.join(columns)}", "access_log", columns)

    for name in ("expires_at", "last_used_at"):
        op.add_column("api_keys", sa.Column(name, sa.DateTime(timezone=True), nullable=True))

    for name in ("dataset_retention", "job_retention"):
        op.add_column("projects", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("jobs", sa.Column("retention", sa.Text(), nullable=True))
    for first in ("project_id", "retention"):
        op.create_index(f"ix_jobs_{first}_finished_at", "jobs", [first, "finished_at"])
