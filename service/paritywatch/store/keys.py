"""Projects, and the API keys that open them."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import bindparam, exists, select, update
from sqlalchemy.orm import Session

from paritywatch.errors import InputError, NotFoundError
from paritywatch.store.database import insert, now
from paritywatch.store.tables import ApiKey, Project, Scope, new_id

# What the embedded service stores while it runs open belongs here. The first migration makes it.
DEFAULT_PROJECT_ID = "project_default"

KeyStatus = Literal["active", "expired", "revoked"]

_USE_PRECISION = timedelta(minutes=1)
# Every request runs this, so it is built once.
_FINDING = select(ApiKey).where(ApiKey.sha256 == bindparam("digest"))


def _digest(secret: str) -> str:
    """Hash a key. It is 256 random bits, so unlike a password it needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(
    session: Session, project_name: str, scope: Scope, expires_at: datetime | None = None
) -> str:
    """Make a key, and its project if that is new. The secret is returned once and not stored."""
    if not project_name.strip():
        raise InputError("Give the project a name.")
    new_project = insert(session, Project).values(id=new_id("project"), name=project_name)
    session.execute(new_project.on_conflict_do_nothing())
    project = session.scalars(select(Project).where(Project.name == project_name)).one()
    secret = f"pw_{secrets.token_urlsafe(32)}"
    key = ApiKey(id=new_id("key"), project_id=project.id, scope=scope, expires_at=expires_at)
    key.sha256, key.hint = _digest(secret), secret[:7]
    session.add(key)
    return secret


def find_key(session: Session, secret: str) -> ApiKey | None:
    """Return the key with this secret, whatever its status, or None if there is none."""
    return session.scalar(_FINDING, {"digest": _digest(secret)})


def status_of(key: ApiKey) -> KeyStatus:
    """Return whether a key is accepted now and, if it is not, why."""
    if key.revoked_at:
        return "revoked"
    return "expired" if key.expires_at and key.expires_at <= datetime.now(UTC) else "active"


def mark_used(session: Session, key: ApiKey) -> None:
    """Record that a key is in use, at most once a minute, so that few requests pay for a write."""
    moment = datetime.now(UTC)
    if key.last_used_at is None or key.last_used_at < moment - _USE_PRECISION:
        session.execute(update(ApiKey).filter_by(id=key.id).values(last_used_at=moment))


def any_key_exists(session: Session) -> bool:
    """Return whether a key was ever created. Revoking the last one must not open the service."""
    return bool(session.scalar(select(exists(ApiKey.id))))


def list_keys(session: Session) -> Sequence[tuple[ApiKey, str]]:
    """Return every key, with its project's name."""
    query = select(ApiKey, Project.name).join(Project).order_by(Project.name, ApiKey.id)
    return session.execute(query).all()


def revoke_key(session: Session, key_id: str) -> None:
    """Revoke a key. Revoking it again changes nothing."""
    key = session.get(ApiKey, key_id)
    if key is None:
        raise NotFoundError(f"There is no key {key_id!r}. `paritywatch keys list` shows the ids.")
    key.revoked_at = key.revoked_at or now(session)
