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

from paritywatch_workers.training.part import TrainingError

SECONDS_BETWEEN_REPORTS = 0.25
NO_TORCH = (
    "Studies need PyTorch, which this worker lacks. "
    "Install the `train` extra: pip install 'paritywatch[train]'."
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
    except TrainingError as error:
        _say(error=str(error))
        return 1
    _say(progress=1.0)
    return 0


def _train(folder: Path) -> None:
    if find_spec("torch") is None:
        raise TrainingError(NO_TORCH)
    # Threads that spin while they wait would take cores from the API and from other workers.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import torch

    from paritywatch_workers.training.fitting import fit_part
    from paritywatch_workers.training.gpus import free_device

    # The moments of a dead unit decay into denormal numbers, on which processors crawl.
    torch.set_flush_denormal(True)
    with free_device() as device:
        fit_part(folder, device, _progress_reporter())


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
