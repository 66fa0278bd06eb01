"""The shifts of one kind that hold, and whom their alert names. One cause gives one alert.

A fault in one group also moves the whole, and the groups of other attributes that it overlaps. A
fault in the whole moves every group, and shows first in the largest.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

from pydantic import BaseModel

from paritywatch.monitoring.alerts.conditions import Shift
from paritywatch.monitoring.alerts.rate_states import RateState, breaches_in, cleared_where
from paritywatch.monitoring.group_rates import Key, Member

_APART = 0.5
"""A group has moved alone if the attribute's other groups have moved less than this much as far."""


class DriftState(BaseModel):
    """What a schedule remembers for one kind of drift."""

    rates: list[RateState[Shift]] = []
    named: Member | None = None
    """The group that has an alert of its own, for having moved alone."""
    general: bool = False
    """Whether there is an alert that names no group."""

    @property
    def shifts(self) -> dict[Key, Shift]:
        """The rates that have moved."""
        return breaches_in(self.rates)

    def after(self, rates: Sequence[RateState[Shift]], audit_id: str) -> Self:
        """Return the state with these rates. An open alert keeps its subject while that holds."""
        shifts, named = breaches_in(rates), self.named
        if named and not any(key[:2] == named for key in shifts):
            named = None
            if not self.general:  # The shifts that followed from the group's end with it.
                rates = cleared_where(rates, lambda key: shifts[key].audit_id != audit_id)
                shifts = breaches_in(rates)
        if named is None and not self.general:
            alone = [key for key in shifts if _moved_alone(key, shifts)]
            named = max(alone, key=lambda key: size_of(shifts[key]))[:2] if alone else None
        others = any(key[:2] != named for key in shifts)
        spread = any(_has_company(key, shifts) for key in shifts if key[:2] == named)
        general = others and (self.general or named is None or spread)
        return type(self)(rates=list(rates), named=named, general=general)

    def only(self, keys: Collection[Key]) -> Self:
        """Return the state of these rates alone."""
        rates = [rate for rate in self.rates if rate.key in keys]
        members = {key[:2] for key in breaches_in(rates)}
        named = self.named if self.named in members else None
        return type(self)(
            rates=rates, named=named, general=self.general and bool(members - {named})
        )

    def without(self, member: Member | None) -> Self:
        """Return the state without the alert of a group, or without the general one."""
        if member is None:
            rates = cleared_where(self.rates, lambda key: key[:2] != self.named)
            return type(self)(rates=rates, named=self.named)
        rates = cleared_where(self.rates, lambda key: key[:2] == member or not self.general)
        return type(self)(rates=rates, general=self.general)


def size_of(shift: Shift) -> float:
    """Return how far a rate has surely moved."""
    return max(shift.estimate.low or 0, -(shift.estimate.high or 0))


def _moved_alone(key: Key, shifts: Mapping[Key, Shift]) -> bool:
    shift = shifts[key]
    if shift.change_in_others is None or _has_company(key, shifts):
        return False
    return shift.change_in_others / (shift.value - shift.baseline) < _APART


def _has_company(key: Key, shifts: Mapping[Key, Shift]) -> bool:
    """Tell whether another group of the same attribute has moved the same way.

    Under `top`, one group's fall is the others' rise, so the opposite way is no second cause.
    """
    rose = shifts[key].value > shifts[key].baseline
    return any(
        (other[0], *other[2:]) == (key[0], *key[2:]) and (each.value > each.baseline) == rose
        for other, each in shifts.items()
        if other != key
    )
