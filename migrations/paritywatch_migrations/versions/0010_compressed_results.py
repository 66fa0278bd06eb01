"""Jobs' results are compressed with Zstandard. The JSON inside stays as it was, byte for byte."""

import sqlalchemy as sa
import zstandard
from alembic import op

revision = "0010"
down_revision = "0009"

_AT_ONCE = 20


def upgrade() -> None:
    """Compress every stored result into a new column, which then replaces the old one."""
    op.add_column("jobs", sa.Column("compressed", sa.LargeBinary(), nullable=True))
    connection = op.get_bind()
    following = sa.text(
        "SELECT id, CAST(result AS text) FROM jobs WHERE id > :last AND result IS NOT NULL "
        f"ORDER BY id LIMIT {_AT_ONCE}"
    )
    # Postgres keeps the values of a dropped column until they are overwritten.
    replacing = sa.text("UPDATE jobs SET compressed = :content, result = NULL WHERE id = :id")
    last = ""
    while rows := connection.execute(following, {"last": last}).all():
        changes = [{"id": id, "content": zstandard.compress(text.encode(), 1)} for id, text in rows]
        connection.execute(replacing, changes)
        last = rows[-1].id
    op.drop_column("jobs", "result")
    op.alter_column("jobs", "compressed", new_column_name="result")
