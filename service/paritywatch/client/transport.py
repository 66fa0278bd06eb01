"""This module sends requests, repeats those that may have been lost, and raises our own errors."""

import random
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx
from pydantic_core import PydanticSerializationError, to_json

from paritywatch.errors import (
    AccessError,
    ConflictError,
    InputError,
    NotFoundError,
    ParitywatchError,
    TooManyError,
    UnavailableError,
)

Query = Mapping[str, Any]

_ERRORS = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    429: TooManyError,
}
_TRANSIENT = (429, 502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 60


def error_for(status: int, detail: str) -> ParitywatchError:
    """Return the error that a problem with this HTTP status stands for."""
    return _ERRORS.get(status, UnavailableError if status >= 500 else InputError)(detail)


class Transport:
    """A transport holds the connections to one service."""

    def __init__(self, url: str, key: str, *, retries: int, timeout: float) -> None:
        address = _address(url)
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a character that no key has. Copy it again.")
        if retries < 0:
            raise InputError("`retries` cannot be negative.")
        self.url = str(address.copy_with(userinfo=b""))
        self._retries = retries
        self._http = httpx.Client(
            base_url=address,
            # Rows meant for this machine must not travel through HTTP_PROXY.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 5)),
        )

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, object] | Path | None = None,
        *,
        query: Query | None = None,
        repeatable: bool = True,
    ) -> Any:
        """Send fields as JSON, or a file's bytes, and return the reply's JSON if it has any."""
        # Every attempt has the same key, so the service creates nothing twice.
        headers = {"Idempotency-Key": str(uuid4())} if method == "POST" else {}
        if isinstance(body, Mapping):
            headers["Content-Type"] = "application/json"
        content = _encode(body) if isinstance(body, Mapping) else body
        reply = self._send(method, path, query, headers, content, repeatable=repeatable)
        if not reply.is_success or not reply.content:
            return None
        if reply.headers.get("content-type") != "application/json":
            raise UnavailableError(f"{self.url} did not answer {path} with JSON. Check the URL.")
        return reply.json()

    @contextmanager
    def download(self, path: str, query: Query | None = None) -> Iterator[Iterator[bytes]]:
        """Give the bytes of a reply as they arrive."""
        with closing(self._send("GET", path, query, {}, None, stream=True)) as reply:
            try:
                yield reply.iter_bytes()
            except httpx.RequestError as error:
                raise UnavailableError(f"The reply from {self.url} broke off: {error}") from None

    def items(self, path: str, query: Query) -> Iterator[Any]:
        """Yield every item of a list, asking for each page when it is needed."""
        page = self.call("GET", path, query=query)
        yield from page["data"]
        while cursor := page["next_cursor"]:
            page = self.call("GET", path, query={**query, "cursor": cursor})
            yield from page["data"]

    def _send(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: dict[str, str],
        content: bytes | Path | None,
        *,
        repeatable: bool = True,
        stream: bool = False,
    ) -> httpx.Response:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        pauses = [_FIRST_PAUSE_SECONDS * 2**n for n in range(self._retries if repeatable else 0)]
        maybe_done = False
        while True:
            try:
                with _opened(content) as body:
                    request = self._http.build_request(
                        method, path, params=given, headers=headers, content=body
                    )
                    reply = self._http.send(request, stream=stream)
                if reply.is_success:
                    return reply
                reply.read()
            except httpx.RequestError as cause:
                error: ParitywatchError = UnavailableError(
                    f"No answer from {self.url}: {cause}. Start `paritywatch serve`, or check the "
                    "URL."
                )
                maybe_done, asked = True, 0.0
            else:
                status = reply.status_code
                if maybe_done and (method, status) == ("DELETE", 404):
                    return reply
                error, asked = self._error_of(reply), _retry_after(reply)
                # A conflict can mean that the attempt whose reply was lost is still in progress.
                if status not in _TRANSIENT and not (maybe_done and status == 409):
                    raise error
                maybe_done |= status != 429
            if not pauses:
                raise error
            # The jitter keeps clients that failed together from coming back together.
            pause = max(pauses.pop(0), asked) * random.uniform(1, 1.25)
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))

    def _error_of(self, reply: httpx.Response) -> ParitywatchError:
        status = reply.status_code
        if reply.headers.get("content-type") != "application/problem+json":
            return UnavailableError(f"{self.url} answered {status}. Check the URL.")
        hint = " Put it in PARITYWATCH_API_KEY." if status == 401 else ""
        return error_for(status, reply.json()["detail"] + hint)


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InputError(f"{url!r} is not a URL: {error}.") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"{url!r} is not a service's URL. One looks like http://localhost:8000.")
    return address


def _encode(fields: Mapping[str, object]) -> bytes:
    """Write fields as JSON. NumPy's and pandas' values become Python's own."""

    def plain(value: Any) -> object:
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"a {type(value).__name__} is not a word, a number or a date")

    try:
        return to_json(fields, fallback=plain)
    except (PydanticSerializationError, TypeError) as error:
        raise InputError(f"The request cannot be written as JSON: {error}.") from None


@contextmanager
def _opened(content: bytes | Path | None) -> Iterator[Any]:
    """Open a file anew for each attempt, so that it is sent from its start."""
    if isinstance(content, Path):
        with content.open("rb") as file:
            yield file
    else:
        yield content


def _retry_after(reply: httpx.Response) -> float:
    """Return the seconds that the reply asks us to wait. A date, which proxies may send, is 0."""
    seconds = reply.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0.0
