"""Stored deployments. Their batches are serialized by a lock on the deployment's row."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.inputs.values import Value, match_key
from paritywatch.monitoring import overview, spec_changes
from paritywatch.monitoring.periods import before, in_utc
from paritywatch.monitoring.record_codec import KnownGroups
from paritywatch.monitoring.spec import DeploymentSpec, RetiredGroups
from paritywatch.monitoring.spec_changes import SpecChange
from paritywatch.schema import describe_errors
from paritywatch.store import Store, resources
from paritywatch.store.database import now
from paritywatch.store.tables import Deployment, DeploymentAudit


def spec_of(deployment: Deployment) -> DeploymentSpec:
    """Parse a deployment's stored spec."""
    return DeploymentSpec.model_validate(deployment.spec)


def changes_of(deployment: Deployment) -> list[SpecChange]:
    """Parse the changes to a deployment's spec."""
    return list(map(SpecChange.model_validate, deployment.changes))


def spec_at(deployment: Deployment, end: datetime) -> DeploymentSpec:
    """Return the spec under which a window with this end is judged."""
    return spec_changes.spec_at(spec_of(deployment), changes_of(deployment), end)


def change_spec(
    session: Session, deployment: Deployment, fields: Mapping[str, Any], since: datetime | None
) -> None:
    """Change the spec of a locked deployment, from a time in its zone or else from now."""
    old, moment = spec_of(deployment), now(session)
    new = spec_changes.changed_spec(old, fields, deployment.groups)
    effective_from = in_utc(since, deployment.timezone) if since else moment
    changes = spec_changes.with_change(changes_of(deployment), (old, new), effective_from, moment)
    deployment.spec = new.model_dump(mode="json")
    deployment.changes = [change.model_dump(mode="json") for change in changes]
    chosen = set(map(column_key, fields.get("reference", ())))
    inferred = deployment.inferred_references.items()
    deployment.inferred_references = {c: by for c, by in inferred if column_key(c) not in chosen}


def show(deployment: Deployment) -> overview.Deployment:
    """Return the reply that shows a deployment."""
    return resources.show(overview.Deployment, deployment)


def add(store: Store, deployment: Deployment) -> None:
    """Store a deployment, unless its project has reached the limit."""
    with store.db.begin() as session:
        count = resources.count(session, Deployment.project_id == deployment.project_id) + 1
        excess, hint = "The project would have {} deployments", "Delete one that is no longer used."
        store.settings.limits.enforce("deployments", count, excess, hint)
        session.add(deployment)


def known_groups(session: Session, deployment_id: str) -> KnownGroups:
    """Return the groups that the deployment's records have shown so far."""
    return session.scalar(select(Deployment.groups).filter_by(id=deployment_id)) or {}


def retention_cutoff(deployment: Deployment, moment: datetime) -> datetime | None:
    """Return the time before which rows count as deleted, even if they are still stored."""
    expired = deployment.retention and before(moment, deployment.retention, deployment.timezone)
    return max((each for each in (expired, deployment.purged_before) if each), default=None)


def set_negative(deployment: Deployment, negative: Value) -> None:
    """Replace the negative value in the spec of a locked deployment."""
    deployment.spec = deployment.spec | {"negative": negative}
    try:
        spec_of(deployment)
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None


def retire_groups(deployment: Deployment, retired: RetiredGroups) -> None:
    """Replace a locked deployment's retired groups, spelled as its records first spelled them."""
    sensitive, deployment.retired_groups = spec_of(deployment).sensitive, {}
    for name, groups in retired.items():
        column = next((each for each in sensitive if column_key(each) == column_key(name)), None)
        if column is None:
            raise InputError(f"{name!r} is no sensitive column, so it has no groups to retire.")
        known = {match_key(group): group for group in deployment.groups.get(column, []) if group}
        if unknown := [group for group in groups if match_key(group) not in known]:
            raise InputError(f"Column {column!r} has never had a group {unknown[0]!r} to retire.")
        deployment.retired_groups[column] = [known[match_key(group)] for group in groups]


def fix_references(
    store: Store, audit: DeploymentAudit, references: dict[str, Value]
) -> Deployment:
    """Store reference groups for the columns that have none. The first audit to do so wins."""
    with store.db.begin() as session:
        deployment = resources.lock_existing(session, Deployment, audit.deployment_id)
        fixed = references | deployment.spec["reference"]
        by = {
            "at": now(session).isoformat(),
            "window": audit.window.model_dump(mode="json"),
            "model_version": audit.only_version,
        }
        inferred = dict.fromkeys(fixed.keys() - deployment.spec["reference"].keys(), by)
        deployment.inferred_references = deployment.inferred_references | inferred
        deployment.spec = deployment.spec | {"reference": fixed}
    return deployment
