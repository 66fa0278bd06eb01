"""When each job was last claimed, so that projects take turns, and the undo log of long writes."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    """Add the columns and the table."""
    op.add_column("jobs", sa.Column("claimed_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(
        "ix_jobs_project_id_queue_claimed_at", "jobs", ["project_id", "queue", "claimed_at"]
    )
    op.add_column("deployments", sa.Column("long_write", sa.Text(), nullable=True))
    op.create_table(
        "undo_steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("long_write", sa.Text(), nullable=False),
        sa.Column("statement", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_undo_steps"),
    )
    op.create_index("ix_undo_steps_long_write", "undo_steps", ["long_write"])
