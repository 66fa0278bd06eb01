"""From a part's folder to its result, whichever model it holds."""

from collections.abc import Callable
from pathlib import Path

import torch

from paritywatch_workers.training.gpus import describe
from paritywatch_workers.training.part import Network, TrainingError, read_part, write_result
from paritywatch_workers.training.perceptrons import train_perceptrons


def fit_part(folder: Path, device: torch.device, on_progress: Callable[[float], None]) -> Path:
    """Train the part in `folder`, and return the file with its results."""
    part = read_part(folder)
    try:
        if part.networks[0].detector:
            # Only a detector needs `paritywatch.sequences`.
            from paritywatch_workers.training.detector.loop import train_detectors

            trained = train_detectors(part, folder, device, on_progress)
        else:
            trained = train_perceptrons(part.networks, device, on_progress)
    except (RuntimeError, MemoryError) as error:
        if not _is_out_of_memory(error):
            raise
        memory = "GPU memory" if device.type == "cuda" and "CUDA" in str(error) else "memory"
        raise TrainingError(f"Training ran out of {memory}. {_lighter(part.networks)}") from error
    return write_result(folder, part, trained, describe(device))


def _is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator, the CUDA runtime and cuBLAS have no error class for it.
    signs = ["can't allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED"]
    named = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return named or any(sign in str(error) for sign in signs)


def _lighter(networks: list[Network]) -> str:
    policies = {network.detector.length_policy for network in networks if network.detector}
    if not policies:
        return "Lower training.batch_size or model.hidden, or use fewer features."
    if not networks[0].epochs:
        return "Score on a worker with more, or train with a lower model.width or model.length."
    whole = ", or use `resample` in place of `masked`" if "masked" in policies else ""
    return f"Lower training.batch_size, model.length, model.width or model.layers{whole}."
