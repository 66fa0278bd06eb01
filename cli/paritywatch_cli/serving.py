"""This module serves the API on a socket and, when it is embedded, runs its workers too."""

import gc
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn
from filelock import FileLock, Timeout

from paritywatch.api.access import is_loopback
from paritywatch.api.app import create_app
from paritywatch.errors import InputError
from paritywatch.settings import Settings
from paritywatch.store.broker import QUEUES
from paritywatch.store.jobs import recovery
from paritywatch.store.outbound import credentials
from paritywatch_cli.stores import open_store
from paritywatch_workers.worker import working

log = structlog.get_logger(__name__)

_DRAIN_SECONDS = 10


@contextmanager
def serving(settings: Settings, host: str, port: int) -> Iterator[str]:
    """Answer requests until the block ends, and give the service's URL."""
    with ExitStack() as stack:
        if settings.embedded:
            stack.enter_context(_folder_lock(settings))
        listener = stack.enter_context(_listen(host, port))
        store = stack.enter_context(open_store(settings))
        if settings.embedded:
            credentials.encrypt_all(store)
            recovery.recover_alone(store)
            stack.enter_context(working(store, QUEUES))
        for warning in credentials.warnings(store):
            log.warning(warning)
        app = create_app(store, may_run_open=settings.embedded and is_loopback(host))
        gc.freeze()  # What has been imported stays, so no collection need look at it again.
        # A report is thousands of objects without cycles, which are freed with their request.
        gc.set_threshold(20_000, 1, 1)
        server = uvicorn.Server(
            uvicorn.Config(
                app, log_config=None, access_log=False, timeout_graceful_shutdown=_DRAIN_SECONDS
            )
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        log.info("serving", url=url, docs=f"{url}/docs", embedded=settings.embedded)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _folder_lock(settings: Settings) -> Iterator[None]:
    """Lock the data folder: a second process would take jobs that its own queue cannot see."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(settings.data_dir / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another paritywatch is serving {settings.data_dir}. Stop it, or pass --data-dir."
        ) from None
    with lock:
        yield


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen: {error.strerror}. Change --host or --port.") from None
