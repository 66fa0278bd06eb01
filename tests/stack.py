"""paritywatch as its users run it: real processes, started by its own command."""

import io
import os
import secrets
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cached_property
from unittest import mock

import httpx

from paritywatch.settings import Settings
from paritywatch.store import Store, keys
from paritywatch_cli.main import main
from paritywatch_migrations import migrate
from tests.servers import eventually, free_port

COMMAND = [sys.executable, "-m", "paritywatch_cli"]


def environment(**settings):
    """Return this process's environment, with these settings in place of the developer's."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PARITYWATCH_")}
    return inherited | {f"PARITYWATCH_{k.upper()}": str(v) for k, v in settings.items()}


def run(*arguments, cwd=None, program=COMMAND, **settings):
    command = [*program, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**settings), cwd=cwd, capture_output=True, text=True, timeout=300
    )


def run_in_process(*arguments, **settings):
    """Do as `run` does, without the seconds that a new process spends on imports.

    `serve`, `worker` and `demo` configure the whole process's logging, so they need `run`.
    """
    command, status = ["paritywatch", *map(str, arguments)], 0
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.dict(os.environ, environment(**settings), clear=True),
        mock.patch.object(sys, "argv", command),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    output = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
    return subprocess.CompletedProcess(command, status, *output)


class Stack:
    """A service, embedded or on Postgres and Redis, whose processes end with the `with` block."""

    command = COMMAND

    def __init__(self, folder, postgres=None, redis=None, **settings):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.url = f"http://127.0.0.1:{self.port}"
        self.embedded = postgres is None
        if self.embedded:
            self.settings = {"data_dir": folder, **settings}
        else:
            self.settings = {
                "database_url": postgres.new_database(),
                "broker_url": redis.new_database(),
                "blob_url": (folder / "blobs").as_uri(),
                **settings,
            }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.kill()
            process.wait()
        if "store" in vars(self):
            self.store.engine.dispose()

    def up(self, workers=1):
        if not self.embedded:
            migrate(self.store.engine)
            self.workers = [self.start("worker") for _ in range(workers)]
        self.serve()
        return self

    def run(self, *arguments):
        return run(*arguments, program=self.command, **self.settings)

    def run_in_process(self, *arguments):
        return run_in_process(*arguments, **self.settings)

    def start(self, *arguments):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)], env=environment(**self.settings), stderr=log
            )
        self.processes.append(process)
        return process

    def serve(self, *options):
        self.api = self.start("serve", "--port", self.port, *options)

        def answers():
            assert self.api.poll() is None, self.log()
            return httpx.get(f"{self.url}/healthz", verify=False).is_success  # skips loading CAs

        eventually(answers, 120, ignoring=httpx.TransportError)

    def log(self):
        return (self.folder / "log").read_text()

    def blobs(self):
        return sorted(path for path in (self.folder / "blobs").rglob("*") if path.is_file())

    @cached_property
    def store(self):
        with mock.patch.dict(os.environ, environment(**self.settings), clear=True):
            return Store.open(Settings())

    def key(self, project=None, scope="write"):
        with self.store.db.begin() as session:
            return keys.create_key(session, project or secrets.token_hex(4), scope)

    def client(self, project=None, scope="write"):
        """Return a client with a key to a project, by default a new one."""
        return Api(self.url, self.key(project, scope))


class Api(httpx.Client):
    def __init__(self, url, key=None):
        self.key = key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=120, verify=False)

    def wait(self, location):
        def ended():
            job = self.get(location, params={"wait": 30}).raise_for_status().json()
            return job["status"] not in ("queued", "running") and job

        return eventually(ended, 600)

    def finish(self, reply):
        """Return the job that a POST made, once it has succeeded."""
        assert reply.is_success, reply.text
        job = self.wait(reply.headers["location"])
        assert job["status"] == "succeeded", job["error"]
        return job

    def upload(self, content, **query):
        """Return the id of a dataset made of these bytes, this text or this file."""
        content = content.read_bytes() if isinstance(content, os.PathLike) else content
        return self.finish(self.post("/v1/datasets", content=content, params=query))["id"]

    def submit(self, plural, **body):
        return self.finish(self.post(f"/v1/{plural}", json=body))


def problem(reply, status):
    """Return the `detail` of a reply that must be an RFC 9457 problem with this status."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]
