"""Training in a child process, which can be ended at any moment and frees its memory with it.

The child is a fresh process, never a fork: forking hangs once the parent has used torch or polars,
and CUDA does not survive it.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from paritywatch.errors import InputError
from paritywatch.shard_format import DEVICE, RESULT, Status

_TRAINER = "paritywatch_workers.training"
_WATCH_SECONDS = 0.1
_CHECK_SECONDS = 300


class StoppedError(Exception):
    """The caller asked for the training to end."""


class KilledError(Exception):
    """Something else ended the process, most often the kernel when memory ran out."""


class _DeadlineError(InputError):
    """The process ran past its time limit."""


def check_device() -> None:
    """Raise `InputError` if the operator asks for a device that cannot be used.

    A worker that started anyway would take training jobs from sound workers, and fail them all.
    """
    if os.environ.get(DEVICE, "").strip().lower() not in ("", "auto", "cpu"):
        _supervise([], lambda share: None, lambda: False, _CHECK_SECONDS)


def train(
    folder: Path,
    on_progress: Callable[[float], object],
    should_stop: Callable[[], bool] = lambda: False,
    time_limit: float = float("inf"),
) -> Path:
    """Run the shard that was written to `folder`, and return the file with its result."""
    try:
        _supervise([str(folder)], on_progress, should_stop, time_limit)
    except _DeadlineError:
        raise InputError(
            f"Training passed the time limit of {time_limit:,.0f} seconds. Ask for fewer epochs, "
            "seeds or folds, or have the operator raise PARITYWATCH_TRAINING_SECONDS."
        ) from None
    return folder / RESULT


def _supervise(
    arguments: list[str],
    on_progress: Callable[[float], object],
    should_stop: Callable[[], bool],
    time_limit: float,
) -> None:
    deadline = time.monotonic() + time_limit
    command = [sys.executable, "-P", "-m", _TRAINER, *arguments, "--supervised"]
    refusal: str | None = None
    # Its own session keeps a terminal's Ctrl-C from it. It exits when this end of stdin closes.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as child:

        def watch() -> None:
            while child.poll() is None:
                if should_stop() or time.monotonic() > deadline:
                    child.kill()
                time.sleep(_WATCH_SECONDS)

        threading.Thread(target=watch, daemon=True).start()
        for line in child.stdout or ():
            message: Status = json.loads(line)
            refusal = message.get("error", refusal)
            if "progress" in message:
                on_progress(message["progress"])
        child.wait()

    if child.returncode == 0:
        return
    if refusal:
        raise InputError(refusal)
    if should_stop():
        raise StoppedError
    if time.monotonic() > deadline:
        raise _DeadlineError(f"The training process gave no result in {time_limit:,.0f} seconds.")
    if child.returncode < 0:
        raise KilledError(f"Training was killed by signal {-child.returncode}.")
    raise RuntimeError(f"Training exited with status {child.returncode}.")
