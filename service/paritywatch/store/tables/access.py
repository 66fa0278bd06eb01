"""The tables of API keys and idempotency keys."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from paritywatch.store.tables.base import Base, Owned

Scope = Literal["read", "write"]


class ApiKey(Owned):
    """A key that opens one project. Only its hash is stored."""

    __tablename__ = "api_keys"

    sha256: Mapped[str] = mapped_column(unique=True)
    # The first few characters, so that a key in hand can be found in the list.
    hint: Mapped[str]
    scope: Mapped[Scope]
    revoked_at: Mapped[datetime | None]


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
