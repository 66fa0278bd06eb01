"""The tables of API keys, idempotency keys and the access log."""

from datetime import datetime
from typing import Literal

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from paritywatch.store.tables.base import Base, Owned

Scope = Literal["read", "write"]
Action = Literal["read", "export", "create", "change", "delete", "erase"]


class ApiKey(Owned):
    """A key that opens one project. Only its hash is stored."""

    __tablename__ = "api_keys"

    sha256: Mapped[str] = mapped_column(unique=True)
    # The first few characters, so that a key in hand can be found in the list.
    hint: Mapped[str]
    scope: Mapped[Scope]
    revoked_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]


class Access(Owned):
    """One request in a project's access log. It names resources, and holds nothing of them."""

    __tablename__ = "access_log"
    __table_args__ = (
        Index(None, "project_id", "id"),
        Index(None, "resource_id"),
        Index(None, "source_id"),
        Index(None, "created_at"),
    )

    # Null for the service's own deletions, and while it runs without keys.
    key_id: Mapped[str | None]
    action: Mapped[Action]
    operation: Mapped[str]
    resource_id: Mapped[str | None]
    source_id: Mapped[str | None]
    records: Mapped[int | None] = mapped_column(BigInteger)
    status: Mapped[int | None]
    request_id: Mapped[str | None]


class IdempotencyKey(Base):
    """The link from a client's key to the id that its request creates, stored before creation."""

    __tablename__ = "idempotency_keys"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    resource_id: Mapped[str]
    # Null once the request has been answered.
    busy_until: Mapped[datetime | None]
    expires_at: Mapped[datetime] = mapped_column(index=True)
