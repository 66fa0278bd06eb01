"""The limit on how many jobs of one queue a process runs at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    """A semaphore that a job can also take exclusively.

    Every job in a process that dies is charged an attempt. So a job takes its last one alone, and
    only the job that kills the process fails.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self.in_use = 0
        self._counting = threading.Lock()
        self._free = threading.Semaphore(count)
        self._turn = threading.Lock()

    @contextmanager
    def taken(self, *, alone: bool) -> Iterator[None]:
        """Hold one slot, or all of them if the job must run alone."""
        needed = self.count if alone else 1
        with self._turn:
            for _ in range(needed):
                self._free.acquire()
        self._count(needed)
        try:
            yield
        finally:
            self._count(-needed)
            self._free.release(needed)

    def _count(self, change: int) -> None:
        with self._counting:
            self.in_use += change
