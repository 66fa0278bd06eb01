"""The training process, on a machine that lacks some packages."""

import json
import subprocess
import sys

RUN = "import runpy, sys; {}; runpy.run_module('paritywatch_workers.training', run_name='__main__')"


def train(folder, without=()):
    """Its exit status and messages, on a machine that lacks those packages."""
    hide = f"sys.modules.update(dict.fromkeys({list(without)}))"
    command = [sys.executable, "-c", RUN.format(hide), folder]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=120)
    return done.returncode, list(map(json.loads, done.stdout.splitlines()))
