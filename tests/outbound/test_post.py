"""Outbound calls, against loopback servers that each test starts."""

import gzip
import itertools
import socket
import ssl
import subprocess
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from paritywatch.errors import InputError
from paritywatch.outbound.allow_list import AllowList
from paritywatch_workers import outbound
from paritywatch_workers.outbound import NoReplyError
from tests.fixtures import require_program
from tests.outbound.receiver import Receiver, reply


def post(url, allow="127.0.0.1", seconds=20, reply_bytes=1000):
    allow_list = AllowList.parse(allow)
    return outbound.post(allow_list, url, b"{}", {}, seconds=seconds, reply_bytes=reply_bytes)


@pytest.fixture
def lookups(monkeypatch):
    """Every name is at 127.0.0.1, and no resolver is asked. It gives the names looked up."""
    names = []

    def getaddrinfo(host, port, *_, **__):
        names.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


def test_an_allowed_address_is_called(receiver):
    receiver.answers = [reply(200, b"yes")]
    assert post(f"{receiver.url}/a%20b?c=d").body == b"yes"
    assert [(call.path, call.body) for call in receiver.calls] == [("/a%20b?c=d", b"{}")]


def test_an_unlisted_host_is_neither_looked_up_nor_connected_to(receiver, lookups):
    for url in (receiver.url, f"http://model.test:{receiver.server_port}"):
        with pytest.raises(InputError, match="PARITYWATCH_OUTBOUND_ALLOW"):
            post(url, allow="")
    assert (lookups, receiver.connections) == ([], 0)


def test_a_listed_name_that_leads_to_an_unlisted_address_is_not_connected_to(receiver, lookups):
    with pytest.raises(InputError, match="no public address"):
        post(f"http://model.test:{receiver.server_port}", allow="model.test")
    assert (lookups, receiver.connections) == ([b"model.test"], 0)


def test_a_name_is_looked_up_once_so_it_cannot_change_after_the_check(receiver, lookups):
    host = f"model.test:{receiver.server_port}"
    assert post(f"http://{host}", allow="model.test, 127.0.0.1").status == 204
    assert lookups == [b"model.test"]
    assert receiver.calls[0].headers.get_all("host") == [host]


def test_a_hosts_next_address_is_tried_when_the_first_refuses(receiver, monkeypatch):
    port = receiver.server_port
    found = [(socket.AF_INET, 1, 6, "", (address, port)) for address in ("127.0.0.2", "127.0.0.1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.2", port))
        assert post(f"http://model.test:{port}", allow="model.test 127.0.0.0/30").status == 204


def test_a_redirect_is_not_followed_even_to_an_allowed_host(receiver):
    with Receiver(reply(307, location=receiver.url)) as redirecting:
        assert "Redirects are not followed" in post(redirecting.url).describe()
    assert receiver.connections == 0


def test_proxies_and_passwords_in_the_environment_are_ignored(receiver, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password mine")
    with Receiver() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        post(receiver.url)
    assert proxy.connections == 0
    assert "authorization" not in receiver.calls[0].headers


def endless(status):
    head = f"HTTP/1.1 {status} Any\r\n\r\n".encode()
    return lambda _: itertools.chain([head], itertools.repeat(b"x" * 4096))


def test_an_endless_reply_is_cut_off_at_the_limit(receiver):
    receiver.answers = [endless(200)]
    with pytest.raises(InputError, match="more than 1,000 bytes"):
        post(receiver.url)


def test_a_body_that_is_not_needed_is_not_read(receiver):
    receiver.answers = [endless(500), endless(200)]
    assert post(receiver.url).body == post(receiver.url, reply_bytes=0).body == b""


def test_a_compressed_reply_is_not_unpacked(receiver):
    packed = gzip.compress(bytes(100_000))
    receiver.answers = [reply(200, packed, content_encoding="gzip")]
    assert post(receiver.url).body == packed
    assert receiver.calls[0].headers["accept-encoding"] == "identity"


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_reply_that_trickles_in_still_times_out(receiver, start):
    def trickle(_):
        yield start
        while not receiver.closing.is_set():
            time.sleep(0.02)
            yield b"x"

    receiver.answers = [trickle]
    with pytest.raises(NoReplyError, match=r"within 0\.3 s"):
        post(receiver.url, seconds=0.3)


@pytest.mark.parametrize(
    "answer", [b"Jane Doe, 54\r\n\r\n", b"", reply(200, b"Jane Doe", content_length=99)]
)
def test_a_broken_reply_is_a_failure_that_quotes_none_of_it(receiver, answer):
    receiver.answers = [answer]
    with pytest.raises(NoReplyError) as failure:
        post(receiver.url)
    assert str(failure.value) == "The connection broke, or the reply was not HTTP."


def test_a_port_where_nothing_listens_is_told_from_a_name_that_is_unknown(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(NoReplyError, match="No connection could be made"):
            post(f"http://127.0.0.1:{deaf.getsockname()[1]}")
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(NoReplyError, match="could not be looked up"):
        post("http://model.test", allow="model.test")


def test_retry_after_is_read_as_seconds_or_as_a_date(receiver):
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    values = ["120", in_an_hour, "soon", "-5", "nan"]
    receiver.answers = [reply(503, retry_after=value) for value in values]
    waits = [post(receiver.url).retry_after for _ in values]
    assert waits == [120, pytest.approx(3600, abs=60), 0, 0, 0]


def test_tls_checks_the_name_and_the_authority(tmp_path, monkeypatch, lookups):
    require_program("openssl")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1
        -subj /CN=model.test -addext subjectAltName=DNS:model.test"""
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(outbound, "_trusted_authorities", outbound._trusted_authorities.__wrapped__)
    allow = "*.test 127.0.0.1"

    with Receiver(tls=tls) as server:
        with pytest.raises(NoReplyError, match=r"self.signed.*SSL_CERT_FILE"):
            post(f"https://model.test:{server.server_port}", allow)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(NoReplyError, match="Hostname mismatch"):
            post(f"https://other.test:{server.server_port}", allow)
        assert post(f"https://model.test:{server.server_port}", allow).status == 204
    assert len(server.calls) == 1
