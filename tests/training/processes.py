"""The training process, on a machine that lacks some packages."""

import json
import subprocess
import sys

# To set sys.modules["torch"] to None instead would break SciPy, which looks there.
RUN = """
import runpy, sys

class Absent:
    def find_spec(name, *_):
        if name in {}:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent)
runpy.run_module("paritywatch_workers.training", run_name="__main__")
"""


def train(folder, without=()):
    """Its exit status and messages, on a machine that lacks those packages."""
    command = [sys.executable, "-c", RUN.format(list(without)), folder]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=120)
    return done.returncode, list(map(json.loads, done.stdout.splitlines()))
