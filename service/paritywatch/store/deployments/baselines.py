"""What a scheduled window is compared with: a chosen audit, or the records before it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from paritywatch.errors import InputError
from paritywatch.monitoring.alerts.baselines import Baseline, check_suits
from paritywatch.monitoring.periods import EPOCH, Window
from paritywatch.monitoring.record_codec import KnownGroups
from paritywatch.store import Store, deployments, resources
from paritywatch.store.deployments import records
from paritywatch.store.jobs.messages import AuditResult
from paritywatch.store.tables import Deployment, DeploymentAudit, Job

_MODULUS = 2**31 - 1
"""This keeps a sum of batches' numbers within 64 bits."""


def choose(session: Session, deployment: Deployment, audit_id: str | None) -> None:
    """Make an audit the baseline of a locked deployment, or with None its first windows."""
    deployment.baseline_audit_id = deployment.baseline = None
    if audit_id is None:
        return
    job = resources.find(session, Job, deployment.project_id, audit_id, "audit")
    if job.state != "succeeded":
        raise InputError(f"Audit {audit_id} has no report. Choose one that has succeeded.")
    report, audit = AuditResult.of(job).report, session.get(DeploymentAudit, audit_id)
    baseline = Baseline.of(report, audit_id, audit.window if audit else None)
    check_suits(baseline, report, deployments.spec_of(deployment))
    deployment.baseline_audit_id, deployment.baseline = audit_id, baseline.model_dump(mode="json")


def chosen(session: Session, deployment_id: str) -> Baseline | None:
    """Return the baseline that was chosen for a deployment, if any."""
    stored = session.scalar(select(Deployment.baseline).filter_by(id=deployment_id))
    return None if stored is None else Baseline.model_validate(stored)


@dataclass(frozen=True)
class StoredRecords:
    """A deployment's records, or one version's, as `monitoring.alerts.past.Records` describes."""

    store: Store
    deployment: Deployment
    model_version: str | None

    def read(self, window: Window) -> tuple[pl.DataFrame, KnownGroups]:
        """Return a period's records with their times, and the groups that their codes stand for."""
        limits, source = self.store.settings.limits, (self.deployment, window, self.model_version)
        with self.store.autocommit_session() as session:
            rows = records.read_window(session, *source, limits, ["predicted_us"])
            return rows, deployments.known_groups(session, self.deployment.id)

    def time_of(self, window: Window, place: int) -> datetime | None:
        """Return the time of a period's record. Places count from 0, or from -1 for the last."""
        time = records.in_window(self.deployment, window, self.model_version).c.predicted_us
        order, skipped = (time.asc(), place) if place >= 0 else (time.desc(), -1 - place)
        with self.store.autocommit_session() as session:
            found = session.scalar(select(time).order_by(order).offset(skipped).limit(1))
        return None if found is None else EPOCH + timedelta(microseconds=found)

    def checksum(self, window: Window) -> str:
        """Return a text that changes whenever a period's records or outcomes do.

        Each change comes from another batch, and batches have random numbers.
        """
        rows = records.in_window(self.deployment, window, self.model_version).c
        numbers = (func.sum(number % _MODULUS) for number in (rows.batch, rows.label_batch))
        with self.store.autocommit_session() as session:
            totals = session.execute(select(func.count(), func.count(rows.label), *numbers)).one()
        return " ".join(map(str, totals))
