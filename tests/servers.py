"""Throwaway Postgres and Redis servers, each on a free loopback port with a folder of its own."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import redis


class MissingProgramError(Exception):
    pass


def find_program(name, *folders):
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        raise MissingProgramError(f"{name} is not installed")
    return Path(found)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe, seconds=60, ignoring=()):
    """Call `probe` until it returns a true value, and return that value."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if answer := probe():
                return answer
        except ignoring:
            pass
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)


class Server:
    """A server that runs inside a `with` block, and can be restarted on the same port."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="paritywatch-test-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    def __init__(self, durable=False):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.programs = find_program("initdb", *debian).resolve().parent
        super().__init__()
        # Postgres refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.options = f"-p {self.port} -h 127.0.0.1 -k '' {'' if durable else '-F'}"
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    def _run(self, program, *arguments, check=True):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=check, capture_output=True)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", self.options)

    def stop(self):
        """Stop as a crash would, with no checkpoint and every connection cut."""
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)

    @contextmanager
    def frozen(self):
        """Suspend this server's processes. The kernel still accepts connections for them."""
        pid = (self.folder / "data" / "postmaster.pid").read_text().split()[0]
        first = psutil.Process(int(pid))
        first.suspend()
        processes = [first, *first.children()]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class PgBouncer(Server):
    """A pooler in front of a Postgres, which gives each transaction any of its connections."""

    def __init__(self, postgres):
        self.program, self.postgres = find_program("pgbouncer", "/usr/sbin"), postgres
        super().__init__()
        self.folder.chmod(0o755)
        (self.folder / "users").write_text('"postgres" ""')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )

    def start(self):
        self.process = subprocess.Popen(
            [self.program, "--quiet", "ini"], cwd=self.folder, user=self.postgres.user
        )
        url = self._through(self.postgres.url("postgres"))
        eventually(lambda: psycopg.connect(url), ignoring=psycopg.OperationalError).close()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_database(self):
        return self._through(self.postgres.new_database())

    def _through(self, url):
        return url.replace(f":{self.postgres.port}/", f":{self.port}/")


class Redis(Server):
    def __init__(self):
        self.program = find_program("redis-server")
        super().__init__()
        self.client = redis.Redis("127.0.0.1", self.port)
        self.databases = iter(range(1000))

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--databases", "1000"]
        self.process = subprocess.Popen(
            [self.program, *options, "--save", ""], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        eventually(self.client.ping, ignoring=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self.databases)}"
