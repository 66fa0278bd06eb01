"""The entry that each request with a known key makes in its project's access log."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated

import structlog
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from paritywatch.api.access import Principal
from paritywatch.api.problems import status_of
from paritywatch.store import access_log
from paritywatch.store.tables import Action

log = structlog.get_logger(__name__)

_ID = re.compile(r"[a-z]+_[0-9a-f]{26}")
_BY_METHOD: dict[str, Action] = {"GET": "read", "DELETE": "delete"}
# An export is whatever hands out rows, a result for each row, or a file to deploy.
_BY_OPERATION: dict[str, Action] = {
    "erase_records": "erase",
    "get_dataset_table": "export",
    "get_study_predictions": "export",
    "get_model_file": "export",
    "get_policy_file": "export",
    "get_scoring": "export",
    "list_scorings": "export",
    "predict": "export",
    "apply_policy": "export",
}


@dataclass
class _Details:
    """What an entry says of a request, as far as that is known once it has been handled."""

    resource_id: str | None
    source_id: str | None = None
    records: int | None = None
    status: int | None = None

    def read_source(self, body: object) -> None:
        """Note the dataset or deployment that a request's body names."""
        if isinstance(body, dict):
            self.source_id = _as_id(body.get("dataset_id") or body.get("deployment_id"))


async def _details(request: Request) -> _Details:
    details: _Details = request.state.access
    return details


AccessDetails = Annotated[_Details, Depends(_details)]


async def logging_access(
    route: APIRoute, request: Request, caller: Principal, handle: Callable[[], Awaitable[Response]]
) -> Response:
    """Handle a request, which fails unless it can be logged.

    A read is logged before its reply is sent, and anything else before it is even attempted, so
    that no crash leaves one out.
    """
    details = request.state.access = _Details(_as_id(request.path_params.get("id")))
    add = partial(
        access_log.add,
        caller.store,
        caller.project_id,
        key_id=caller.key and caller.key.id,
        action=_action(route, request.method),
        operation=route.name,
        request_id=structlog.contextvars.get_contextvars().get("request_id"),
    )
    entry_id = None if request.method == "GET" else await run_in_threadpool(add, **asdict(details))

    def record_outcome() -> None:
        if entry_id is None:
            add(**asdict(details))
            return
        try:
            access_log.complete(caller.store, entry_id, **asdict(details))
        except Exception:
            # The change has been made, so its reply must say so.
            log.warning("access log entry not completed", exc_info=True)

    try:
        response = await handle()
    except Exception as error:
        details.status = status_of(error)
        await run_in_threadpool(record_outcome)
        raise
    details.status = response.status_code
    if created := _as_id(response.headers.get("location", "").rpartition("/")[2]):
        details.resource_id, details.source_id = created, details.source_id or details.resource_id
    await run_in_threadpool(record_outcome)
    return response


def _action(route: APIRoute, method: str) -> Action:
    by_status: Action = "create" if route.status_code == 201 else "change"
    return _BY_OPERATION.get(route.name) or _BY_METHOD.get(method, by_status)


def _as_id(text: object) -> str | None:
    """Return text that has the form of a resource's id. Anything else could be a subject's."""
    return text if isinstance(text, str) and _ID.fullmatch(text) else None
