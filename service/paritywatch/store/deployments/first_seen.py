"""When each group first appeared among the live predictions, and among each version's.

A group can only vanish after that. The times are kept apart from the records, which expire. Each
batch has its own, and the deployment has the earliest of them. Writers have locked the deployment.
"""

import json
from collections.abc import Mapping
from datetime import datetime

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.monitoring.periods import microseconds
from paritywatch.monitoring.record_codec import KnownGroups, groups_in
from paritywatch.store import deployments
from paritywatch.store.tables import Batch, Deployment


def note(deployment: Deployment, batch: Batch, predictions: pl.DataFrame, *, live: bool) -> None:
    """Note the groups of some of a batch's predictions, which are `live` or else shadows."""
    if predictions.is_empty():
        return
    spec, found = deployments.spec_of(deployment), dict[str, int]()
    groups = groups_in(pl.col("cells")).alias("groups")
    combinations = predictions.group_by("model_version", groups).agg(pl.min("predicted_us"))
    codes = combinations["groups"].str.split(",")
    for column in spec.sensitive:
        coded = combinations.with_columns(code=codes.list.get(spec.grouped_columns().index(column)))
        earliest = coded.filter(pl.col("code") != "").group_by("model_version", "code")
        for version, code, time in earliest.agg(pl.min("predicted_us")).iter_rows():
            for stream in {version, None} if live else {version}:
                key = _key(stream, column, int(code))
                found[key] = min(time, found.get(key, time))
    batch.first_seen = _earliest(batch.first_seen, found)
    deployment.first_seen = _earliest(deployment.first_seen, found)


def forget(session: Session, deployment: Deployment, batch: Batch) -> None:
    """Replace the times that came from a batch with those of the other batches."""
    times = dict(deployment.first_seen.items() - batch.first_seen.items())
    if times == deployment.first_seen:
        return
    others = select(Batch.first_seen).where(
        Batch.deployment_id == deployment.id, Batch.id != batch.id
    )
    for other in session.scalars(others.execution_options(yield_per=1000)):
        times = _earliest(times, other)
    deployment.first_seen = times


def known_and_seen(
    session: Session, deployment_id: str, version: str | None, end: datetime
) -> tuple[KnownGroups, KnownGroups]:
    """Return all groups, and those that the live predictions or a version's had before a time."""
    stored = select(Deployment.groups, Deployment.first_seen).filter_by(id=deployment_id)
    groups, times = session.execute(stored).one_or_none() or ({}, {})
    limit = microseconds(end)
    return groups, {
        column: [
            name if times.get(_key(version, column, code), limit) < limit else None
            for code, name in enumerate(names)
        ]
        for column, names in groups.items()
    }


def _key(version: str | None, column: str, code: int) -> str:
    return json.dumps([version, column, code])


def _earliest(times: Mapping[str, int], others: Mapping[str, int]) -> dict[str, int]:
    return {**times, **{key: min(time, times.get(key, time)) for key, time in others.items()}}
