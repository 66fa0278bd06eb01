"""Choosing a device. A GPU serves one process at a time, since each may need all of its memory."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from filelock import FileLock, Timeout  # torch depends on it

from paritywatch.shard_format import Context, TrainingError

LOCK_FOLDER = "PARITYWATCH_GPU_LOCK_DIR"
_RETRY_SECONDS = 0.2


@contextmanager
def device_for(context: Context, hint: str) -> Iterator[torch.device]:
    """Hold a device for a shard. If memory runs out, raise a `TrainingError` with the hint."""
    if context.device is None:
        # The moments of a dead unit decay into denormal numbers, on which processors crawl.
        torch.set_flush_denormal(True)
    with nullcontext(torch.device(context.device)) if context.device else free_device() as device:
        try:
            yield device
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            memory = "GPU memory" if device.type == "cuda" and "CUDA" in str(error) else "memory"
            raise TrainingError(f"Training ran out of {memory}. {hint}") from error


def _is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator, the CUDA runtime and cuBLAS have no error class for it.
    signs = ["can't allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED"]
    named = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return named or any(sign in str(error) for sign in signs)


@contextmanager
def free_device() -> Iterator[torch.device]:
    """Wait for a GPU that no other training holds, and hold it. Without any, yield the CPU."""
    if not torch.cuda.is_available():
        yield torch.device("cpu")
        return
    # A GPU's number depends on CUDA_VISIBLE_DEVICES, and its UUID does not.
    gpus = [torch.cuda.get_device_properties(n).uuid for n in range(torch.cuda.device_count())]
    with claim(list(map(str, gpus))) as index, torch.cuda.device(index):
        yield torch.device("cuda", index)


def describe(device: torch.device) -> str:
    """Name a device for a report's provenance."""
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"


@contextmanager
def claim(names: Sequence[str]) -> Iterator[int]:
    """Lock the first free name and yield its position. The kernel frees it if the process dies."""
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
