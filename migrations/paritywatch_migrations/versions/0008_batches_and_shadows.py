"""Batches that can be undone, shadow predictions, and changes to a deployment's spec.

The new columns of `records` are null in every stored row, so that table is not rewritten.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    """Add the columns and the tables."""
    for name, empty in (("changes", "[]"), ("inferred_references", "{}"), ("first_seen", "{}")):
        op.add_column(
            "deployments", sa.Column(name, sa.JSON(), nullable=False, server_default=empty)
        )
    _date_known_groups()
    op.add_column("records", sa.Column("batch", sa.BigInteger(), nullable=True))
    op.add_column("records", sa.Column("repeated_by", sa.Text(), nullable=True))
    op.add_column("records", sa.Column("label_batch", sa.BigInteger(), nullable=True))
    op.add_column("records", sa.Column("earlier_labels", sa.Text(), nullable=True))

    op.create_table(
        "shadow_records",
        sa.Column("deployment_key", sa.BigInteger(), nullable=False),
        sa.Column(
            "id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("predicted_us", sa.BigInteger(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("cells", sa.Text(), nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("repeated_by", sa.Text(), nullable=True),
        sa.Column("declared", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("deployment_key", "id", "model_version", name="pk_shadow_records"),
    )
    filled = sa.text("predicted_us IS NOT NULL")
    op.create_index(
        "ix_shadow_records_deployment_key_predicted_us",
        "shadow_records",
        ["deployment_key", "predicted_us"],
        postgresql_where=filled,
        sqlite_where=filled,
    )

    op.create_table(
        "batches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("deployment_id", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("groups_used", sa.JSON(), nullable=False),
        sa.Column("groups_introduced", sa.JSON(), nullable=False),
        sa.Column("first_seen", sa.JSON(), nullable=False),
        sa.Column("negative", sa.Text(), nullable=True),
        sa.Column("uses_negative", sa.Boolean(), nullable=False),
        sa.Column("in_effect_since", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_batches"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_batches_project_id"),
        sa.ForeignKeyConstraint(
            ["deployment_id"],
            ["deployments.id"],
            name="fk_batches_deployment_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_batches_project_id_id", "batches", ["project_id", "id"])
    op.create_index(
        "ix_batches_deployment_id_created_at", "batches", ["deployment_id", "created_at"]
    )


def _date_known_groups() -> None:
    """Take the groups known so far to have been live from the start, rather than scan for them."""
    columns = [sa.column(name, sa.JSON()) for name in ("groups", "first_seen")]
    table, connection = sa.table("deployments", sa.column("id"), *columns), op.get_bind()
    for id, groups in connection.execute(sa.select(table.c.id, table.c.groups)).all():
        times = {
            json.dumps([None, column, code]): 0
            for column, names in groups.items()
            for code in range(len(names))
        }
        connection.execute(table.update().where(table.c.id == id).values(first_seen=times))
