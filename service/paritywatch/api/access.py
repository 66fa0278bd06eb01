"""Authentication, authorization and the rate limit of each API key."""

import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param

from paritywatch.limits import Limits
from paritywatch.store import Store, keys, resources
from paritywatch.store.resources import R
from paritywatch.store.tables import ApiKey, Kind

_BEARER = HTTPBearer(
    scheme_name="ApiKey", description="A key from `paritywatch keys create`.", auto_error=False
)


@dataclass(frozen=True)
class Principal:
    """An authenticated caller, who may use the resources of one project."""

    store: Store
    project_id: str
    key: ApiKey | None = None
    """It is None while the service runs without keys."""
    held: AsyncExitStack = field(default_factory=AsyncExitStack)
    """What the request has been admitted to. Closing this gives it all back."""

    @property
    def limits(self) -> Limits:
        """The limits that apply to the caller's requests."""
        return self.store.settings.limits

    def authorize(self, method: str) -> None:
        """Refuse a revoked or expired key with a 401, and a `read` key's write with a 403."""
        if self.key is None:
            return
        if (status := keys.status_of(self.key)) != "active":
            raise _unauthorized(f"This API key is {status}.")
        if self.key.scope == "read" and method != "GET":
            raise HTTPException(403, "This key may only read. Use one with the `write` scope.")

    def find(self, table: type[R], resource_id: str, kind: Kind | None = None) -> R:
        """Return a resource of the caller's project, or raise `NotFoundError`."""
        return resources.get(self.store, table, self.project_id, resource_id, kind)


def is_loopback(host: str | None) -> bool:
    """Return whether a host name or address refers to this machine."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass
class Authenticator:
    """The check of each request's API key and its rate limit."""

    store: Store
    may_run_open: bool
    """Whether this is the embedded service, listening on loopback alone."""
    _minute: int = 0
    _requests: Counter[str] = field(default_factory=Counter)

    def authenticate(self, request: Request) -> Principal:
        """Return the request's principal, or refuse it with a 401 or a 429.

        A revoked or expired key still has one, so that the access log shows its use. `authorize`
        then refuses it.
        """
        scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
        with self.store.autocommit_session() as session:
            if self.may_run_open and not keys.any_key_exists(session):
                _refuse_foreign_sites(request)
                return Principal(self.store, keys.DEFAULT_PROJECT_ID)
            key = keys.find_key(session, secret) if scheme.lower() == "bearer" else None
            if key and keys.status_of(key) == "active":
                keys.mark_used(session, key)
        if key is None:
            raise _unauthorized("Send a valid API key as `Authorization: Bearer KEY`.")
        self._count(key.id)
        return Principal(self.store, key.project_id, key)

    def _count(self, key_id: str) -> None:
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._requests = minute, Counter()
        self._requests[key_id] += 1
        limit = self.store.settings.limits.requests_per_minute
        if self._requests[key_id] > limit:
            raise HTTPException(
                429,
                f"This key has made its {limit:,} requests for this minute.",
                {"Retry-After": str(60 - second)},
            )


def _unauthorized(reason: str) -> HTTPException:
    hint = "`paritywatch keys create --project NAME` makes one."
    return HTTPException(401, f"{reason} {hint}", {"WWW-Authenticate": "Bearer"})


def _refuse_foreign_sites(request: Request) -> None:
    """Refuse requests from web pages, which can reach loopback directly or by DNS rebinding."""
    host = request.headers.get("host", "")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname)
    except ValueError:
        local = False
    if not local or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(
            403,
            "Without API keys this service answers only to localhost, and to no other site's "
            "pages. `paritywatch keys create --project NAME` makes a key.",
        )


async def _caller(request: Request, _documented: Annotated[object, Depends(_BEARER)]) -> Principal:
    caller: Principal = request.state.caller
    return caller


Caller = Annotated[Principal, Depends(_caller)]


def by_id(table: type[R]) -> object:
    """Return a dependency that finds the caller's resource whose `id` is in the path."""

    def find(id: str, caller: Caller) -> R:
        return caller.find(table, id)

    return Depends(find)
