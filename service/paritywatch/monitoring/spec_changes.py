"""Changes to a deployment's spec after go-live, each of which holds from a stated time."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.inputs.roles import DEFAULT_THRESHOLD
from paritywatch.inputs.values import match_key
from paritywatch.monitoring.periods import Window
from paritywatch.monitoring.record_codec import KnownGroups
from paritywatch.monitoring.spec import DeploymentSpec
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import series
from paritywatch.schema import Output, checked

CHANGEABLE = ("threshold", "top", "criteria", "reference")
_FURTHEST_AHEAD = timedelta(days=366)


class SpecChange(Output):
    """A change to a deployment's spec."""

    effective_from: datetime
    """A window that ends after this time is judged under the change."""
    fields: list[str]
    """The fields that changed."""
    description: str
    """Each of them, with its old value and its new one."""
    previous: DeploymentSpec
    """The spec until then."""


def spec_at(latest: DeploymentSpec, changes: Sequence[SpecChange], end: datetime) -> DeploymentSpec:
    """Return the spec of a window with this end. What the data filled in later holds for all."""
    earlier = next((change.previous for change in changes if change.effective_from >= end), None)
    if earlier is None:
        return latest
    filled_in = {"negative": latest.negative, "reference": latest.reference | earlier.reference}
    return earlier.model_copy(update=filled_in)


def last_change(
    changes: Sequence[SpecChange], end: datetime, fields: Sequence[str] = CHANGEABLE
) -> datetime | None:
    """Return when one of these fields last changed before a window's end."""
    relevant = (change.effective_from for change in changes if set(change.fields) & set(fields))
    return max((moment for moment in relevant if moment < end), default=None)


def changed_spec(
    spec: DeploymentSpec, fields: Mapping[str, Any], known: KnownGroups
) -> DeploymentSpec:
    """Return the spec with new values. A `threshold` and a `top` take each other's place."""
    rule = fields.keys() & {"threshold", "top"}
    if rule and spec.task != "regression" and spec.prediction is not None:
        raise InputError(
            f"This deployment's decisions are in the column {spec.prediction!r}, so it has no "
            f"`{min(rule)}` to change."
        )
    if len(rule) > 1:
        raise InputError(
            "Give either `threshold` or `top`, since each says which scores are selected."
        )
    replaced = {"threshold": DEFAULT_THRESHOLD, "top": None} if rule else {}
    new = fields.get("reference", {})
    kept = {c: g for c, g in spec.reference.items() if column_key(c) not in map(column_key, new)}
    for column, group in new.items():
        seen = next((known[name] for name in known if column_key(name) == column_key(column)), [])
        names = [name for name in seen if name is not None]
        if names and match_key(group) not in map(match_key, names):
            raise InputError(
                f"Column {column!r} has never had a group {group!r}, so it cannot be the "
                f"reference. It has had {series(list(map(repr, names)))}."
            )
    return checked(
        DeploymentSpec, {**spec.model_dump(), **replaced, **fields, "reference": kept | new}
    )


def with_change(
    changes: Sequence[SpecChange],
    specs: tuple[DeploymentSpec, DeploymentSpec],
    effective_from: datetime,
    now: datetime,
) -> list[SpecChange]:
    """Add the change between two specs. One at the same time as the last amends that one."""
    (old, new), kept = specs, list(changes)
    if effective_from > now + _FURTHEST_AHEAD:
        raise InputError("`effective_from` is more than a year ahead. Check its year.")
    if kept and effective_from < kept[-1].effective_from:
        raise InputError(
            f"The spec's last change holds from {kept[-1].effective_from.isoformat()}. Give a "
            "later `effective_from`, or that same one to amend it."
        )
    if kept and effective_from == kept[-1].effective_from:
        old = spec_at(old, [kept.pop()], effective_from)
    fields = [name for name in CHANGEABLE if getattr(old, name) != getattr(new, name)]
    if not fields:
        return kept
    description = "; ".join(
        dict.fromkeys(f"from {_value(old, name)} to {_value(new, name)}" for name in fields)
    )
    change = {"effective_from": effective_from, "fields": fields, "description": description}
    return [*kept, SpecChange.model_validate(change | {"previous": old})]


def on_changes(changes: Sequence[SpecChange], window: Window) -> Iterator[Finding]:
    """Yield a finding for each change that falls inside a window."""
    for change in changes:
        if window.start < change.effective_from < window.end:
            yield finding(
                "spec_changed",
                f"On {change.effective_from:%Y-%m-%d at %H:%M} UTC the spec changed "
                f"{change.description}. The window's earlier rows are judged under it too.",
            )


def _value(spec: DeploymentSpec, field: str) -> str:
    if field == "criteria":
        return f"the criteria {', '.join(spec.criteria)}"
    if field == "reference":
        named = [f"{group!r} ({column})" for column, group in spec.reference.items()]
        return f"the reference {series(named)}" if named else "no reference"
    return (
        f"the threshold {spec.threshold:.15g}" if spec.top is None else f"the top {spec.top:.15g}"
    )
