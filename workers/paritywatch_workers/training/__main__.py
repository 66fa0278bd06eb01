"""The training process, which prints each `Status` as a line of JSON."""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from paritywatch.shard_format import Context, Status, TrainingError
from paritywatch_workers.training.running import entry_point, run_shard

SECONDS_BETWEEN_REPORTS = 0.25


def main() -> int:
    """Run the shard that the command line names, and return the exit status."""
    parser = argparse.ArgumentParser(description="Train one shard of a study.")
    parser.add_argument(
        "folder", type=Path, nargs="?", help="holds the shard; without it, the device is checked"
    )
    parser.add_argument("--supervised", action="store_true", help="exit when standard input closes")
    arguments = parser.parse_args()
    if arguments.supervised:
        threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    # Threads that spin while they wait would take cores from the API and from other workers.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        if arguments.folder:
            run_shard(Context(arguments.folder, _progress_reporter()))
        else:
            entry_point("paritywatch_workers.training.devices:check_device")()
    except TrainingError as error:
        _say(error=str(error))
        return 1
    _say(progress=1.0)
    return 0


def _progress_reporter() -> Callable[[float], None]:
    due = 0.0

    def report(share: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + SECONDS_BETWEEN_REPORTS
            _say(progress=round(share, 4))

    return report


def _say(**message: Unpack[Status]) -> None:
    print(json.dumps(message), flush=True)


def _exit_with_supervisor() -> None:
    # Not sys.stdin: a thread blocked on its lock would abort the interpreter's normal exit.
    while os.read(0, 1024):
        pass
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
