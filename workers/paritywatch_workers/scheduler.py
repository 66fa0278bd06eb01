"""The chores that keep deployments audited. Every evaluation worker does them all."""

from collections.abc import Callable
from functools import partial

from paritywatch.store import Store
from paritywatch.store.deployments import retention, revisions, ticks

_POLL_SECONDS = 1
_PURGE_SECONDS = 600


def scheduler_chores(store: Store) -> list[tuple[float, Callable[[], None]]]:
    """Each with the seconds between its runs."""
    return [
        (_POLL_SECONDS, partial(ticks.fire_due, store)),
        (_POLL_SECONDS, partial(ticks.notice_failures, store)),
        (_POLL_SECONDS, partial(revisions.revise_stale, store)),
        (_PURGE_SECONDS, partial(retention.purge_expired, store)),
    ]
