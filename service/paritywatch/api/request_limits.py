"""Every `/v1` route authenticates the caller, reads a body of limited size, and waits its turn.

FastAPI reads a body before it runs dependencies, so a stranger could make it parse one. Its own
size limit answers in plain text, and its parser lets NaN through.
"""

import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic_core import from_json, to_json

from paritywatch.api.access import Authenticator, Principal
from paritywatch.api.access_logging import logging_access
from paritywatch.api.admission import admission_of
from paritywatch.api.problems import problem_responses
from paritywatch.schema import field_path

# Validation reports every bad item of a list, and no other request is served meanwhile.
_SPEC_BYTES = 2**18
# Other unknown parameters are ignored. To ignore these would store what the caller did not mean.
_NEVER_IGNORED = {
    "shadow": "Put it in the JSON body of a batch of predictions.",
    "store": "Only an audit of inline `records` can be left unstored.",
}


class GuardedRoute(APIRoute):
    """A route that authenticates, logs and admits each request before FastAPI handles it."""

    not_json = "Send JSON, with `Content-Type: application/json`."

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Return FastAPI's handler, behind the checks."""
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            authenticator: Authenticator = request.app.state.authenticator
            caller = await run_in_threadpool(authenticator.authenticate, request)
            request.state.caller = caller
            return await logging_access(self, request, caller, lambda: checked(request, caller))

        async def checked(request: Request, caller: Principal) -> Response:
            caller.authorize(request.method)
            if request.method == "POST":
                self._refuse_misplaced_parameters(request)
            async with caller.held:
                return await handle(await self._admitted(request, caller))

        return guarded

    def _refuse_misplaced_parameters(self, request: Request) -> None:
        for name in sorted(_NEVER_IGNORED.keys() & request.query_params.keys()):
            if name not in {each.alias for each in get_flat_params(self.dependant)}:
                problem = f"This route does not take `{name}` in its query."
                raise HTTPException(422, f"{problem} {_NEVER_IGNORED[name]}")

    async def _admitted(self, request: Request, caller: Principal) -> Request:
        """Receive a JSON body, and wait until there is room to handle the request."""
        admission, limits, body = admission_of(request), caller.limits, b""
        if self.body_field is None:
            bounded = _BoundedRequest(request, limits.upload_bytes, "Send less.")
        elif request.headers.get("content-type", "").lower().startswith("application/json"):
            hint = "Upload the rows to /v1/datasets, and send `dataset_id` instead."
            bounded = _BoundedRequest(request, limits.json_bytes, hint)
            await admission.admit_body(caller, bounded.largest_size())
            body = await bounded.body()
        else:
            raise HTTPException(415, self.not_json)
        # A route that takes a file waits for the deployment's turn once it has read that file.
        writes_now = request.method != "GET" and "requestBody" not in (self.openapi_extra or {})
        if writes_now and self.path.startswith("/v1/deployments/{id}"):
            await admission.admit_write(caller, request.path_params["id"])
        await admission.admit_rows(caller, len(body), _dataset_id(body))
        await admission.admit_work(caller)
        return bounded


def resource_router(
    tag: str, prefix: str | None = None, route_class: type[GuardedRoute] = GuardedRoute
) -> APIRouter:
    """Return a router whose routes need an API key. Its prefix is `/v1/{tag}` by default."""
    return APIRouter(
        prefix=f"/v1/{tag}" if prefix is None else prefix,
        tags=[tag],
        route_class=route_class,
        responses=problem_responses(401, 403, 404, 409, 413, 415, 422, 429, 503),
    )


def _dataset_id(body: bytes) -> object:
    """Return the `dataset_id` of a body. One that is large or malformed has none."""
    if len(body) <= _SPEC_BYTES and b"dataset_id" in body:
        with suppress(ValueError, AttributeError):
            return from_json(body).get("dataset_id")
    return None


class _BoundedRequest(Request):
    def __init__(self, request: Request, limit: int, hint: str) -> None:
        super().__init__(request.scope, request.receive)
        self._limit = limit
        self._too_large = f"The body is larger than the limit of {limit:,} bytes. {hint}"

    def largest_size(self) -> int:
        """Return the size that the body declares or, if it comes in chunks, the limit."""
        chunked = "transfer-encoding" in self.headers
        size = self._limit if chunked else int(self.headers.get("content-length", 0))
        _check_size(size, self._limit, self._too_large)
        return size

    def stream(self) -> AsyncGenerator[bytes, None]:
        return bounded_stream(self, super().stream(), self._limit, self._too_large)

    async def json(self) -> Any:
        body = await self.body()
        parsed = _parse(body) if len(body) <= _SPEC_BYTES else await run_in_threadpool(_parse, body)
        self.state.access.read_source(parsed)
        return parsed


async def bounded_stream(
    request: Request, chunks: AsyncIterator[bytes], limit: int, too_large: str
) -> AsyncGenerator[bytes, None]:
    """Yield a request's chunks, and refuse it as soon as it declares or sends too many bytes."""
    _check_size(int(request.headers.get("content-length", 0)), limit, too_large)
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        _check_size(size, limit, too_large)
        yield chunk


def _check_size(size: int, limit: int, too_large: str) -> None:
    if size > limit:
        raise HTTPException(413, too_large)


def _parse(body: bytes) -> Any:
    try:
        # Ids and times never repeat, so a cache of them would only cost time.
        parsed = from_json(body, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        raise HTTPException(422, _why_not_json(body, error)) from None
    if isinstance(parsed, dict) and len(to_json(parsed | {"records": None})) > _SPEC_BYTES:
        raise HTTPException(
            413, f"Apart from `records`, the body is larger than {_SPEC_BYTES:,} bytes. Send less."
        )
    return parsed


def _why_not_json(body: bytes, error: ValueError) -> str:
    with suppress(ValueError):
        for path in _non_finite(from_json(body)):
            return f"{field_path(path)} is NaN or infinite. Send null for a missing value."
    return f"The body is not valid JSON: {error}."


def _non_finite(value: object, path: tuple[str | int, ...] = ()) -> Iterator[tuple[str | int, ...]]:
    if isinstance(value, float) and not math.isfinite(value):
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _non_finite(item, (*path, key))
