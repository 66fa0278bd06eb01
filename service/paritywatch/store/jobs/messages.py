"""The request and the result of each kind of job, as the API and the workers both read them.

Their fields are the keys of the JSON in the jobs table. A field that is added needs a default,
because jobs stored by earlier releases lack it.
"""

from datetime import datetime
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel

from paritywatch.fairness.report import Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.roles import ColumnRoles
from paritywatch.mitigation import MitigationOptions
from paritywatch.monitoring.backfill import Replay
from paritywatch.monitoring.periods import Window
from paritywatch.monitoring.spec import Probe, ScheduleSpec
from paritywatch.monitoring.windows import LabelCoverage, VersionRows
from paritywatch.schema import Output
from paritywatch.store.jobs.redaction import refuse_listed_subjects
from paritywatch.store.tables import Job
from paritywatch.studies import Predictions

T = TypeVar("T", bound=BaseModel)


class JobRequest(BaseModel):
    """The base class of what the API asks a worker to do."""

    def stored(self) -> dict[str, Any]:
        """Return the JSON to store, which has only the top-level fields that were set."""
        return self.model_dump(mode="json", include=self.model_fields_set)

    @classmethod
    def of(cls, job: Job) -> Self:
        """Parse the job's stored request."""
        return cls.model_validate(job.request)

    @classmethod
    def if_any(cls, job: Job) -> Self | None:
        """Parse the job's request if it has this type's fields. Audits have two types."""
        required = {name for name, field in cls.model_fields.items() if field.is_required()}
        return cls.of(job) if required <= job.request.keys() else None


class JobResult(BaseModel):
    """The base class of what a job produces when it succeeds."""

    def stored(self) -> bytes:
        """Return the JSON to store, which has only the top-level fields that were set."""
        return self.model_dump_json(include=self.model_fields_set).encode()

    @classmethod
    def of(cls, job: Job) -> Self:
        """Parse the stored result of a job that has succeeded."""
        return cls.model_validate_json(job.result or b"null")


class SpecRequest(JobRequest, Generic[T]):
    """A request to run a spec on the job's dataset, as for an audit, a diagnosis or a study."""

    spec: T

    def stored(self) -> dict[str, Any]:
        """Return the JSON to store, unless the spec lists subjects' ids."""
        if isinstance(self.spec, ColumnRoles):
            refuse_listed_subjects(self.spec)
        return super().stored()


class ReportResult(JobResult, Generic[T]):
    """The result of a job that produces a report."""

    report: T


class MitigationJobRequest(SpecRequest[AuditSpec]):
    """A request to fit decision policies to the scores in the job's dataset."""

    options: MitigationOptions


class UploadRequest(JobRequest):
    """A request to read an uploaded file into a dataset."""

    name: str | None
    encoding: str
    sheet: str | None
    sha256: str
    size: int


class Stream(Output):
    """One kind of signal in a dataset of sequences."""

    name: str
    """The stream's name, taken from the names of its files."""
    width: int
    """The number of features in each time step."""


class UploadResult(JobResult):
    """The shape of a dataset whose file has been read."""

    kind: Literal["table", "sequences"]
    rows: int
    columns: list[str]
    streams: list[Stream] | None


class DeploymentAuditRequest(JobRequest):
    """A request to audit a window of a deployment, or to probe its endpoint."""

    deployment_id: str
    schedule_id: str | None
    window: Window
    model_version: str | None
    revision: int
    probe: Probe | None = None
    baseline_version: str | None = None
    supersedes: str | None = None
    superseded_by: str | None = None
    """This alone is set later, when a newer revision succeeds. No column holds that id, and a
    failed audit, which can be superseded too, has no result to hold it."""


class AuditResult(ReportResult[Report]):
    """The result of an audit. Only an audit of a deployment has more than the report."""

    model_version: str | None = None
    model_versions: list[VersionRows] | None = None
    label_coverage: list[LabelCoverage] | None = None


class BackfillJobRequest(JobRequest):
    """A request to audit a schedule's past ticks, under its spec as it was then."""

    schedule_id: str
    deployment_id: str
    schedule: ScheduleSpec
    start: datetime
    end: datetime
    replay: Replay = Replay()
    """This is stored again with each tick's audit, so that another attempt can go on from there."""


class ScoringRequest(JobRequest):
    """A request to score the job's dataset with a stored sequence model."""

    model_id: str


class ScoringResult(JobResult):
    """The predictions of a sequence model for a dataset."""

    predictions: Predictions
