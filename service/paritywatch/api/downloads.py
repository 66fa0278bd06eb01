"""Replies that are files. Their names are made of ids alone, never of users' text."""

from collections.abc import Iterator
from typing import Any

from fastapi import Response
from fastapi.responses import HTMLResponse, StreamingResponse


def _file_response(media_type: str, **schema: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string", **schema}}}
    return {"response_class": Response, "responses": {200: {"content": content}}}


CSV = _file_response("text/csv")
BYTES = _file_response("application/octet-stream", format="binary")
PAGE = _file_response("text/html")
TEXT = _file_response("text/plain")

# A report is one file with no script, so a browser need allow nothing else.
_PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def page(html: str) -> Response:
    """Return an HTML reply whose content security policy forbids scripts."""
    return HTMLResponse(html, headers={"Content-Security-Policy": _PAGE_POLICY})


def csv_download(csv: Iterator[bytes], filename: str) -> Response:
    """Return a reply that streams CSV as an attachment."""
    return StreamingResponse(csv, headers=_save_as(filename), media_type="text/csv")


def bytes_download(content: bytes, filename: str) -> Response:
    """Return a reply that sends bytes as an attachment."""
    return Response(content, headers=_save_as(filename), media_type="application/octet-stream")


def _save_as(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}
