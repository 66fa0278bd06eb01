"""Text that users give us to store, and later to put into requests."""

import re
from typing import Annotated

import httpx
from pydantic import AfterValidator, Field, StringConstraints

_HOST = re.compile(rb"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f.]*:[0-9a-f:.]+", re.IGNORECASE)
# RFC 9110, sections 5.1 and 5.5.
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]{1,8192}")
_OUR_HEADERS = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "transfer-encoding",
    "upgrade",
}


def _printable(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("It holds a control character. Remove that")
    return text


def _callable_url(text: str) -> str:
    try:
        url = httpx.URL(text)
        sound = url.scheme in ("http", "https") and url.host and _HOST.fullmatch(url.raw_host)
    except (httpx.InvalidURL, ValueError):
        sound = False
    if not sound or (url.port is not None and not 0 < url.port < 2**16):
        raise ValueError("Write a whole URL, like https://example.org:8443/path")
    if url.userinfo:
        raise ValueError("Take the user and password out of it, since a URL is shown to readers")
    return str(url.copy_with(fragment=None))


def _sendable(headers: dict[str, str]) -> dict[str, str]:
    """Validate headers. No message quotes a name or a value, since either may be a secret."""
    trimmed = {name.strip(): value.strip() for name, value in headers.items()}
    if not all(map(_HEADER_NAME.fullmatch, trimmed)):
        raise ValueError('Each key is the name of a header, as in {"Authorization": "Bearer KEY"}')
    if not all(map(_HEADER_VALUE.fullmatch, trimmed.values())):
        raise ValueError("Each value must be one line of 1 to 8,192 ASCII characters")
    names = {name.lower() for name in trimmed}
    if len(names) < len(headers):
        raise ValueError("A header is named twice. Letter case does not tell names apart")
    if ours := names & _OUR_HEADERS:
        raise ValueError(f"paritywatch sets the header {min(ours)} itself. Leave it out")
    return trimmed


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_printable),
]
Url = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_callable_url)
]
Credentials = Annotated[dict[str, str], Field(max_length=10), AfterValidator(_sendable)]
