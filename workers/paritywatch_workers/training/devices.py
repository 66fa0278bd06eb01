"""Choosing a device. A GPU serves one process at a time, since each may need all of its memory."""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock, Timeout  # torch depends on it

from paritywatch.shard_format import DEVICE, GPU_UNUSABLE, Context, TrainingError

LOCK_FOLDER = "PARITYWATCH_GPU_LOCK_DIR"
_RETRY_SECONDS = 0.2


class Held(NamedTuple):
    """This is a device that training holds."""

    device: torch.device
    description: str
    """This names the device for a report's provenance, and says why if a GPU was passed over."""


@contextmanager
def device_for(context: Context, hint: str) -> Iterator[Held]:
    """Hold a device for a shard. If memory runs out, raise a `TrainingError` with the hint."""
    if context.device is None:
        # The moments of a dead unit decay into denormal numbers, on which processors crawl.
        torch.set_flush_denormal(True)
    with ExitStack() as stack:
        if context.device:
            held = Held(device := torch.device(context.device), describe(device))
        else:
            held = stack.enter_context(free_device())
        if held.device.type == "cuda":
            stack.enter_context(deterministic())
        try:
            yield held
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            on_gpu = held.device.type == "cuda" and "CUDA" in str(error)
            memory = "GPU memory" if on_gpu else "memory"
            raise TrainingError(f"Training ran out of {memory}. {hint}") from error


def _is_out_of_memory(error: object) -> bool:
    # The CPU's allocator, the CUDA runtime and cuBLAS have no error class for it.
    signs = ["can't allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED"]
    named = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return named or any(sign in str(error) for sign in signs)


@contextmanager
def deterministic() -> Iterator[None]:
    """Make CUDA repeat its results. Attention's backward pass does so only in the strict mode.

    cuBLAS needs no setting of its own, since torch gives each of its streams a workspace.
    """
    was_on = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True, warn_only=False)
    # That mode would also fill every new tensor, though training reads none before writing it.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_on)


@contextmanager
def free_device() -> Iterator[Held]:
    """Hold the device that the operator asks for. A GPU is waited for while another job has it."""
    gpus, faults = _visible_gpus()
    while gpus:
        with claim(list(gpus)) as position:
            device = torch.device("cuda", gpus.pop(list(gpus)[position]))
            if fault := gpu_fault(device):
                faults.append(fault)
                continue
            with torch.cuda.device(device):
                yield Held(device, describe(device))
            return
    yield _fall_back(faults)


def check_device() -> None:
    """Raise `TrainingError` if `free_device` would, but without waiting for a busy GPU."""
    gpus, faults = _visible_gpus()
    found = [gpu_fault(torch.device("cuda", index)) for index in gpus.values()]
    # A GPU whose memory is all in use is working for another process.
    if all(fault and not _is_out_of_memory(fault) for fault in found):
        _fall_back([*faults, *filter(None, found)])


def _wanted_device() -> str:
    wanted = os.environ.get(DEVICE, "").strip().lower() or "auto"
    if wanted not in ("auto", "cpu", "cuda"):
        raise TrainingError(f"{DEVICE} is {wanted!r}. Set it to auto, cpu or cuda.")
    return wanted


def _fall_back(faults: Sequence[str]) -> Held:
    """Return the CPU with any faults of the GPUs, or fail if the operator asked for a GPU."""
    why = "; ".join(dict.fromkeys(faults))
    if _wanted_device() == "cuda":
        lacks = "sees no GPU" if torch.version.cuda else "was built without CUDA"
        raise TrainingError(
            f"{DEVICE} is cuda, and no GPU can be used: {why or f'the installed torch {lacks}'}. "
            f"Have the operator check the driver and the build of torch, or set {DEVICE} to cpu."
        )
    if why:
        print(f"Training on the CPU, since no GPU can be used: {why}.", file=sys.stderr)
    return Held(torch.device("cpu"), f"{GPU_UNUSABLE}{why}" if why else "cpu")


def _visible_gpus() -> tuple[dict[str, int], list[str]]:
    """Return each GPU's number by its UUID, which CUDA_VISIBLE_DEVICES cannot change, or faults."""
    if _wanted_device() == "cpu":
        return {}, []
    # Torch reports a broken driver as no GPU, with a warning.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            count = torch.cuda.device_count() if torch.cuda.is_available() else 0
            gpus = {str(torch.cuda.get_device_properties(n).uuid): n for n in range(count)}
        except RuntimeError as error:
            return {}, [_first_line(error)]
    return gpus, [] if gpus else [_first_line(each.message) for each in caught]


def gpu_fault(device: torch.device) -> str | None:
    """Say why this build of torch cannot compute on a device, or return None if it can.

    A GPU is available as soon as its driver answers, even if the build has no code for it. So this
    runs torch's own kernels and a matrix product, and reads the result back.
    """
    try:
        values = torch.ones(8, 8, device=device)
        total = (values @ (values + 1)).sum().item()
    except RuntimeError as error:
        return _first_line(error)
    return None if total == 2 * 8**3 else "it computed a wrong result"


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def total_memory(device: torch.device) -> int:
    """Return a GPU's bytes. What is free would vary, and a result with the sizes chosen by it."""
    return int(torch.cuda.get_device_properties(device).total_memory)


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
