"""The latest conclusive result for each rate, from a tick's own window and its long ones.

A rate is in breach from a window whose adjusted interval shows that, until one that shows it to be
in order. A window that shows neither changes nothing. Audits end in any order and old windows are
revised, so the latest window counts, not the last audit to finish.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from paritywatch.monitoring.alerts.conditions import RateEvidence
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.group_rates import Key

E = TypeVar("E", bound=RateEvidence)


class RateState(BaseModel, Generic[E]):
    """The latest conclusive result for one rate of one group."""

    key: Key
    due_at: datetime
    breach: E | None
    cleared_at: datetime | None = None
    """When its last breach ended. A long window with earlier rows would only find that again."""
    undone_at: datetime | None = None
    """When an undone batch changed the rows behind its breach, until that is judged again."""

    def cleared(self, moment: datetime) -> "RateState[E]":
        """Return the state without its breach, which rows from before `moment` cannot reopen."""
        return self.model_copy(update={"breach": None, "cleared_at": moment, "undone_at": None})


class SecondLook(NamedTuple):
    """The window that showed some breaches, audited again at their level after an undone batch."""

    look: Look
    rates: Sequence[RateState[Any]]


def rates_after(
    states: Sequence[RateState[E]],
    looks: Sequence[Look],
    due_at: datetime,
    conclusions: Callable[[Look], Mapping[Key, E | None]],
) -> list[RateState[E]]:
    """Return the states after a tick's looks, of which the shortest conclusive one counts.

    `conclusions` gives a look's conclusive rates: each with its breach, or None if it is in order.
    """
    rates, settled = {state.key: state for state in states}, set[Key]()
    for look in looks:
        is_long, start = look is not looks[0], look.window.start
        for key, breach in conclusions(look).items():
            earlier = rates.get(key) or RateState(key=key, due_at=due_at, breach=None)
            if key in settled or earlier.due_at > due_at:
                continue
            settled.add(key)
            if is_long and not _long_window_counts(earlier, start, breached=breach is not None):
                continue
            state = earlier.model_copy(update={"due_at": due_at})
            if breach is None:
                rates[key] = state.cleared(start) if earlier.breach else state
            else:
                first = earlier.breach or breach
                breach = breach.model_copy(update={"since": first.since or first.window.start})
                rates[key] = state.model_copy(update={"breach": breach})
    return list(rates.values())


def _long_window_counts(earlier: RateState[E], start: datetime, *, breached: bool) -> bool:
    """Tell whether a long window is free of rows from before the rate's last change of state."""
    if breached:
        return earlier.cleared_at is None or start >= earlier.cleared_at
    # Months of good rows would outweigh a bad week.
    return earlier.breach is not None and start >= earlier.breach.window.start


def judged_again(
    states: Sequence[RateState[E]],
    second_looks: Sequence[SecondLook],
    conclusions: Callable[[Look], Mapping[Key, E | None]],
) -> list[RateState[E]]:
    """Return the states without each breach that the rows left by an undone batch do not show."""
    rates = []
    for state in states:
        second = next((each for each in second_looks if state in each.rates), None)
        if second is None or state.breach is None:
            rates.append(state)
        elif breach := conclusions(second.look).get(state.key):
            kept = {"since": state.breach.since, "audit_id": state.breach.audit_id}
            changes = {"breach": breach.model_copy(update=kept), "undone_at": None}
            rates.append(state.model_copy(update=changes))
    return rates


def breaches_in(states: Sequence[RateState[E]]) -> dict[Key, E]:
    """Return the rates that are in breach."""
    return {state.key: state.breach for state in states if state.breach}


def cleared_where(
    states: Sequence[RateState[E]], chosen: Callable[[Key], bool]
) -> list[RateState[E]]:
    """End the chosen rates' breaches, so that only a later window can raise them again."""
    return [
        state.cleared(state.breach.window.end) if state.breach and chosen(state.key) else state
        for state in states
    ]
