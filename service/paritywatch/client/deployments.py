"""This module registers deployments, sends them their batches and audits their windows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from os import PathLike
from typing import Any, Unpack

import polars as pl

from paritywatch.client.datasets import Datasets, as_file, rows_to_send, uploaded_id
from paritywatch.client.jobs import report_of, run_job
from paritywatch.client.replies import Dataset, read_reply
from paritywatch.client.resources import Ref, Resources, id_of, path_of
from paritywatch.fairness.report import Report
from paritywatch.keywords import Criterion, DeploymentChangeKeywords, DeploymentKeywords
from paritywatch.library.signatures import spell_out_keywords
from paritywatch.limits import READ_AT_ONCE_BYTES
from paritywatch.monitoring.batches import outcome_columns, prediction_columns
from paritywatch.monitoring.overview import Batch, Deployment, History, Receipt
from paritywatch.monitoring.spec import DeploymentSpec
from paritywatch.schema import checked, given_fields

_Columns = Callable[[DeploymentSpec, list[str]], list[str]]

# A batch of up to this many cells travels inside its request, well within the default limits.
_INLINE_CELLS = 50_000


class Deployments(Resources[Deployment]):
    """The models in use. Deleting one removes its rows, schedules and alerts, but no report."""

    _kind, _model = "deployment", Deployment

    @spell_out_keywords
    def create(
        self,
        name: str,
        *,
        timezone: str = "UTC",
        retention: str | None = None,
        **spec: Unpack[DeploymentKeywords],
    ) -> Deployment:
        """Register a model, to send its predictions and outcomes to.

        Args:
            name: A name for your own use.
            timezone: The time zone of timestamps that have no offset.
            retention: How long after its timestamp a row is kept, like `P90D`. By default, for
                ever.
            **spec: The keywords of an audit, with `id` and `timestamp`, the columns that identify
                a record and say when it was predicted.
        """
        fields = given_fields(checked(DeploymentSpec, spec))
        body = {"name": name, "spec": fields, "timezone": timezone, "retention": retention}
        return self._call("POST", "/v1/deployments", body)

    def list(self) -> Iterator[Deployment]:
        """Yield the deployments, newest first."""
        return self._list()

    @spell_out_keywords
    def update(self, id: Ref, /, **changes: Unpack[DeploymentChangeKeywords]) -> Deployment:
        """Change the fields that are given. A shorter `retention` deletes older rows for good."""
        return self._call("PATCH", path_of(id, "deployment"), changes)

    def add_predictions(
        self,
        deployment: Ref,
        table: object,
        *,
        model_version: str | None = None,
        shadow: bool = False,
    ) -> Receipt:
        """Store a batch of predictions, whole or not at all. It is safe to send again.

        Args:
            deployment: The deployment, or its id.
            table: A table, a file or a dataset with the columns that the deployment's spec names.
                The label can wait. No other column of a table in memory is sent.
            model_version: The version of every record that has none of its own.
            shadow: Whether these are a challenger's predictions, which nobody acted on.
        """
        fields = {"model_version": model_version, "shadow": shadow}
        return self._add(deployment, "predictions", table, prediction_columns, fields)

    def add_outcomes(self, deployment: Ref, table: object) -> Receipt:
        """Store or correct true outcomes, from a table with the spec's `id` and `label` columns."""
        return self._add(deployment, "outcomes", table, outcome_columns, {})

    def batches(self, deployment: Ref) -> Iterator[Batch]:
        """Yield the batches that changed a deployment, newest first."""
        query = {"deployment_id": self.get(deployment).id}
        return (read_reply(Batch, item) for item in self._transport.items("/v1/batches", query))

    def undo(self, batch: Ref) -> None:
        """Undo a batch, such as a receipt's `batch_id`, with all that followed from it."""
        self._transport.call("DELETE", path_of(batch, "batch"))

    def erase(
        self,
        deployment: Ref,
        *,
        subject: str | int | None = None,
        ids: Sequence[str | int] | None = None,
    ) -> int:
        """Delete one subject's records, or some by their ids, and return how many there were."""
        path = f"{path_of(deployment, 'deployment')}/erasures"
        # A repeat would answer that nothing was erased, which reads as "no such subject".
        reply = self._transport.call(
            "POST", path, {"subject": subject, "ids": ids}, repeatable=False
        )
        return int(reply["erased"])

    def audit(
        self,
        deployment: Ref,
        start: date | str,
        end: date | str,
        *,
        model_version: str | None = None,
        baseline_version: str | None = None,
        progress: bool = False,
    ) -> Report:
        """Audit the predictions made from `start` until just before `end`. It raises no alert.

        A date, or a time without an offset, is in the deployment's time zone. With a
        `baseline_version`, the two versions are compared on the ids that both predicted.
        """
        body = {
            "deployment_id": id_of(deployment, "deployment"),
            "window": {"start": start, "end": end},
            "model_version": model_version,
            "baseline_version": baseline_version,
        }
        return report_of(run_job(self._transport, "/v1/audits", body, progress=progress), Report)

    def history(
        self,
        deployment: Ref,
        *,
        criterion: Criterion | None = None,
        model_version: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> History:
        """Return each criterion for each group, over the latest `limit` audited windows.

        Pass the history's `next_cursor` as `cursor` for the windows before them.
        """
        query = {"criterion": criterion, "model_version": model_version, "limit": limit}
        path = f"{path_of(deployment, 'deployment')}/history"
        reply = self._transport.call("GET", path, query=query | {"cursor": cursor})
        return read_reply(History, reply)

    def to_html(self, deployment: Ref, *, model_version: str | None = None) -> str:
        """Return the page that plots the deciding criteria over time, with the alerts."""
        path = f"{path_of(deployment, 'deployment')}/report.html"
        with self._transport.download(path, {"model_version": model_version}) as chunks:
            return b"".join(chunks).decode()

    def _add(
        self,
        deployment: Ref,
        route: str,
        table: object,
        columns: _Columns,
        fields: Mapping[str, object],
    ) -> Receipt:
        path = f"{path_of(deployment, 'deployment')}/{route}"

        def send(**rows: Any) -> Receipt:
            return read_reply(Receipt, self._transport.call("POST", path, {**rows, **fields}))

        if not isinstance(table, str | PathLike | Dataset):
            known = deployment if isinstance(deployment, Deployment) else self.get(deployment)
            rows = rows_to_send(table, partial(columns, known.spec))
            table = rows = replace(rows, frame=_as_written(rows.frame))
            # Records could not say why a column is unreadable, and would send it as empty.
            if rows.rows * len(rows.columns) <= _INLINE_CELLS and not rows.unreadable:
                return send(records=rows.frame.to_dicts())
        if uploaded := uploaded_id(table):
            return send(dataset_id=uploaded)
        with as_file(table, None) as file:
            if file.stat().st_size <= READ_AT_ONCE_BYTES:
                reply = self._transport.call("POST", f"{path}/file", file, query=fields)
                return read_reply(Receipt, reply)
            # Retention and erasure do not reach datasets, so the upload must not outlast the batch.
            with Datasets(self._transport).temporary(file) as dataset_id:
                return send(dataset_id=dataset_id)


def _as_written(frame: pl.DataFrame) -> pl.DataFrame:
    """Widen 32-bit numbers by their digits. Widened bit for bit, a 0.7 would fall short of 0.7."""
    return frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
