"""These are the client's views of a job and a dataset, and the one way that a reply is read."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, ValidationError

from paritywatch.errors import UnavailableError
from paritywatch.schema import M, Output, describe_errors


class JobError(Output):
    """The reason why a job failed."""

    status: int
    """The HTTP status that stands for the kind of error."""
    detail: str
    """What is wrong and how to fix it."""


class Job(Output):
    """The state of a job of any kind."""

    id: str
    """The id, which starts with the job's kind, as in `audit_`."""
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    """The job's status. The last three are final."""
    progress: float
    """The fraction of the work that is done, from 0 to 1."""
    error: JobError | None
    """The reason why the job failed. It is None otherwise."""
    created_at: datetime
    """The time at which the job was accepted."""
    reply: dict[str, Any] = Field(repr=False)
    """The service's whole reply, with the fields that only this kind of job has."""

    @property
    def kind(self) -> str:
        """This is the kind of job, such as `audit`."""
        return self.id.partition("_")[0]


class Dataset(Job):
    """An uploaded table or file. It can take the place of a table in any of the client's calls."""

    name: str | None
    """The name that was given with the upload."""
    sha256: str
    """The SHA-256 hash of the uploaded bytes."""
    rows: int | None
    """The number of rows. Like `columns`, it is None until the file has been read."""
    columns: list[str] | None
    """The names of the columns."""


def read_reply(model: type[M], reply: Any) -> M:
    """Return a reply's JSON as a model."""
    try:
        return model.model_validate(reply | {"reply": reply} if issubclass(model, Job) else reply)
    except ValidationError as error:
        raise UnavailableError(
            "The service's reply cannot be read. Install the service's version of paritywatch "
            f"here. {describe_errors(error.errors())}"
        ) from None
