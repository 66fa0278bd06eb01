"""A deployment's baseline, and the alpha of the long windows in which evidence adds up.

A stored schedule gathers both from now on, so that the upgrade opens no alert about its past.
"""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Add the columns, and note the time in each schedule's state."""
    op.add_column("deployments", sa.Column("baseline_audit_id", sa.Text(), nullable=True))
    op.add_column("deployments", sa.Column("baseline", sa.JSON(), nullable=True))
    op.add_column("deployment_audits", sa.Column("long_alpha", sa.Double(), nullable=True))
    schedules = sa.table("schedules", sa.column("id"), sa.column("evidence", sa.JSON()))
    connection, upgraded = op.get_bind(), {"evidence_from": datetime.now(UTC).isoformat()}
    for schedule_id, state in connection.execute(sa.select(schedules)).all():
        own = schedules.update().where(schedules.c.id == schedule_id)
        connection.execute(own.values(evidence=state | upgraded))
