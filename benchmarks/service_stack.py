"""The service, embedded or on throwaway Postgres and Redis, and what its processes use."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.servers import Postgres, Redis
from tests.stack import Stack

MIB = 2**20


@contextmanager
def shared_stack(**settings):
    """The API and one worker. Postgres flushes each commit, as it does in production."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Stack(Path(folder), postgres, redis, **settings) as stack,
    ):
        stack.postgres, stack.redis = postgres, redis
        yield stack.up()


@contextmanager
def embedded_stack(**settings):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), **settings) as stack:
        yield stack.up()


def resident(process):
    return psutil.Process(process.pid).memory_info().rss / MIB


def peak(process):
    """The most that it has had resident, in MiB, by the kernel's own count. Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
