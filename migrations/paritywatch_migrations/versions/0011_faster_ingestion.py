"""Records are stored without an index of their subjects, and with room for their outcomes."""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    """Drop any such index, and have Postgres fill new pages by half. No row is rewritten."""
    for table in ("records", "shadow_records"):
        op.drop_index(f"ix_{table}_deployment_key_subject", table, if_exists=True)
    if op.get_bind().dialect.name == "postgresql":
        # An outcome updates its record. If the new version fits the same page, no index changes.
        op.execute("ALTER TABLE records SET (fillfactor = 50)")
