"""The allow-list as a pure function: nothing here looks up a name or opens a socket."""

import pytest
from pydantic import TypeAdapter, ValidationError

from paritywatch.errors import InputError
from paritywatch.outbound.allow_list import AllowList
from paritywatch.outbound.fields import Url
from paritywatch.settings import Settings

PUBLIC, PUBLIC_V6 = "93.184.215.14", "2606:2800:21f:cb07::1"
URL = TypeAdapter(Url)


def test_by_default_nothing_is_allowed_and_the_refusal_names_the_setting():
    nothing = AllowList.parse(Settings.model_fields["outbound_allow"].default)
    with pytest.raises(InputError, match=r"adding a\.example:443 to PARITYWATCH_OUTBOUND_ALLOW"):
        nothing.check_host("https://a.example/hook")


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("a.example", "https://a.example:8443/x"),
        (" b.example,, A.Example. ", "https://a.EXAMPLE./x"),
        ("a.example:443", "https://a.example/x"),
        ("*.a.example", "https://x.y.a.example"),
        ("xn--bcher-kva.example", "https://bücher.example"),
        ("model_server:8080", "http://model_server:8080"),
        ("10.1.0.0/16:8080", "http://10.1.255.1:8080"),
        ("10.1.2.3", "http://[::ffff:10.1.2.3]"),
        ("::1", "http://[::1]:9"),
        ("[fd00::/8]:80", "http://[fd12::1]"),
        ("*", "https://a.example"),
        ("*", f"https://{PUBLIC}"),
    ],
)
def test_a_listed_host_passes(setting, url):
    AllowList.parse(setting).check_host(URL.validate_python(url))
    with pytest.raises(InputError):
        AllowList.parse("other.example 10.9.9.9").check_host(url)


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("a.example", "https://x.a.example"),
        ("a.example", "https://a.example.b.example"),
        ("a.example", "https://b.example/a.example?@a.example#@a.example"),
        ("*.a.example", "https://a.example"),
        ("*.a.example", "https://nota.example"),
        ("a.example:443", "http://a.example"),
        ("10.1.0.0/16", "http://10.2.0.1"),
        ("10.1.0.0/16", "http://a.example"),
        ("127.0.0.1:8080", "http://127.0.0.1:8081"),
        ("127.0.0.1", "http://2130706433"),
        ("localhost", "http://127.0.0.1"),
        ("*", "http://10.0.0.1"),
        ("::/0", "http://[::ffff:10.0.0.1]"),
    ],
)
def test_a_host_that_only_resembles_a_listed_one_is_refused(setting, url):
    with pytest.raises(InputError, match="may not call"):
        AllowList.parse(setting).check_host(url)


@pytest.mark.parametrize("setting", ["a.example", "*", "a.example localhost"])
def test_a_listed_name_does_not_open_the_addresses_of_this_network(setting):
    inside = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 169.254.0.1 224.0.0.1
        255.255.255.255 :: ::1 fd00::1 fe80::1%2 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1
        64:ff9b::10.0.0.1 2002:a00:1::"""
    for address in inside.split():
        with pytest.raises(InputError, match=r"no public address.*PARITYWATCH_OUTBOUND_ALLOW"):
            AllowList.parse(setting).reachable("https://a.example", [address])


@pytest.mark.parametrize(
    ("setting", "allowed"),
    [
        ("a.example", [PUBLIC, PUBLIC_V6]),
        ("a.example 10.1.0.0/16", ["10.1.0.7", PUBLIC, PUBLIC_V6]),
        ("a.example 10.1.0.0/16:8080", [PUBLIC, PUBLIC_V6]),
    ],
)
def test_of_a_names_addresses_only_the_public_and_the_listed_are_tried(setting, allowed):
    resolved = ["10.1.0.7", "10.2.0.7", PUBLIC, PUBLIC, PUBLIC_V6]
    found = AllowList.parse(setting).reachable("https://a.example", resolved)
    assert list(map(str, found)) == allowed


def test_localhost_opens_loopback_only_when_it_is_listed_by_name():
    resolved = ["::1", "127.0.0.1", "10.0.0.1"]
    found = AllowList.parse("localhost").reachable("http://localhost", resolved)
    assert list(map(str, found)) == ["::1", "127.0.0.1"]
    with pytest.raises(InputError):
        AllowList.parse("*").reachable("http://localhost", resolved)


@pytest.mark.parametrize(
    "entry",
    [
        "https://a.example",
        "a.example/x",
        "a.example:0",
        "a.*",
        "*a.example",
        "10.1.2",
        "10.1.2.3/8",
    ],
)
def test_a_mistyped_entry_stops_the_service_from_starting(entry):
    with pytest.raises(ValidationError, match="is not a host"):
        Settings(outbound_allow=f"b.example,{entry}")


@pytest.mark.parametrize(
    "url",
    [
        "a.example/x",
        "ftp://a.example",
        "http://",
        "http://a.example:0",
        "http://a.example:65536",
        "http://a b.example",
        "http://a..example",
        "http://xn--.example",
        "http://a.example/\0",
        "http://a.example/\r\nHost: b",
        "http://[fe80::1%25eth0]",
        "http://b.example\\.a.example",
        "http://a.example@b.example",
    ],
)
def test_a_url_that_cannot_be_called_as_written_is_refused(url):
    with pytest.raises(ValidationError, match=r"Write a whole URL|Take the user and password out"):
        URL.validate_python(url)
