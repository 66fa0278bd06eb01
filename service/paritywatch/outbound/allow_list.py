"""The hosts that the operator lets us call. Nothing here touches the network.

A call passes two checks. Its URL's host must be listed, so no other name is even looked up. Then
the address to be connected to must be public or listed too, since whoever runs a name's DNS can
point it at this network's own machines.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

import httpx

from paritywatch.errors import InputError

SETTING = "PARITYWATCH_OUTBOUND_ALLOW"

Address = IPv4Address | IPv6Address

_PORTED = re.compile(r"(?:\[(?P<bracketed>.+)\]|(?P<plain>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
# The last label starts with a letter, so a mistyped address is never taken for a name.
_NAME = re.compile(r"\*|(\*\.)?([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")
# The rest of IPv6 is local, or wraps IPv4 addresses that need not be public (RFC 4291, RFC 6052).
_GLOBAL_UNICAST = IPv6Network("2000::/3")


@dataclass(frozen=True)
class _Entry:
    host: str | IPv4Network | IPv6Network
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = _PORTED.fullmatch(text)
        host = (parts["bracketed"] or parts["plain"] if parts else text).lower().removesuffix(".")
        port = int(parts["port"]) if parts and parts["port"] else None
        try:
            if port is not None and not 0 < port < 2**16:
                raise ValueError(port)
            return cls(host if _NAME.fullmatch(host) else ip_network(host), port)
        except ValueError:
            raise ValueError(
                f"{text!r} is not a host. Write a name, an address or a network, with a port or "
                "without: hooks.example.org, *.example.org, 10.1.2.3:8080, 10.1.0.0/16"
            ) from None

    def names(self, name: str) -> bool:
        if not isinstance(self.host, str):
            return False
        return name.endswith(self.host[1:]) if self.host.startswith("*") else name == self.host

    def holds(self, address: Address) -> bool:
        return not isinstance(self.host, str) and address in self.host


@dataclass(frozen=True)
class AllowList:
    """The names, addresses and networks that outbound requests may reach."""

    entries: tuple[_Entry, ...]

    @classmethod
    def parse(cls, setting: str) -> Self:
        """Parse entries that are separated by commas or spaces."""
        return cls(tuple(map(_Entry.parse, setting.replace(",", " ").split())))

    def check_host(self, url: str) -> None:
        """Refuse a URL whose host is not listed."""
        host, port = host_and_port(url)
        entries = self._for_port(port)
        try:
            address = _parse_address(host)
        except ValueError:
            listed = any(entry.names(host) for entry in entries)
        else:
            listed = any(
                entry.holds(address) or (entry.host == "*" and is_public(address))
                for entry in entries
            )
        if not listed:
            wanted = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            raise InputError(
                f"This service may not call {wanted}. Its operator can allow that by adding "
                f"{wanted} to {SETTING}."
            )

    def reachable(self, url: str, resolved: Iterable[str]) -> list[Address]:
        """Return the resolved addresses of a listed host that are allowed, or refuse if none is."""
        self.check_host(url)
        host, port = host_and_port(url)
        entries = self._for_port(port)
        local = host == "localhost" and any(entry.host == host for entry in entries)
        allowed = [
            address
            for address in dict.fromkeys(map(_parse_address, resolved))
            if is_public(address)
            or (local and address.is_loopback)
            or any(entry.holds(address) for entry in entries)
        ]
        if not allowed:
            raise InputError(
                f"{host} has no public address. This service's operator can allow a private one "
                f"by adding it, or its network, to {SETTING}."
            )
        return allowed

    def _for_port(self, port: int) -> list[_Entry]:
        return [entry for entry in self.entries if entry.port in (None, port)]


def host_and_port(url: str) -> tuple[str, int]:
    """Return a URL's host and port as the HTTP client reads them, since parsers can disagree."""
    parsed = httpx.URL(url)
    port = parsed.port or (443 if parsed.scheme == "https" else 80)
    return parsed.raw_host.decode().lower().removesuffix("."), port


def is_public(address: Address) -> bool:
    """Return whether an address is a unicast address on the public internet."""
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_UNICAST or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


def _parse_address(text: str) -> Address:
    """Parse an address, reading an IPv4-mapped one such as ::ffff:10.0.0.1 as 10.0.0.1."""
    address = ip_address(text)
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
