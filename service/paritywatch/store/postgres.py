"""Connections to Postgres that also work through PgBouncer, and give up on a frozen server.

A frozen server's kernel still acknowledges packets, so no TCP timeout ends the wait, and a time
limit on statements would also end the slow ones of a healthy server. So a connection that has
waited a while asks, on a new connection, whether the server answers anything at all.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout
from pydantic_core import to_json
from sqlalchemy import Connection, Engine, create_engine, event, make_url

T = TypeVar("T")

_PATIENCE_SECONDS = 2
_PROBE_SECONDS = 3
_REMEMBERED_SECONDS = 1
# The operator's URL overrides any of these.
_DEFAULTS = {
    "connect_timeout": str(_PROBE_SECONDS),
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}


def connect(url: str) -> Engine:
    """Return an engine for a Postgres URL."""
    given = make_url(url)
    engine = create_engine(
        given.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **given.query}),
        # Behind a pooler, the next transaction may not have the session that prepared a statement.
        connect_args={"prepare_threshold": None},
        json_serializer=lambda value: to_json(value).decode(),
        pool_size=10,
        pool_use_lifo=True,
        pool_timeout=10,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    server = _Server(engine.dialect.create_connect_args(engine.url)[1])
    event.listen(engine, "do_connect", lambda _, __, ___, options: server.connect(**options))
    event.listen(engine, "begin", _limit_idling)
    return engine


def _limit_idling(connection: Connection) -> None:
    """Keep a process that freezes inside this transaction from holding its locks for ever.

    PgBouncer refuses this as a startup option, and would pass a session's setting on to others.
    """
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        with connection.connection.cursor() as cursor:  # type: ignore[attr-defined]
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '30s'")


class _Connection(psycopg.Connection[Any]):
    """A connection that closes itself if `should_give_up` says so, given the seconds waited."""

    should_give_up: Callable[[float], bool]

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        return super().wait(self._watching(gen), *args, **options)

    def _watching(self, steps: PQGen[T]) -> PQGen[T]:
        """Relay an operation's steps. psycopg resumes it ten times a second, ready or not."""
        started = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if not ready and self.should_give_up(time.monotonic() - started):
                    self.close()
                    raise ConnectionTimeout("the server is not answering")
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result


class _Server:
    """What a process knows of whether the server answers, so that its threads share one probe."""

    def __init__(self, options: Any) -> None:
        self._options = options
        self._probing = threading.Lock()
        self._answered_at = self._silent_at = -math.inf

    def connect(self, **options: Any) -> _Connection:
        """Open a connection, or fail at once if the server has just been found frozen."""
        if _is_recent(self._silent_at):
            raise ConnectionTimeout("the server is not answering")
        try:
            connection = _Connection.connect(**options)
        except ConnectionTimeout:
            self._silent_at = time.monotonic()
            raise
        connection.should_give_up = self._is_frozen
        return connection

    def _is_frozen(self, waited: float) -> bool:
        if waited < _PATIENCE_SECONDS:
            return _is_recent(self._silent_at)
        with self._probing:
            if _is_recent(self._silent_at):
                return True
            if _is_recent(self._answered_at):
                return False
            if self._answers():
                self._answered_at = time.monotonic()
                return False
            self._silent_at = time.monotonic()
            return True

    def _answers(self) -> bool:
        """Run a query on a new connection, since a pooler accepts one for a frozen server too."""
        try:
            with _Connection.connect(**self._options, autocommit=True) as probe:
                probe.should_give_up = lambda waited: waited > _PATIENCE_SECONDS
                probe.execute("SELECT 1")
        except psycopg.OperationalError as error:
            # A refusal, such as for too many connections, is an answer.
            return not isinstance(error, ConnectionTimeout)
        return True


def _is_recent(moment: float) -> bool:
    return time.monotonic() - moment < _REMEMBERED_SECONDS
