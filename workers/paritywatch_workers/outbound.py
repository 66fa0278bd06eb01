"""The only outbound request: a POST to an allowed address, limited in time and in reply size."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import responses
from importlib.metadata import version

import httpx

from paritywatch.errors import InputError
from paritywatch.outbound.allow_list import Address, AllowList, host_and_port

# Short, so that a host's second address is tried when its first drops packets.
_CONNECT_SECONDS = 5
_HEADERS = {
    "User-Agent": f"paritywatch/{version('paritywatch')}",
    "Content-Type": "application/json",
    # Nothing is unpacked, so a small reply cannot grow past its limit.
    "Accept-Encoding": "identity",
}


class NoReplyError(Exception):
    """The call failed in a way that may be transient. Its message quotes nothing received."""


@dataclass(frozen=True)
class Reply:
    """An HTTP reply to an outbound request."""

    status: int
    retry_after: float
    """The seconds that the server asks us to wait, or 0."""
    body: bytes = field(repr=False)

    @property
    def succeeded(self) -> bool:
        """Whether the status is 2xx."""
        return 200 <= self.status < 300

    def describe(self) -> str:
        """Describe the status by its standard phrase, since the server's own could be anything."""
        answer = f"It answered {self.status} {responses.get(self.status, '')}".rstrip()
        if 300 <= self.status < 400:
            return f"{answer}. Redirects are not followed, so register the final URL."
        return f"{answer}."


def post(
    allow_list: AllowList,
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    *,
    seconds: float,
    reply_bytes: int = 0,
) -> Reply:
    """Send a POST to an allowed URL. Only a success's body is read, up to `reply_bytes`.

    `InputError` is a refusal that would come again. The call is asynchronous inside because a
    socket's timeout starts afresh with every byte, so only cancelling can bound the whole.
    """
    allow_list.check_host(url)

    async def call() -> Reply:
        async with asyncio.timeout(seconds):
            addresses = allow_list.reachable(url, await _resolve(url))
            for address in addresses[:-1]:
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    return await _post_to(address, httpx.URL(url), body, headers, reply_bytes)
            return await _post_to(addresses[-1], httpx.URL(url), body, headers, reply_bytes)

    try:
        return asyncio.run(call())
    except TimeoutError:
        raise NoReplyError(f"It did not answer within {seconds:g} s.") from None
    except (httpx.TransportError, OSError) as error:
        raise NoReplyError(_explain(error)) from None


async def _resolve(url: str) -> list[str]:
    parsed = httpx.URL(url)
    found = await asyncio.get_running_loop().getaddrinfo(
        parsed.raw_host, host_and_port(url)[1], type=socket.SOCK_STREAM
    )
    return [str(address[0]) for *_, address in found]


async def _post_to(
    address: Address, url: httpx.URL, body: bytes, headers: Mapping[str, str], reply_bytes: int
) -> Reply:
    """Post to the address that was checked, so that no second lookup can give another.

    A bare transport knows nothing of redirects, cookies, proxies or .netrc, and logs no URL.
    """
    sent = httpx.Headers({**_HEADERS, "Host": url.netloc.decode()})
    sent.update(headers)
    request = httpx.Request(
        "POST",
        url.copy_with(host=str(address)),
        content=body,
        headers=sent,
        extensions={
            "sni_hostname": url.raw_host.decode().removesuffix("."),
            "timeout": {"connect": _CONNECT_SECONDS},
        },
    )
    async with httpx.AsyncHTTPTransport(verify=_trusted_authorities()) as transport:
        response = await transport.handle_async_request(request)
        try:
            received = b""
            if reply_bytes and response.is_success:
                received = await _read(response, reply_bytes)
        finally:
            await response.aclose()
    return Reply(response.status_code, _retry_after(response.headers), received)


async def _read(response: httpx.Response, limit: int) -> bytes:
    received = bytearray()
    async for chunk in response.aiter_raw():
        received += chunk
        if len(received) > limit:
            raise InputError(
                f"Its reply has more than {limit:,} bytes, which is the limit `reply_bytes`. "
                "Lower `batch_size`."
            )
    return bytes(received)


@cache
def _trusted_authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _retry_after(headers: httpx.Headers) -> float:
    """Parse `Retry-After`, which is whole seconds or a date (RFC 9110, section 10.2.3)."""
    value = headers.get("retry-after", "")
    if value.isdecimal():
        return float(value)
    try:
        return max(0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError, OverflowError):
        return 0


def _explain(error: BaseException) -> str:
    """Explain an error by its type alone, since the HTTP parser's message quotes the reply."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, socket.gaierror):
            return "Its host's name could not be looked up."
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"Its TLS certificate was refused: {cause.verify_message.rstrip('.')}. The "
                "operator can name a private authority's certificate in SSL_CERT_FILE."
            )
        if isinstance(cause, ssl.SSLError) and isinstance(error, httpx.ConnectError):
            return "The TLS handshake failed. Check that its port speaks https."
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return "No connection could be made. Check that it is running, and its host and port."
    return "The connection broke, or the reply was not HTTP."
