"""Jobs, and what they make."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, ForeignKey, Index, Integer
from sqlalchemy.orm import Mapped, mapped_column

from paritywatch.store.broker import Queue
from paritywatch.store.tables.base import Base, Compressed, Owned, deleted_with

Kind = Literal[
    "dataset", "audit", "study", "study_part", "scoring", "mitigation", "diagnosis", "backfill"
]
# `waiting` is a job whose parts are running. It holds no lease, and users see it as running.
State = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[State, ...] = ("queued", "running", "waiting")


class Job(Owned):
    """A dataset, audit, study or the like: what was asked, how far it is, and what came of it."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "project_id", "kind", "id"),
        Index(None, "project_id", "finished_at"),
        Index(None, "project_id", "queue", "claimed_at"),
        Index(None, "retention", "finished_at"),
    )

    kind: Mapped[Kind]
    # No foreign key: a report outlives its dataset.
    dataset_id: Mapped[str | None] = mapped_column(index=True)
    parent_id: Mapped[str | None] = deleted_with("jobs", index=True)
    request: Mapped[dict[str, Any]]
    # The JSON of a `store.jobs.messages.JobResult`.
    result: Mapped[bytes | None] = mapped_column(Compressed)
    error: Mapped[dict[str, Any] | None]

    state: Mapped[State] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    queue: Mapped[Queue] = mapped_column(default="evaluation")
    # Counts claims. A worker may write only while the number is still the one that it claimed.
    attempt: Mapped[int] = mapped_column(default=0)
    # Counts the attempts that died. A worker that hands a job back on shutdown adds none.
    crashes: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[datetime | None]
    published_at: Mapped[datetime | None]
    claimed_at: Mapped[datetime | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    retention: Mapped[str | None]


class Artifact(Owned):
    """Something deployable that a job produced. It is deleted with the job."""

    __abstract__ = True

    job_id: Mapped[str] = deleted_with("jobs", index=True)
    name: Mapped[str]


class TrainedModel(Artifact):
    """One arm of a study, refitted. Its weights are a blob."""

    __tablename__ = "models"


class FittedPolicy(Artifact):
    """One candidate of a mitigation, refitted."""

    __tablename__ = "policies"

    document: Mapped[dict[str, Any]]


class Metric(Base):
    """One comparison of a deployment's audit, as a row, so that its history is a query."""

    __tablename__ = "metrics"

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
    audit_id: Mapped[str] = deleted_with("jobs", index=True)
    attribute: Mapped[str]
    group_name: Mapped[str]
    class_name: Mapped[str | None]
    criterion: Mapped[str]
    ratio: Mapped[float | None]
    ratio_low: Mapped[float | None]
    ratio_high: Mapped[float | None]
    difference: Mapped[float | None]
    difference_low: Mapped[float | None]
    difference_high: Mapped[float | None]
    # The largest fair difference in a regression's signed measure, which depends on the outcomes.
    tolerance: Mapped[float | None]
    verdict: Mapped[str]
