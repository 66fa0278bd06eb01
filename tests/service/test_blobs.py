"""What S3 can do that its stand-in in test_s3.py does not: answer slowly, and refuse."""

import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paritywatch.errors import UnavailableError
from paritywatch.store import blobs, jobs
from paritywatch.store.blobs import BlobAccessError, Blobs
from paritywatch.store.jobs import leases
from paritywatch.store.outages import parts_down
from paritywatch_migrations import migrate
from paritywatch_workers.attempts import Attempt, run_attempt
from paritywatch_workers.handlers import HANDLERS
from tests.service.test_leases import blank, stored
from tests.stack import Stack

CONTENT = bytes(range(60))


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        status, body = 200, CONTENT
        headers = {"etag": '"1"', "last-modified": "Mon, 02 Mar 2026 06:00:00 GMT"}
        if self.server.error:
            status, code = self.server.error
            body = f"<Error><Code>{code}</Code></Error>".encode()
        elif span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("range", "")):
            status, body = 206, CONTENT[int(span[1]) : int(span[2]) + 1]
            headers["content-range"] = f"bytes {span[1]}-{span[2]}/{len(CONTENT)}"
        self.send_response(status)
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for byte in body:
                time.sleep(0 if self.server.error else 0.04)
                self.wfile.write(bytes([byte]))

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def s3(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.error = None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        address = {"ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}", "ALLOW_HTTP": "true"}
        account = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
        for name, value in (address | account).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        yield server
        server.shutdown()


@pytest.mark.slow
def test_a_download_may_take_longer_than_the_timeout_of_a_request(s3, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "2s")
    monkeypatch.setattr(blobs, "_PART_BYTES", 7)
    with Blobs("s3://bucket").local("table") as path:
        assert path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ((403, "AccessDenied"), "access is denied"),
        ((400, "ExpiredToken"), "access is denied"),
        ((404, "NoSuchBucket"), "does not exist"),
        ((301, "PermanentRedirect"), "another region"),
    ],
)
def test_every_operation_names_the_cause_of_a_refusal(s3, error, cause):
    s3.error, store = error, Blobs("s3://bucket")
    for operation in (store.get, store.delete, store.delete_one, lambda key: store.put(key, b"")):
        with pytest.raises(BlobAccessError, match=cause):
            operation("key")


def test_a_missing_key_and_an_overloaded_server_are_not_refusals(s3):
    for s3.error, kind in [
        ((404, "NoSuchKey"), FileNotFoundError),
        ((503, "SlowDown"), UnavailableError),
    ]:
        with pytest.raises(kind) as raised:
            Blobs("s3://bucket").get("key")
        assert raised.type is kind


def test_a_refusal_fails_the_job_and_readiness_with_its_cause(s3, tmp_path, postgres, redis):
    s3.error = (403, "AccessDenied")
    with Stack(tmp_path, postgres, redis, blob_url="s3://bucket") as stack:
        store, job = stack.store, blank("dataset")
        migrate(store.engine)
        jobs.submit(store, job)
        attempt = Attempt(store, leases.claim(store, job.id), threading.Event())
        run_attempt(attempt, HANDLERS["dataset"])
        assert "access is denied" in stored(store, job.id).error["detail"]
        assert parts_down(store) == ["blobs (access is denied)"]
