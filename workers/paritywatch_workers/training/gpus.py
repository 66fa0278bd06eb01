"""One training process to a GPU at a time. Two would each be sized for all of its memory."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout  # torch depends on it

LOCK_FOLDER = "PARITYWATCH_GPU_LOCK_DIR"
_RETRY_SECONDS = 0.2


@contextmanager
def free_device() -> Iterator[torch.device]:
    """The first GPU that no other training holds, once there is one. Without any, the CPU."""
    if not torch.cuda.is_available():
        yield torch.device("cpu")
        return
    # A GPU's number depends on CUDA_VISIBLE_DEVICES, and its UUID does not.
    gpus = [torch.cuda.get_device_properties(n).uuid for n in range(torch.cuda.device_count())]
    with claim(list(map(str, gpus))) as index, torch.cuda.device(index):
        yield torch.device("cuda", index)


def describe(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"


@contextmanager
def claim(names: Sequence[str]) -> Iterator[int]:
    """The position of the first name that is free. The kernel frees it if this process dies."""
    folder = Path(os.environ.get(LOCK_FOLDER) or tempfile.gettempdir())
    # Workers that run as different users must be able to open each other's locks.
    locks = [FileLock(folder / f"paritywatch-gpu-{name}.lock", mode=0o666) for name in names]
    while True:
        for index, lock in enumerate(locks):
            try:
                held = lock.acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield index
            return
        time.sleep(_RETRY_SECONDS)
