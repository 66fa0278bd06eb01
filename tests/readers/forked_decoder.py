"""The decoder's child process, forked from a server that has already imported polars.

Each file still gets a process of its own, with the real limits, but without half a second of
imports. That makes it possible to try hundreds of files.
"""

import multiprocessing
import os
import sys

from paritywatch.readers.subprocess_reader import serve

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", __name__])


def _serve(arguments, environment, pipe):
    os.environ.update(environment)
    os.dup2(pipe.fileno(), sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.argv[1:] = arguments
    serve()


class ForkedDecoder:
    """This offers as much of `subprocess.Popen` as the reader uses."""

    def __init__(self, command, env, **_):
        reading, writing = _CONTEXT.Pipe(duplex=False)
        process = _CONTEXT.Process(target=_serve, args=(list(map(str, command[-3:])), env, writing))
        with reading, writing:
            process.start()
            self.stdout = os.fdopen(os.dup(reading.fileno()), "rb")
        self._process, self.kill = process, process.kill

    def wait(self):
        self._process.join()
        self.returncode = self._process.exitcode
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.wait()
