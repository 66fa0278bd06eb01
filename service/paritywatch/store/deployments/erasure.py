"""Erasing records on request.

Subjects have no index, since keeping one doubles the work of storing a prediction. So a subject's
records are found by a scan, which takes no lock, and are then deleted by their ids.
"""

from collections.abc import Sequence

from sqlalchemy import delete, func, select, union

from paritywatch.store import Store, resources
from paritywatch.store.deployments.bulk import SLICE_ROWS
from paritywatch.store.tables import Deployment, Record, ShadowRecord

_TABLES = Record, ShadowRecord


def ids_of(store: Store, deployment: Deployment, subject: str) -> list[str]:
    """Return the ids of a subject's records and shadow predictions."""
    own = (select(t.id).filter_by(deployment_key=deployment.key, subject=subject) for t in _TABLES)
    with store.autocommit_session() as session:
        return list(session.scalars(union(*own)))


def erase(store: Store, deployment_id: str, ids: Sequence[str], subject: str | None = None) -> int:
    """Delete the records and shadows with these ids, and return their number.

    With a `subject`, an id that has gone to another subject since it was found is spared.
    """
    erased = 0
    with store.db.begin() as session:
        key = resources.lock_existing(session, Deployment, deployment_id).key
        for table in _TABLES:
            own = delete(table).filter_by(deployment_key=key)
            if subject is not None:
                # The outcome of an id that has only shadows may have come without its subject.
                own = own.where(func.coalesce(table.subject, subject) == subject)
            for start in range(0, len(ids), SLICE_ROWS):
                chosen = own.where(table.id.in_(ids[start : start + SLICE_ROWS]))
                erased += session.connection().execute(chosen).rowcount
    return erased
