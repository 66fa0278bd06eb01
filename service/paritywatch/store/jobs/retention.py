"""Deleting the datasets and finished jobs whose retention period has ended."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session, aliased, load_only

from paritywatch.monitoring.periods import before
from paritywatch.store import Store, access_log, jobs
from paritywatch.store.database import now
from paritywatch.store.tables import UNFINISHED, FittedPolicy, Job, Project, TrainedModel


def purge_expired(store: Store) -> None:
    """Delete each expired job and log that. A dataset waits for the jobs that still need it."""
    user = aliased(Job)
    in_use = exists().where(user.dataset_id == Job.id, user.state.in_(UNFINISHED))
    removable = select(Job).options(load_only(Job.project_id, Job.dataset_id))
    removable = removable.where(Job.parent_id.is_(None), ~in_use)
    with store.db() as session:
        conditions = list(_expired(session))
    for expired in conditions:
        with store.db() as session:
            found = session.scalars(removable.where(expired)).all()
        for job in found:
            if jobs.remove(store, job, only_if=expired):
                entry = {"action": "delete", "operation": "retention", "resource_id": job.id}
                access_log.add(store, job.project_id, **entry)


def _expired(session: Session) -> Iterator[ColumnElement[bool]]:
    """For each retention period in use, yield a condition that selects the jobs past it."""
    moment = now(session)

    def older_than(period: str) -> ColumnElement[bool]:
        return Job.finished_at < before(moment, period, "UTC")

    own = select(Job.retention).where(Job.retention.is_not(None)).distinct()
    for period in filter(None, session.scalars(own).all()):
        yield (Job.retention == period) & older_than(period)

    # A period for the whole project must not take a model or a policy out of production.
    deployable = exists().where(TrainedModel.job_id == Job.id)
    has_artifacts = deployable | exists().where(FittedPolicy.job_id == Job.id)
    for column, kinds in (
        (Project.dataset_retention, Job.kind == "dataset"),
        (Project.job_retention, (Job.kind != "dataset") & ~has_artifacts),
    ):
        for period in filter(None, session.scalars(select(column).distinct()).all()):
            projects = Job.project_id.in_(select(Project.id).where(column == period))
            yield projects & kinds & Job.retention.is_(None) & older_than(period)
