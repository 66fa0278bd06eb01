"""What follows from a batch and goes with it: audits, alerts, groups and fixed references.

Callers have locked the deployment.
"""

from collections.abc import Callable
from datetime import datetime
from functools import partial

import polars as pl
from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session, aliased

from paritywatch.inputs.values import match_key
from paritywatch.monitoring.alerts import kinds
from paritywatch.monitoring.alerts.baselines import Baseline
from paritywatch.monitoring.alerts.conditions import AlertCondition, RateEvidence, Shift
from paritywatch.monitoring.group_rates import Member
from paritywatch.monitoring.periods import Window
from paritywatch.store import resources
from paritywatch.store.database import now
from paritywatch.store.deployments import alerts, revisions, schedules
from paritywatch.store.tables import Alert, Batch, Deployment, DeploymentAudit, Job, Schedule


def withdraw(
    session: Session,
    deployment: Deployment,
    batch: Batch,
    live: pl.DataFrame,
    shadows: pl.DataFrame,
) -> None:
    """Withdraw what rested on these predictions since the batch came. They have just changed."""

    def holds(window: Window, version: str | None) -> bool:
        return revisions.holds_any(window, version, live, shadows)

    for schedule in _locked_schedules(session, deployment):
        version = schedules.spec_of(schedule).model_version
        _reconsider_alerts(session, schedule, batch, partial(holds, version=version))
    _withdraw_audits(session, deployment, batch, lambda a: holds(a.window, a.only_version))
    for column, by in deployment.inferred_references.items() if batch.kind == "predictions" else ():
        is_later = datetime.fromisoformat(by["at"]) >= batch.in_effect_since
        if is_later and holds(Window(**by["window"]), by["model_version"]):
            _free_reference(session, deployment, batch, column)


def forget_codes(session: Session, deployment: Deployment, batch: Batch) -> None:
    """Forget the negative value and the groups that only this batch has shown."""
    if batch.negative is not None and batch.negative == deployment.spec["negative"]:
        later = select(Batch).where(*_later_than(batch), Batch.uses_negative)
        if heir := session.scalar(later.order_by(Batch.created_at).limit(1)):
            heir.negative = batch.negative
        else:
            deployment.spec = deployment.spec | {"negative": None}
    removed: set[Member] = set()
    groups = {column: list(names) for column, names in deployment.groups.items()}
    for column, codes in _unshared_groups(session, batch).items():
        for code in codes:
            removed.add((column, groups[column][code]))
            groups[column][code] = None
    deployment.groups = groups
    for schedule in _locked_schedules(session, deployment) if removed else ():
        state = kinds.without_groups(alerts.state_of(schedule), removed)
        alerts.set_state(session, schedule, state, None)


def _later_than(batch: Batch) -> list[ColumnElement[bool]]:
    return [
        Batch.deployment_id == batch.deployment_id,
        Batch.created_at >= batch.created_at,
        Batch.id != batch.id,
    ]


def _unshared_groups(session: Session, batch: Batch) -> dict[str, set[int]]:
    """Return the groups that only this batch has. Others that it introduced pass to the next."""
    own = {column: set(codes) for column, codes in batch.groups_introduced.items()}
    others = select(Batch.id, Batch.groups_used).where(*_later_than(batch))
    heirs: dict[str, dict[str, set[int]]] = {}
    with session.execute(
        others.order_by(Batch.created_at).execution_options(yield_per=1000)
    ) as rows:
        for other_id, used in rows:
            if not any(own.values()):
                break
            shared = {column: codes & set(used.get(column, ())) for column, codes in own.items()}
            if any(shared.values()):
                heirs[other_id] = shared
                own = {column: codes - shared[column] for column, codes in own.items()}
    for other_id, shared in heirs.items():
        heir = session.get_one(Batch, other_id)
        heir.groups_introduced = heir.groups_introduced | {
            column: [*heir.groups_introduced.get(column, []), *codes]
            for column, codes in shared.items()
        }
    return own


def _locked_schedules(session: Session, deployment: Deployment) -> list[Schedule]:
    every = schedules.of_deployment(session, deployment.id)
    return list(filter(None, (resources.lock(session, Schedule, each.id) for each in every)))


def _reconsider_alerts(
    session: Session, schedule: Schedule, batch: Batch, holds: Callable[[Window], bool]
) -> None:
    """Have the alerts that opened after the batch came judged again, where they rest on it.

    A revision of the schedule's latest window does that, or else its next tick.
    """
    state, moment = alerts.state_of(schedule), now(session)

    def is_in(baseline: Baseline | None) -> bool:
        return bool(baseline and baseline.source.window and holds(baseline.source.window))

    in_baseline = is_in(state.baseline) or is_in(state.carried)
    if is_in(state.carried):
        state = state.model_copy(update={"baseline": None, "carried": None})
    elif state.baseline and in_baseline and batch.kind == "predictions":
        state.baseline.withdrawn = True

    def affected(evidence: RateEvidence) -> bool:
        return holds(evidence.window) or (in_baseline and isinstance(evidence, Shift))

    since = select(Alert).filter_by(schedule_id=schedule.id, resolved_at=None)
    for alert in session.scalars(since.where(Alert.created_at >= batch.in_effect_since)).all():
        state = kinds.with_undone(state, AlertCondition(**alert.condition), affected, moment)
    alerts.set_state(session, schedule, state, None)
    if state.to_judge_again and (latest := _latest_audit(session, schedule)):
        latest.stale, latest.revise_at = True, moment


def _latest_audit(session: Session, schedule: Schedule) -> DeploymentAudit | None:
    """Return the newest revision of a schedule's latest window."""
    newest_first = DeploymentAudit.due_at.desc(), DeploymentAudit.revision.desc()
    own = select(DeploymentAudit).filter_by(
        deployment_id=schedule.deployment_id, schedule_id=schedule.id
    )
    not_backfilled = own.where(DeploymentAudit.alpha.is_not(None))
    return session.scalar(not_backfilled.order_by(*newest_first).limit(1))


def _withdraw_audits(
    session: Session,
    deployment: Deployment,
    batch: Batch,
    chosen: Callable[[DeploymentAudit], bool],
) -> None:
    """Take the chosen audits that may have read a batch out of the history, and revise them."""
    newer = aliased(DeploymentAudit)
    is_revised = exists().where(
        newer.original_id == DeploymentAudit.original_id, newer.revision > DeploymentAudit.revision
    )
    since = (
        select(DeploymentAudit, is_revised)
        .join(DeploymentAudit.job)
        .where(
            DeploymentAudit.deployment_id == deployment.id,
            ~DeploymentAudit.superseded,
            (Job.state == "running") | (Job.finished_at >= batch.in_effect_since),
        )
    )
    moment, every = now(session), schedules.of_deployment(session, deployment.id)
    latest = [_latest_audit(session, schedule) for schedule in every]
    for audit, revised in session.execute(since).all():
        if not chosen(audit):
            continue
        audit.superseded = True
        if audit.audit_id == deployment.baseline_audit_id:
            deployment.baseline_audit_id = deployment.baseline = None
        if audit.schedule_id and not revised:
            audit.stale, audit.revise_at = True, moment
            is_old = audit.revisable_until is None or audit.revisable_until <= moment
            if is_old and audit not in latest:
                audit.alpha = None  # An old window is put right, but pages nobody.


def _free_reference(session: Session, deployment: Deployment, batch: Batch, column: str) -> None:
    """Let the next audit fix a column's reference anew."""
    references = deployment.spec["reference"]
    deployment.spec = deployment.spec | {"reference": _without(references, column)}
    deployment.inferred_references = _without(deployment.inferred_references, column)
    group, changes = references.get(column), []
    for change in deployment.changes:
        earlier = change["previous"]["reference"]
        kept = _without(earlier, column) if earlier.get(column) == group else earlier
        changes.append(change | {"previous": change["previous"] | {"reference": kept}})
    deployment.changes = changes
    brought = (deployment.groups[column][code] for code in batch.groups_introduced.get(column, ()))
    if group is not None and match_key(group) in map(match_key, brought):
        # Every report since has compared with a group that may not be real.
        _withdraw_audits(session, deployment, batch, lambda a: a.window_start < a.window_end)


def _without(mapping: dict[str, object], key: str) -> dict[str, object]:
    return {name: value for name, value in mapping.items() if name != key}
