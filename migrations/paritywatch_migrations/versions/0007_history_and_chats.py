"""Each group's figures in the history, retired groups, and webhooks for chats."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    """Add the columns. An earlier audit's figures are read from its report when they are needed."""
    op.add_column("deployment_audits", sa.Column("groups", sa.JSON(), nullable=True))
    retired = sa.Column("retired_groups", sa.JSON(), nullable=False, server_default="{}")
    op.add_column("deployments", retired)
    form = sa.Column("format", sa.Text(), nullable=False, server_default="standard")
    op.add_column("webhooks", form)
    op.add_column("webhooks", sa.Column("service_url", sa.Text(), nullable=True))
