"""Each alert's sentence: what changed, for whom, since when and for how many people."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from paritywatch.fairness.metrics.rates import RATES, Proportion, RateName
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.monitoring.alerts.conditions import (
    AlertCondition,
    AlertKind,
    Breach,
    RateEvidence,
    Shift,
)
from paritywatch.monitoring.alerts.drift_state import size_of
from paritywatch.monitoring.alerts.missing_data import Sighting
from paritywatch.monitoring.alerts.state import Failure
from paritywatch.monitoring.group_rates import Member
from paritywatch.reporting.format import counted, number, percent, quantity, series

E = TypeVar("E", bound=RateEvidence)


def unfair(member: Member, breaches: Sequence[Breach], zone: str) -> AlertCondition:
    """Describe a group's breaches, with figures for the one that counts the most people."""
    lead = max(breaches, key=lambda each: (each.window.end, bool(each.impact), each.people or 0))
    value, in_units = lead.estimate.value, RATES[lead.rate].is_mean and lead.judged_on != "ratio"
    written = (quantity if in_units else number)(value, lead.band)
    figure = f"a {lead.judged_on} {'without bound' if value is None else f'of {written}'}"
    if lead.group_rate is not None and lead.reference_rate is not None:
        own, other = (_rate(lead.rate, each) for each in (lead.group_rate, lead.reference_rate))
        figure = f"{own} against {other}, {figure}"
    others = [rate_words(each.rate, each.class_name) for each in breaches if each is not lead]
    since = _since(breaches)
    message = (
        f"Since {_day(since, zone)}, {_whom(member)} has been outside the band against "
        f"{lead.reference!r} in {rate_words(lead.rate, lead.class_name)} ({figure}){_size(lead)}"
        f"{f', and also in {series(others)}' if others else ''}."
    )
    fields = {"since": since, "people": lead.people, "audit_id": lead.audit_id}
    return _condition("unfair", member, message, breaches=breaches, **fields)


def drifted(
    kind: AlertKind, member: Member | None, shifts: Sequence[Shift], zone: str
) -> AlertCondition:
    """Describe the shifts of one cause, with figures for the named group or for everyone."""
    subject = member or (None, None)
    own = [each for each in shifts if (each.attribute, each.group) == subject] or shifts
    lead = max(own, key=lambda each: (each.window.end, size_of(each)))
    whom, others = "everyone", ""
    if lead.attribute is not None and lead.group is not None:
        whom = _whom((lead.attribute, lead.group))
        if count := len({(each.attribute, each.group) for each in own}) - 1:
            others = f", and it has moved for {counted(count, 'other group')} too"
    since = _since(own)
    message = (
        f"Since {_day(since, zone)}, the {rate_words(lead.rate, lead.class_name)} for {whom} has "
        f"{'risen' if lead.value > lead.baseline else 'fallen'} from a baseline of "
        f"{_rate(lead.rate, lead.baseline)} to {_rate(lead.rate, lead.value)}{_size(lead)}{others}."
    )
    fields = {"since": since, "people": lead.people, "audit_id": lead.audit_id}
    return _condition(kind, member, message, shifts=shifts, **fields)


def no_data(reason: str, last: Sighting | None, audit_id: str | None, zone: str) -> AlertCondition:
    """Describe a window in which nothing could be compared."""
    if last is None:
        return _condition("no_data", None, reason, audit_id=audit_id)
    message = (
        f"Nothing could be judged since {_day(last.end, zone)}, when a window last had "
        f"{_people(last.people)} to compare: {reason[0].lower()}{reason[1:]}"
    )
    fields = {"since": last.end, "people": last.people, "audit_id": audit_id}
    return _condition("no_data", None, message, **fields)


def vanished(
    member: Member, last: Sighting | None, audit_id: str | None, zone: str
) -> AlertCondition:
    """Describe a group that the latest window lacks."""
    if last is None:
        message = f"The latest window has no rows of {_whom(member)}, unlike earlier ones."
        return _condition("no_data", member, message, audit_id=audit_id)
    message = (
        f"There have been no rows of {_whom(member)} since the window that ended on "
        f"{_day(last.end, zone)}, which had {_people(last.people)} of that group."
    )
    fields = {"since": last.end, "people": last.people, "audit_id": audit_id}
    return _condition("no_data", member, message, **fields)


def failed(failure: Failure, zone: str) -> AlertCondition:
    """Describe a failed audit, but not its error, which can quote a cell."""
    since = failure.since or failure.due_at
    message = (
        f"Since {_day(since, zone)}, this schedule's audits have failed, so nobody's predictions "
        f"are being judged: GET /v1/audits/{failure.audit_id} says why."
    )
    return _condition("audit_failed", None, message, since=since, audit_id=failure.audit_id)


def without_figures(condition: AlertCondition, zone: str) -> AlertCondition:
    """Say only what changed, for whom and since when.

    An alert's figures come from long windows and baselines, whose differences can be small counts.
    """
    if condition.kind == "audit_failed":
        return condition
    attribute, group = condition.attribute, condition.group
    whom = "the model" if attribute is None or group is None else _whom((attribute, group))
    evidence = [*condition.breaches, *condition.shifts]
    rates = series(list(dict.fromkeys(rate_words(e.rate, e.class_name) for e in evidence)))
    state = {
        "unfair": f"has been outside the band in {rates}",
        "performance_drop": f"has had a worse {rates} than in the baseline",
        "selection_shift": f"has had another {rates} than in the baseline",
        "no_data": "has lacked the predictions or the outcomes that a comparison needs",
    }[condition.kind]
    when = f"Since {_day(condition.since, zone)}" if condition.since else "In the latest window"
    message = f"{when}, {whom} {state}, and `suppress_below` hides the figures."
    hidden: dict[str, object] = {"message": message, "people": None, "breaches": [], "shifts": []}
    return condition.model_copy(update=hidden)


def _condition(
    kind: AlertKind, member: Member | None, message: str, **fields: object
) -> AlertCondition:
    attribute, group = member or (None, None)
    return AlertCondition.model_validate(
        {"kind": kind, "attribute": attribute, "group": group, "message": message, **fields}
    )


def _since(evidence: Sequence[E]) -> datetime:
    return min(each.since or each.window.start for each in evidence)


def _whom(member: Member) -> str:
    return f"{member[1]!r} ({member[0]})"


def _people(count: int) -> str:
    return f"{count:,} {'person' if count == 1 else 'people'}"


def _day(moment: datetime, zone: str) -> str:
    local = moment.astimezone(ZoneInfo(zone))
    return f"{local:%Y-%m-%d}" if local.time() == time() else f"{local:%Y-%m-%d %H:%M %Z}"


def _rate(rate: RateName, value: float) -> str:
    if RATES[rate].is_mean:
        return quantity(value)
    return percent(value) if isinstance(RATES[rate].formula, Proportion) else number(value)


def _size(evidence: RateEvidence) -> str:
    if evidence.people is None:
        return ""
    size = f"is {evidence.impact}" if evidence.impact else f"concerns {_people(evidence.people)}"
    return f", which {size} {_during(evidence.window.end - evidence.window.start)}"


def _during(length: timedelta) -> str:
    units = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}
    for name, unit in units.items():
        if length >= 0.95 * unit:  # A day on which the clocks change is still a day.
            return f"in {counted(round(length / unit), name)}"
    return "in under a minute" if length else "in the probe's dataset"
