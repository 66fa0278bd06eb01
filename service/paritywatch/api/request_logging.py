"""An id and a log line for each request, and a problem reply for whatever escapes a route."""

import re
import secrets
import time
from collections.abc import Callable

import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from paritywatch.api.problems import unexpected_error

log = structlog.get_logger(__name__)

_REQUEST_ID = re.compile(r"[\w.-]{8,64}", re.ASCII)
_CLIENT_LEFT = 499


class RequestLogger:
    """The ASGI middleware that gives each request an id, and logs and times it."""

    def __init__(self, app: ASGIApp, observe: Callable[[str, str, int, float], None]) -> None:
        self.app, self.observe = app, observe

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one request, and answer with a problem if its route raises an exception."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        status = None
        started = time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            try:
                await self.app(scope, receive, send_with_id)
            except ClientDisconnect:
                status = _CLIENT_LEFT
            except Exception as error:
                log.exception("request raised an exception")
                if status is not None:
                    raise  # so that the client sees a broken download, not a short one
                await unexpected_error(error, request_id)(scope, receive, send_with_id)
            # The route's pattern, since a path or a query can hold users' text.
            route = getattr(scope.get("route"), "path", "unmatched")
            seconds = round(time.perf_counter() - started, 4)
            self.observe(scope["method"], route, status or _CLIENT_LEFT, seconds)
            log.info("request", method=scope["method"], route=route, status=status, seconds=seconds)
        return None
