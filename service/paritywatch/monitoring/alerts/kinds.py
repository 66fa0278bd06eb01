"""The kinds of alert. Each says how evidence changes a schedule's state, and what holds then."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from paritywatch.monitoring.alerts import messages
from paritywatch.monitoring.alerts.breaches import find_breaches, is_still_judged
from paritywatch.monitoring.alerts.conditions import AlertCondition, AlertKind, Breach, RateEvidence
from paritywatch.monitoring.alerts.detectable_effect import smallest_detectable
from paritywatch.monitoring.alerts.drift import BaselineComparison, Drift
from paritywatch.monitoring.alerts.drift_state import DriftState
from paritywatch.monitoring.alerts.evidence import Evidence
from paritywatch.monitoring.alerts.missing_data import Sighting, no_data_reason
from paritywatch.monitoring.alerts.rate_states import (
    RateState,
    breaches_in,
    cleared_where,
    judged_again,
    rates_after,
)
from paritywatch.monitoring.alerts.state import AlertState, Failure
from paritywatch.monitoring.group_rates import Member

Changes = dict[str, object]
"""New values for some fields of an `AlertState`."""


@dataclass(frozen=True)
class Kind(ABC):
    """One kind of alert."""

    name: AlertKind
    title: str
    """The heading of its message in a chat."""

    @abstractmethod
    def after(self, state: AlertState, evidence: Evidence) -> Changes:
        """Return what an audit that has succeeded changes."""

    @abstractmethod
    def conditions(self, state: AlertState, zone: str) -> Iterator[AlertCondition]:
        """Yield the conditions that hold, with their times written in `zone`."""

    @abstractmethod
    def without(self, state: AlertState, member: Member | None) -> Changes:
        """Return what ends the condition about a group, or the one about none."""


class _Unfair(Kind):
    def after(self, state: AlertState, evidence: Evidence) -> Changes:
        if evidence.changed_at != state.changed_at:  # This revises a window of an earlier spec.
            return {}
        rates = [rate for rate in state.rates if is_still_judged(rate, evidence.looks[0].report)]
        find = partial(find_breaches, evidence.audit_id)
        rates = judged_again(rates, evidence.second_looks, find)
        return {"rates": rates_after(rates, evidence.looks, evidence.due_at, find)}

    def conditions(self, state: AlertState, zone: str) -> Iterator[AlertCondition]:
        """A group's breaches make one condition, so that it pages once."""
        of_group: defaultdict[Member, list[Breach]] = defaultdict(list)
        for key, breach in breaches_in(state.rates).items():
            of_group[key[:2]].append(breach)
        return (messages.unfair(member, breaches, zone) for member, breaches in of_group.items())

    def without(self, state: AlertState, member: Member | None) -> Changes:
        return {"rates": cleared_where(state.rates, lambda key: key[:2] == member)}


@dataclass(frozen=True)
class _Drifted(Kind):
    drift: Drift

    def after(self, state: AlertState, evidence: Evidence) -> Changes:
        baseline, own = evidence.compared_with, state.drift.get(self.name, DriftState())
        if self.name in evidence.schedule.muted:
            return {"drift": state.drift | {self.name: DriftState()}}
        if baseline is None:
            left = judged_again(own.rates, evidence.second_looks, lambda _: {})
            return {"drift": state.drift | {self.name: own.only([r.key for r in left])}}
        share = 1 / sum(isinstance(kind, _Drifted) for kind in ALERT_KINDS.values())
        comparison = BaselineComparison(
            self.drift, baseline, evidence.schedule, evidence.audit_id, share, own.shifts
        )
        looks = [look for look in evidence.looks if baseline.precedes(look.window)]
        if evidence.second_looks:
            left = judged_again(own.rates, evidence.second_looks, comparison.find_shifts)
            own = own.model_copy(update={"rates": left}).only([rate.key for rate in left])
        rates = rates_after(own.rates, looks, evidence.due_at, comparison.find_shifts)
        return {"drift": state.drift | {self.name: own.after(rates, evidence.audit_id)}}

    def conditions(self, state: AlertState, zone: str) -> Iterator[AlertCondition]:
        own = state.drift.get(self.name, DriftState())
        for member in [own.named] * bool(own.named) + [None] * own.general:
            yield messages.drifted(self.name, member, list(own.shifts.values()), zone)

    def without(self, state: AlertState, member: Member | None) -> Changes:
        own = state.drift.get(self.name, DriftState())
        return {"drift": state.drift | {self.name: own.without(member)}}


class _NoData(Kind):
    def after(self, state: AlertState, evidence: Evidence) -> Changes:
        report, window, due_at = evidence.looks[0].report, evidence.looks[0].window, evidence.due_at
        reason = no_data_reason(report, delayed=window.end < due_at)
        changes: Changes = {"no_data": reason} if state.is_latest(due_at) else {}
        if reason is None:  # or an empty window would also open an alert for every group
            expected = state.expected_groups.after(report, window, due_at)
            changes["expected_groups"] = expected.without(*evidence.retired)
            if state.last_data is None or state.last_data.end <= window.end:
                changes["last_data"] = Sighting(end=window.end, people=report.overall.subjects)
        return changes

    def conditions(self, state: AlertState, zone: str) -> Iterator[AlertCondition]:
        if state.no_data:
            yield messages.no_data(state.no_data, state.last_data, state.latest_audit_id, zone)
        for member, last in state.expected_groups.vanished().items():
            yield messages.vanished(member, last, state.latest_audit_id, zone)

    def without(self, state: AlertState, member: Member | None) -> Changes:
        if member is None:
            return {"no_data": None}
        return {"expected_groups": state.expected_groups.without(member)}


class _AuditFailed(Kind):
    def after(self, state: AlertState, evidence: Evidence) -> Changes:
        over = state.failure and state.failure.due_at <= evidence.due_at
        return {"failure": None} if over else {}

    def conditions(self, state: AlertState, zone: str) -> Iterator[AlertCondition]:
        if state.failure:
            yield messages.failed(state.failure, zone)

    def without(self, state: AlertState, member: Member | None) -> Changes:
        return {"failure": None}


ALERT_KINDS: dict[AlertKind, Kind] = {
    kind.name: kind
    for kind in (
        _Unfair("unfair", "A group is treated unfairly"),
        _Drifted(
            "performance_drop",
            "The model has got worse",
            Drift(
                {
                    "auc": lambda schedule, _: schedule.performance_margin,
                    "balanced_accuracy": lambda schedule, _: schedule.performance_margin,
                    "mean_absolute_error": lambda schedule, error: schedule.error_margin * error,
                },
                in_people=("false_negative_rate", "false_positive_rate"),
            ),
        ),
        _Drifted(
            "selection_shift",
            "The selection rate has shifted",
            Drift(
                {"selection_rate": lambda schedule, p: schedule.selection_margin * min(p, 1 - p)},
                in_people=("selection_rate",),
            ),
        ),
        _NoData("no_data", "Data is missing"),
        _AuditFailed("audit_failed", "An audit has failed"),
    )
}


def after_success(state: AlertState, evidence: Evidence) -> AlertState:
    """Return a schedule's state after an audit has succeeded."""
    baseline, spec = evidence.baseline, evidence.looks[0].judgment.spec
    state = state.model_copy(update={"hides_figures": spec.suppress_below is not None})
    if state.is_latest(evidence.due_at):
        changes: Changes = {"latest_due_at": evidence.due_at, "latest_audit_id": evidence.audit_id}
        changes["detectable"] = smallest_detectable(evidence.looks, state.detectable or [])
        changes |= {
            "baseline": baseline,
            "carried": evidence.carried,
            "changed_at": evidence.changed_at,
        }
        if baseline is None or not baseline.continues(state.baseline):
            # The other shifts were from a baseline that no longer holds.
            kept = {rate.key for rate in state.to_judge_again}
            kept.update(evidence.carried.by_key if evidence.carried else ())
            changes["drift"] = {kind: own.only(kept) for kind, own in state.drift.items()}
        state = state.model_copy(update=changes)
    elif baseline is None or not baseline.continues(state.baseline):
        evidence = replace(evidence, baseline=None, carried=None)
    for kind in ALERT_KINDS.values():
        state = state.model_copy(update=kind.after(state, evidence))
    return state


def after_failure(state: AlertState, audit_id: str, due_at: datetime) -> AlertState:
    """Return a schedule's state after an audit has failed."""
    if state.failure and state.failure.due_at > due_at:
        return state
    since = (state.failure.since or state.failure.due_at) if state.failure else due_at
    failure = Failure(audit_id=audit_id, due_at=due_at, since=since)
    return state.model_copy(update={"failure": failure})


def dismissed(state: AlertState, condition: AlertCondition) -> AlertState:
    """Return the state without a condition. A later audit can raise it again."""
    attribute, group = condition.attribute, condition.group
    member = None if attribute is None or group is None else (attribute, group)
    return state.model_copy(update=ALERT_KINDS[condition.kind].without(state, member))


def with_undone(
    state: AlertState,
    condition: AlertCondition,
    affected: Callable[[RateEvidence], bool],
    moment: datetime,
) -> AlertState:
    """Return the state in which a condition's affected breaches wait to be judged again."""

    def marked(rates: list[RateState[Any]], without: list[RateState[Any]]) -> list[RateState[Any]]:
        return [
            rate.model_copy(update={"undone_at": moment})
            if rate.breach and rate not in without and affected(rate.breach)
            else rate
            for rate in rates
        ]

    ended = dismissed(state, condition)
    drift = {
        kind: own.model_copy(update={"rates": marked(own.rates, ended.drift[kind].rates)})
        for kind, own in state.drift.items()
    }
    return state.model_copy(update={"rates": marked(state.rates, ended.rates), "drift": drift})


def without_groups(state: AlertState, members: Collection[Member]) -> AlertState:
    """Return the state without these groups, which never existed, and their conditions."""
    for member in members:
        for kind in (ALERT_KINDS["unfair"], ALERT_KINDS["no_data"]):
            state = state.model_copy(update=kind.without(state, member))
    return state


def conditions_of(state: AlertState, zone: str) -> list[AlertCondition]:
    """Return the conditions of every kind that hold."""
    holding = [each for kind in ALERT_KINDS.values() for each in kind.conditions(state, zone)]
    return [messages.without_figures(c, zone) for c in holding] if state.hides_figures else holding
