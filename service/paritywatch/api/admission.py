"""What a request waits for before it is handled, so that one project cannot take it all.

Waiting costs no database connection, and no thread but one that the request has been given.
Everything is reserved in the order of this module, so no two requests can wait for each other.
"""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from threading import Lock

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Principal
from paritywatch.api.allowance import Allowance
from paritywatch.errors import ConflictError, NotFoundError, TooManyError, UnavailableError
from paritywatch.settings import Settings
from paritywatch.store import datasets
from paritywatch.store.jobs.messages import UploadResult

# Parsed records take up to this many times the bytes of their JSON.
_BYTES_PER_JSON_BYTE = 25
_BYTES_PER_CELL = 64
# A request that needs less waits only for its project's threads, and never for other projects.
_SMALL_BYTES = 16 * 2**20
# A process has 40 threads and 20 database connections for all projects.
_THREADS = 4
_READER_WAIT_SECONDS = 2
_SMALL_AUDIT_ROWS = 10_000


@dataclass
class Admission:
    """The shared resources of one API process. What a caller gets goes into `Principal.held`."""

    settings: Settings

    def __post_init__(self) -> None:
        memory = self.settings.request_memory_bytes
        self._bodies = Allowance("the memory for large bodies", memory // 8, memory // 4)
        self._readers = Allowance("the readers of files", 2, 3)
        self._scans = Allowance("the scans for a subject's records", 2)
        self._deployments = Allowance("this deployment, which takes one write at a time", 1)
        self._memory = Allowance("the memory for large requests", memory * 3 // 8, memory * 3 // 4)
        self._threads = Allowance("the threads", _THREADS)
        self._small_audits: defaultdict[str, Lock] = defaultdict(Lock)

    async def admit_body(self, caller: Principal, size: int) -> None:
        """Wait for room to receive a JSON body of this many bytes."""
        if size * _BYTES_PER_JSON_BYTE > _SMALL_BYTES:
            await self._hold(caller, self._bodies, size)

    async def admit_reading(self, caller: Principal) -> None:
        """Wait for a turn to read a file. A small one can unpack to a great deal."""
        await self._hold(caller, self._readers, 1)

    async def may_read_now(self, caller: Principal) -> bool:
        """Do as `admit_reading` does, but return False if there is no turn in a moment."""
        with suppress(TooManyError, UnavailableError):
            reader = self._readers.reserved(caller.project_id, 1, _READER_WAIT_SECONDS)
            await caller.held.enter_async_context(reader)
            return True
        return False

    @asynccontextmanager
    async def scanning(self, caller: Principal, deployment_id: str) -> AsyncIterator[None]:
        """Let other writes to a deployment go first while the caller scans its records."""
        await caller.held.aclose()
        await self._hold(caller, self._scans, 1)
        await self.admit_work(caller)
        yield
        await caller.held.aclose()
        await self.admit_write(caller, deployment_id)
        await self.admit_work(caller)

    async def admit_write(self, caller: Principal, deployment_id: str) -> None:
        """Wait for earlier writes to a deployment here, and not at its lock in the database."""
        turn = (caller.project_id, deployment_id), 1, self.settings.admission_seconds
        await caller.held.enter_async_context(self._deployments.reserved(*turn))

    async def admit_rows(self, caller: Principal, json_bytes: int, dataset_id: object) -> None:
        """Wait for the memory to parse a body, and to load the dataset that it names, if any."""
        cells = 0
        if isinstance(dataset_id, str):
            cells = await run_in_threadpool(_cells, caller, dataset_id)
        await self.admit_cells(caller, cells, json_bytes)

    async def admit_cells(self, caller: Principal, cells: int, json_bytes: int = 0) -> None:
        """Wait for the memory to work on a table of this many cells, and to parse this JSON."""
        needed = cells * _BYTES_PER_CELL + json_bytes * _BYTES_PER_JSON_BYTE
        if needed > _SMALL_BYTES:
            await self._hold(caller, self._memory, needed)

    async def admit_work(self, caller: Principal) -> None:
        """Wait for one of the project's threads."""
        await self._hold(caller, self._threads, 1)

    def turn_to_audit(self, caller: Principal, rows: int) -> AbstractContextManager[object]:
        """Return the lock that makes a project's small audits take turns on its threads.

        A small audit makes thousands of short calls to NumPy, each of which can hand over the GIL,
        so four at once cost more CPU time than four in turn.
        """
        is_small = rows <= _SMALL_AUDIT_ROWS
        return self._small_audits[caller.project_id] if is_small else nullcontext()

    async def _hold(self, caller: Principal, allowance: Allowance, amount: int) -> None:
        reservation = allowance.reserved(caller.project_id, amount, self.settings.admission_seconds)
        await caller.held.enter_async_context(reservation)


def admission_of(request: Request) -> Admission:
    """Return the admission of the application that serves a request."""
    admission: Admission = request.app.state.admission
    return admission


def _cells(caller: Principal, dataset_id: str) -> int:
    try:
        shape = UploadResult.of(datasets.find_ready(caller.store, caller.project_id, dataset_id))
    except (NotFoundError, ConflictError):
        return 0  # The route will refuse it.
    return shape.rows * len(shape.columns)
