"""Sending a table to a model's endpoint, a batch at a time."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import structlog
from numpy.typing import NDArray
from pydantic_core import to_json

from paritywatch.errors import InputError
from paritywatch.outbound.endpoint_spec import EndpointSpec
from paritywatch.reporting.findings import Finding, finding
from paritywatch.settings import Settings
from paritywatch.store import Store, resources
from paritywatch.store.encryption import MissingKeyError
from paritywatch.store.tables import Endpoint
from paritywatch.table import Table
from paritywatch_workers.outbound import NoReplyError, post
from paritywatch_workers.probing.inputs import typed_columns
from paritywatch_workers.probing.protocols import CODECS
from paritywatch_workers.probing.scores import read_scores
from paritywatch_workers.supervision import StoppedError

log = structlog.get_logger(__name__)

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_LONGEST_RETRY_AFTER = 60
_CHECK_INPUT = "Check `columns`, `types` and `input_name` against the model, and see its own log."
_KSERVE_OUTPUT = "output-0"
_CHECK_OUTPUT = (
    "It may also have no output of that `output_name`. KServe's scikit-learn server has only "
    f"{_KSERVE_OUTPUT}, which holds probabilities if the server runs with PREDICT_PROBA=true."
)
_HINTS = {
    400: _CHECK_INPUT,
    401: "Check its `credentials`.",
    403: "Check its `credentials`.",
    404: "Check the path and the model's name in its `url`.",
    413: "Lower its `batch_size`.",
    422: _CHECK_INPUT,
    500: _CHECK_INPUT,
}


@dataclass(frozen=True)
class EndpointScorer:
    """A `Scorer` that scores every row or fails, since missing scores could bias one group."""

    id: str
    spec: EndpointSpec
    credentials: Mapping[str, str] = field(repr=False)
    settings: Settings
    should_stop: Callable[[], bool] = lambda: False
    report_progress: Callable[[float], None] = lambda _: None
    retry_seconds: Sequence[float] = (1, 3, 9)
    _answers: set[float] = field(default_factory=set, init=False)
    """Up to three distinct answers of each table, which is enough to tell classes from scores."""

    def columns(self) -> Sequence[str]:
        """Return the columns that the model takes, in its order."""
        return self.spec.columns

    def predict(self, table: Table, /) -> NDArray[np.float64 | np.bool_]:
        """Return each row's score or, if the endpoint has `output_classes`, its decision."""
        limits, started = self.settings.limits, time.monotonic()
        limits.enforce("probe_rows", table.rows, "The probe has {} rows", "Send a sample.")
        inputs = typed_columns(table, self.spec)
        scores = np.empty(table.rows)
        for first in range(0, table.rows, self.spec.batch_size):
            limits.enforce(
                "probe_seconds",
                int(time.monotonic() - started),
                f"Endpoint {self.id} needs {{}} seconds for these rows",
                "Send fewer, or raise its `batch_size`.",
            )
            batch = inputs.slice(first, self.spec.batch_size)
            scores[first : first + batch.height] = self._score(batch, table, first)
            self.report_progress((first + batch.height) / table.rows)
        seconds = round(time.monotonic() - started, 3)
        log.info("endpoint probed", endpoint_id=self.id, rows=table.rows, seconds=seconds)
        self._answers.update(np.unique(scores)[:3].tolist())
        return scores.astype(np.bool_) if self.spec.output_classes else scores

    def findings(self, *, scores_expected: bool) -> list[Finding]:
        """Return a finding if the answers so far were classes, which can pass for scores."""
        if self.spec.output_classes:
            what = "answers with classes, so the decisions are its own and no threshold applies"
        elif len(self._answers) in (1, 2) and all(a.is_integer() for a in self._answers):
            values = " and ".join(f"{answer:g}" for answer in sorted(self._answers))
            what = (
                f"answered only {values}, which looks like classes and not scores. If so, register "
                "it with `output_classes`, since a threshold cannot change its decisions"
            )
        else:
            return []
        message = (
            f"The endpoint {what}. Any figure about scores, such as the AUC or calibration, then "
            "describes those classes. For probabilities, ask MLServer for the `output_name` "
            "predict_proba, or run KServe's scikit-learn server with PREDICT_PROBA=true."
        )
        minor = not scores_expected and self._answers <= {0, 1}
        return [finding("endpoint_gives_classes", message, minor=minor)]

    def _score(self, batch: pl.DataFrame, table: Table, first: int) -> NDArray[np.float64]:
        codec = CODECS[self.spec.protocol]
        try:
            output = codec.output(self.spec, self._call(to_json(codec.request(self.spec, batch))))
            return read_scores(self.spec, output, len(batch), lambda i: table.locate(first + i))
        except InputError as error:
            where = f"the batch that starts at {table.locate(first)}"
            raise InputError(f"Endpoint {self.id} gave no scores for {where}. {error}") from None

    def _call(self, body: bytes) -> bytes:
        """Send one request with retries, which are safe because scoring changes nothing."""
        delays, wait = iter(self.retry_seconds), 0.0
        while True:
            self._pause(wait)
            try:
                reply = post(
                    self.settings.allow_list,
                    self.spec.url,
                    body,
                    self.credentials,
                    seconds=self.spec.timeout_seconds,
                    reply_bytes=self.settings.limits.reply_bytes,
                )
            except NoReplyError as error:
                status, failure, asked = None, str(error), 0.0
            else:
                if reply.succeeded:
                    return reply.body
                status, asked = reply.status, min(reply.retry_after, _LONGEST_RETRY_AFTER)
                failure = f"{reply.describe()} {self._hint(status)}".rstrip()
            log.warning("endpoint call failed", endpoint_id=self.id, status=status)
            if status is not None and status not in _TRANSIENT_STATUSES:
                raise InputError(failure)
            if (delay := next(delays, None)) is None:
                raise InputError(f"{failure} It was tried {len(self.retry_seconds) + 1} times.")
            wait = max(delay * random.uniform(1, 1.25), asked)

    def _hint(self, status: int) -> str:
        asks_by_name = self.spec.protocol == "open_inference" and self.spec.output_name
        if status == 400 and asks_by_name and self.spec.output_name != _KSERVE_OUTPUT:
            return f"{_CHECK_INPUT} {_CHECK_OUTPUT}"
        return _HINTS.get(status, "")

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.should_stop():
            if (left := until - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 0.1))
        raise StoppedError


def open_endpoint(
    store: Store,
    project_id: str,
    endpoint_id: str,
    *,
    should_stop: Callable[[], bool] = lambda: False,
    report_progress: Callable[[float], None] = lambda _: None,
) -> EndpointScorer:
    """Return a scorer for a project's endpoint. `should_stop` can end a probe between requests."""
    row = resources.get(store, Endpoint, project_id, endpoint_id)
    spec = EndpointSpec.model_validate(row.spec)
    try:
        credentials = {name: store.cipher.decrypt(value) for name, value in row.credentials.items()}
    except MissingKeyError as error:
        raise InputError(f"Endpoint {row.id} cannot be called. {error}") from None
    return EndpointScorer(row.id, spec, credentials, store.settings, should_stop, report_progress)
