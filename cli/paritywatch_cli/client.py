"""This module is the commands' client for the HTTP API."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from paritywatch.errors import InputError, UnavailableError
from paritywatch_cli.display.text import progress_bar

Json = dict[str, Any]

PLURALS = {
    "dataset": "datasets",
    "audit": "audits",
    "study": "studies",
    "mitigation": "mitigations",
    "diagnosis": "diagnoses",
    "scoring": "scorings",
}
_JOB_ID = re.compile(rf"({'|'.join(PLURALS)})_[0-9a-f]+")
_POLL_SECONDS = 0.5


def job_path(job_id: str) -> str:
    """Return the URL path of a job, whose id starts with its kind."""
    if not (match := _JOB_ID.fullmatch(job_id)):
        raise InputError(f"{job_id!r} is not an id. One looks like study_0065e3a1…, in full.")
    return f"/v1/{PLURALS[match[1]]}/{job_id}"


class Client:
    """This client calls one service, with the key in PARITYWATCH_API_KEY."""

    def __init__(self, url: str) -> None:
        key = os.environ.get("PARITYWATCH_API_KEY", "").strip()
        self._url = url
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not a URL: {error}. Check --server.") from None
        self._http = httpx.Client(
            base_url=address,
            # Rows meant for this machine must not travel through HTTP_PROXY.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(300, connect=5),
        )

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """Stream a reply. The service's errors become those that a local run would raise."""
        try:
            with self._http.stream(method, path, **request) as reply:
                if not reply.is_success:
                    raise self._error_of(reply)
                yield reply
        except httpx.TransportError as error:
            raise UnavailableError(
                f"No answer from {self._url}: {error}. Start `paritywatch serve`, or pass --server."
            ) from None

    def _error_of(self, reply: httpx.Response) -> Exception:
        if reply.headers.get("content-type") != "application/problem+json":
            return UnavailableError(f"{self._url} answered {reply.status_code}: check --server.")
        reply.read()
        hint = " Put it in PARITYWATCH_API_KEY." if reply.status_code == 401 else ""
        return _error(reply.status_code, reply.json()["detail"] + hint)

    def call(self, method: str, path: str, **request: Any) -> Json:
        """Send a request, and return the JSON of its reply."""
        with self.stream(method, path, **request) as reply:
            answer: Json = reply.json() if reply.read() else {}
        return answer

    def list_all(self, plural: str) -> Iterator[Json]:
        """Yield every item of a collection, following its pages."""
        page = self.call("GET", f"/v1/{plural}")
        yield from page["data"]
        while cursor := page["next_cursor"]:
            page = self.call("GET", f"/v1/{plural}", params={"cursor": cursor})
            yield from page["data"]

    def upload(self, path: Path, encoding: str = "utf-8", sheet: str | None = None) -> Json:
        """Upload a file, and return its dataset once it has been read."""
        query = {"name": path.name[:200], "encoding": encoding}
        query |= {"sheet": sheet} if sheet else {}
        with path.open("rb") as file:
            dataset = self.call("POST", "/v1/datasets", params=query, content=file)
        return self.wait_for(dataset["id"])

    def run(self, kind: str, file: Path, encoding: str, sheet: str | None, **body: object) -> Any:
        """Run a job on a file, or on the dataset that `file` names, and return its report."""
        uploaded = _JOB_ID.fullmatch(str(file)) and not file.exists()
        dataset_id = str(file) if uploaded else self.upload(file, encoding, sheet)["id"]
        job = self.call("POST", f"/v1/{PLURALS[kind]}", json={"dataset_id": dataset_id, **body})
        try:
            return self.wait_for(job["id"])["report"]
        except KeyboardInterrupt:
            self.call("POST", f"{job_path(job['id'])}/cancel")
            raise

    def wait_for(self, job_id: str) -> Json:
        """Wait under a progress bar, and raise unless the job succeeds."""
        with progress_bar(job_id) as advance:
            while True:
                job = self.call("GET", job_path(job_id), params={"wait": _POLL_SECONDS})
                if job["status"] == "succeeded":
                    return job
                if job["status"] == "failed":
                    raise _error(job["error"]["status"], job["error"]["detail"])
                if job["status"] == "cancelled":
                    raise InputError(f"{job_id} was cancelled.")
                advance(job["progress"])


def _error(status: int, detail: str) -> Exception:
    return UnavailableError(detail) if status == 429 or status >= 500 else InputError(detail)
