"""This module defines the client, whose four jobs mirror the library's functions."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from paritywatch.client.datasets import Datasets, rows_to_send, uploaded_id, without_unnamed_ids
from paritywatch.client.jobs import Jobs, report_of, run_job
from paritywatch.client.replies import Job
from paritywatch.client.resources import path_of
from paritywatch.client.transport import Transport
from paritywatch.errors import InputError
from paritywatch.keywords import (
    AuditKeywords,
    DiagnosisKeywords,
    MitigationKeywords,
    Preset,
    StudyKeywords,
)
from paritywatch.library.signatures import spell_out_keywords
from paritywatch.paths import collection_path
from paritywatch.schema import checked, given_fields

# Each call imports the types that it needs, so that a command which lists jobs loads no NumPy.
if TYPE_CHECKING:
    from paritywatch.client.deployments import Deployments
    from paritywatch.client.schedules import Alerts, Schedules
    from paritywatch.diagnosis import DiagnosisReport
    from paritywatch.fairness.report import Report
    from paritywatch.mitigation import MitigationReport
    from paritywatch.studies import StudyReport


class Client:
    """A client runs jobs on a paritywatch service, and manages its monitoring.

    Its `audit`, `mitigate`, `diagnose` and `study` take the arguments of the library's functions
    and return the same reports. Of a table in memory, only the columns that the job reads are
    uploaded. A dataset or its id can take the table's place.

    Args:
        url: The service's URL, such as `http://localhost:8000`.
        key: An API key. By default, the one in `PARITYWATCH_API_KEY`, if any.
        retries: How often to repeat a request after a lost connection, or a 429, 502, 503 or 504.
            A repeat never creates anything twice.
        timeout: The seconds to wait for one reply. It does not limit how long a job may take.

    Example:
        >>> with paritywatch.Client("http://localhost:8000") as client:
        ...     report = client.audit("cohort.csv", label="ill", score="risk", sensitive="sex")
    """

    def __init__(
        self, url: str, key: str | None = None, *, retries: int = 4, timeout: float = 300
    ) -> None:
        key = os.environ.get("PARITYWATCH_API_KEY", "") if key is None else key
        self._transport = Transport(url, key.strip(), retries=retries, timeout=timeout)
        self.datasets = Datasets(self._transport)
        self.jobs = Jobs(self._transport)

    @cached_property
    def deployments(self) -> "Deployments":
        """These are the models in use, with their predictions and outcomes."""
        from paritywatch.client.deployments import Deployments

        return Deployments(self._transport)

    @cached_property
    def schedules(self) -> "Schedules":
        """These audit a deployment at set times."""
        from paritywatch.client.schedules import Schedules

        return Schedules(self._transport)

    @cached_property
    def alerts(self) -> "Alerts":
        """These say what the schedules have found wrong."""
        from paritywatch.client.schedules import Alerts

        return Alerts(self._transport)

    @spell_out_keywords
    def audit(
        self, table: object, *, progress: bool = False, **spec: Unpack[AuditKeywords]
    ) -> "Report":
        """Audit a model's predictions on the service, as `paritywatch.audit` does here."""
        from paritywatch.fairness.report import Report
        from paritywatch.library import audits

        valid = audits.read_spec(spec)
        body = {"spec": given_fields(valid)}
        return report_of(self._run("audit", table, valid.columns, body, progress), Report)

    @spell_out_keywords
    def mitigate(
        self, table: object, *, progress: bool = False, **spec: Unpack[MitigationKeywords]
    ) -> "MitigationReport":
        """Compare decision policies on the service, as `paritywatch.mitigate` does here."""
        from paritywatch.library import mitigations
        from paritywatch.mitigation import MitigationReport

        valid, options = mitigations.read_spec(spec)
        body = {"spec": given_fields(valid), **given_fields(options)}
        return report_of(
            self._run("mitigation", table, valid.columns, body, progress), MitigationReport
        )

    @spell_out_keywords
    def diagnose(
        self, table: object, *, progress: bool = False, **spec: Unpack[DiagnosisKeywords]
    ) -> "DiagnosisReport":
        """Look for the sources of a bias on the service, as `paritywatch.diagnose` does here.

        In place of that function's `model`, name one that the service holds, by its `model_id` or
        its `endpoint_id`.
        """
        from paritywatch.diagnosis import DiagnosisReport
        from paritywatch.library import diagnoses

        if "model" in spec:
            raise InputError(diagnoses.WHERE_MODELS_ARE)
        valid = diagnoses.read_spec(spec)
        body = {"spec": given_fields(valid)}
        return report_of(
            self._run("diagnosis", table, valid.columns, body, progress), DiagnosisReport
        )

    @spell_out_keywords
    def study(
        self,
        table: object,
        *,
        preset: Preset | None = None,
        save: str | os.PathLike[str] | None = None,
        progress: bool = True,
        **spec: Unpack[StudyKeywords],
    ) -> "StudyReport":
        """Train a baseline and its mitigations on the service, as `paritywatch.study` does here."""
        from paritywatch.library import studies
        from paritywatch.studies import StudyOverrides, StudyReport

        columns = studies.columns_read(studies.read_spec(preset, spec))
        body = {"preset": preset, "spec": given_fields(checked(StudyOverrides, spec))}
        if save is not None:
            Path(save).mkdir(parents=True, exist_ok=True)
        job = self._run("study", table, columns, body, progress)
        report = report_of(job, StudyReport)
        if save is not None:
            self._download(f"{path_of(job, 'study')}/predictions", studies.predictions_file(save))
            for arm in report.arms:
                if arm.model_id:
                    file = studies.model_file(save, arm.name)
                    self._download(f"{path_of(arm.model_id, 'model')}/file", file)
        return report

    def request(
        self, method: str, path: str, json: Mapping[str, object] | None = None, **query: object
    ) -> Any:
        """Call a route that has no method here, such as a webhook's, and return the reply's JSON.

        A POST is sent only once, since not every route is safe to repeat.
        """
        if not path.startswith("/") or path.startswith("//"):
            raise InputError(f"{path[:80]!r} is not a route. One looks like /v1/webhooks.")
        method = method.upper()
        return self._transport.call(method, path, json, query=query, repeatable=method != "POST")

    def close(self) -> None:
        """Close the client's connections."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def _run(
        self,
        kind: str,
        table: object,
        columns: Callable[[list[str]], Collection[str]],
        body: Mapping[str, object],
        progress: bool,
    ) -> Job:
        if (dataset_id := uploaded_id(table)) is None:
            if not isinstance(table, str | os.PathLike):
                table = without_unnamed_ids(rows_to_send(table, columns), named=columns([]))
            dataset_id = self.datasets.upload(table, progress=progress).id
        request = {"dataset_id": dataset_id, **body}
        return run_job(self._transport, collection_path(kind), request, progress=progress)

    def _download(self, path: str, target: Path) -> None:
        with self._transport.download(path) as chunks, target.open("wb") as file:
            file.writelines(chunks)
