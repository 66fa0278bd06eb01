"""The training process. It speaks JSON lines: `{"progress": 0.25}`, or `{"error": "..."}`."""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from paritywatch_workers.training.part import TrainingError, read_part, write_result

SECONDS_BETWEEN_REPORTS = 0.25
NO_TORCH = (
    "Studies need PyTorch, which this worker lacks. "
    "Install the `train` extra: pip install 'paritywatch[train]'."
)
NO_MEMORY = (
    "Training ran out of memory. Lower training.batch_size or model.hidden, or use fewer features."
)


def main() -> int:
    parser = argparse.ArgumentParser(description="Train one part of a study.")
    parser.add_argument("folder", type=Path, help="holds the part, and receives result.npz")
    parser.add_argument("--supervised", action="store_true", help="exit when standard input closes")
    arguments = parser.parse_args()
    if arguments.supervised:
        threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    try:
        _train(arguments.folder)
    except (TrainingError, MemoryError) as error:
        _say(error=NO_MEMORY if isinstance(error, MemoryError) else str(error))
        return 1
    _say(progress=1.0)
    return 0


def _train(folder: Path) -> None:
    if find_spec("torch") is None:
        raise TrainingError(NO_TORCH)
    import torch

    from paritywatch_workers.training.perceptrons import train_perceptrons

    # The moments of a dead unit decay into denormal numbers, on which processors crawl.
    torch.set_flush_denormal(True)
    on_gpu = torch.cuda.is_available()
    part = read_part(folder)
    try:
        device = torch.device("cuda" if on_gpu else "cpu")
        trained = train_perceptrons(part.networks, device, _progress_reporter())
    except RuntimeError as error:
        # The CPU's allocator has no error class of its own.
        if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise MemoryError from error
        raise
    name = f"cuda ({torch.cuda.get_device_name()})" if on_gpu else "cpu"
    write_result(folder, part, trained, name)


def _progress_reporter() -> Callable[[float], None]:
    due = 0.0

    def report(share: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + SECONDS_BETWEEN_REPORTS
            _say(progress=round(share, 4))

    return report


def _say(**message: float | str) -> None:
    print(json.dumps(message), flush=True)


def _exit_with_supervisor() -> None:
    # Not sys.stdin: a thread blocked on its lock would abort the interpreter's normal exit.
    while os.read(0, 1024):
        pass
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
