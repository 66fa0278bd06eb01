"""Error replies, which are all RFC 9457 problem details."""

from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any, Self

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from paritywatch.errors import ConflictError, InputError, NotFoundError, TooManyError
from paritywatch.schema import Output, describe_errors
from paritywatch.store.blobs import BlobAccessError
from paritywatch.store.outages import outage_reason

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 5

_STATUSES = {NotFoundError: 404, ConflictError: 409, InputError: 422, TooManyError: 429}
_MEANINGS = {
    401: "The API key is missing, unknown, expired or revoked.",
    403: "The key may only read, or the request comes from another site.",
    404: "No such resource in this project.",
    409: "The resource's state does not allow this, or a repeat is still in progress.",
    413: "The body is past the size limit.",
    415: "The body is not declared as JSON.",
    422: "The input cannot be used. `detail` says what is wrong and how to fix it.",
    429: "Too many requests or unfinished jobs. Try again after `Retry-After` seconds.",
    503: "A dependency of the service is down or full. Try again after `Retry-After` seconds.",
}


class Problem(Output):
    """An error, as RFC 9457 describes it."""

    type: str
    """This is always `about:blank`, since `status` says what kind of problem it is."""
    title: str
    """The standard reason phrase of the status."""
    status: int
    """The HTTP status."""
    detail: str
    """What is wrong and how to fix it, with the column and the row where there is one."""

    @classmethod
    def of(cls, status: int, detail: str) -> Self:
        """Return the problem with this HTTP status and explanation."""
        return cls(
            type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail
        )


def problem_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that can answer with these statuses."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return a problem reply. A 429 or a 503 carries `Retry-After`."""
    retry = {"Retry-After": str(RETRY_SECONDS)} if status in (429, 503) else {}
    body = Problem.of(status, detail).model_dump_json()
    return Response(body, status, {**retry, **(headers or {})}, MEDIA_TYPE)


def status_of(error: BaseException) -> int:
    """Return the HTTP status with which an error is answered."""
    if isinstance(error, HTTPException):
        return error.status_code
    if isinstance(error, RequestValidationError):
        return 422
    refusals = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(refusals, 503 if outage_reason(error) else 500)


def unexpected_error(error: Exception, request_id: str) -> Response:
    """Return a 503 if the error is an outage, and otherwise a 500 that reveals nothing of it."""
    if isinstance(error, BlobAccessError):
        return problem(503, str(error))
    if reason := outage_reason(error):
        return problem(503, f"{reason} Try again shortly.")
    return problem(500, f"This is a fault in paritywatch. Its log has it under {request_id}.")


def add_problem_handlers(app: FastAPI) -> None:
    """Make the app answer its own errors and FastAPI's with problem replies."""

    async def refuse(status: int, _: Request, error: Exception) -> Response:
        return problem(status, str(error))

    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, partial(refuse, status))

    @app.exception_handler(HTTPException)
    async def refuse_request(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def refuse_fields(_: Request, error: RequestValidationError) -> Response:
        return problem(422, describe_errors(_without_source(error.errors())))


def _without_source(errors: Sequence[Any]) -> list[Any]:
    """Drop the `body` or `query` that FastAPI puts at the start of each error's location."""
    return [
        error
        if error["loc"] == ("body",) and error["type"] != "value_error"
        else {**error, "loc": error["loc"][1:]}
        for error in errors
    ]
