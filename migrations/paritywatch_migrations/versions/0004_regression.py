"""A regression's numeric outcomes, and the band that its differences were judged against.

Both columns are null in every stored row, so neither table is rewritten.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    """Add the columns."""
    op.add_column("records", sa.Column("quantity", sa.Double(), nullable=True))
    op.add_column("metrics", sa.Column("tolerance", sa.Double(), nullable=True))
