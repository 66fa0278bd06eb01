"""Creating a resource once, however often its request is sent.

The key is tied to the new resource's id before anything is made. Whatever crashes afterwards, a
repeat makes the same id, and the primary key lets that exist only once.
"""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import delete, update
from sqlalchemy.exc import IntegrityError

from paritywatch.errors import ConflictError, InputError, NotFoundError, TooManyError
from paritywatch.store import Store
from paritywatch.store.database import insert, now
from paritywatch.store.resources import R
from paritywatch.store.tables import IdempotencyKey, new_id

REMEMBERED_FOR = timedelta(hours=24)


def create_once(
    store: Store,
    table: type[R],
    make: Callable[[str], R],
    *,
    noun: str,
    project_id: str,
    key: str,
    fingerprint: str,
) -> R:
    """Return what an earlier request with this key created, or else `make(new id)`."""
    this_key = (IdempotencyKey.project_id == project_id) & (IdempotencyKey.key == key)
    fresh_id = new_id(noun)
    with store.db.begin() as session:
        moment = now(session)
        busy_until = moment + timedelta(seconds=store.settings.lease_seconds)
        claim = insert(session, IdempotencyKey).values(
            project_id=project_id,
            key=key,
            fingerprint=fingerprint,
            resource_id=fresh_id,
            busy_until=busy_until,
            expires_at=moment + REMEMBERED_FOR,
        )
        # The empty update returns, and locks, the row of whoever came first.
        locking = claim.on_conflict_do_update(
            index_elements=["project_id", "key"], set_={"key": key}
        )
        entry = session.scalars(locking.returning(IdempotencyKey)).one()
        if entry.fingerprint != fingerprint:
            raise InputError("This Idempotency-Key was used for another request. Send a new key.")
        if entry.resource_id != fresh_id:
            if earlier := session.get(table, entry.resource_id):
                return earlier
            if entry.busy_until is None:
                raise ConflictError(f"The {noun} that this Idempotency-Key made has been deleted.")
            if entry.busy_until > moment:
                raise ConflictError("A request with this Idempotency-Key is still in progress.")
            entry.busy_until = busy_until

    try:
        made = make(entry.resource_id)
    except (InputError, NotFoundError, ConflictError, TooManyError):
        # Refused, so nothing was made, and the key is free for the corrected request.
        with store.db.begin() as session:
            session.execute(delete(IdempotencyKey).where(this_key))
        raise
    except IntegrityError:
        # The earlier request was slow, not dead.
        with store.db() as session:
            return session.get_one(table, entry.resource_id)
    with store.db.begin() as session:
        session.execute(update(IdempotencyKey).where(this_key).values(busy_until=None))
    return made
