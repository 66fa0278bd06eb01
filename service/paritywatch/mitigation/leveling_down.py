"""This module defines leveling down: narrowing a gap at the cost of those who are served worst."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, Effect, RateName
from paritywatch.mitigation.rules import EPSILON
from paritywatch.reporting.format import number

LIFT = 0.1
"""Where it can, a search lifts the worst-served group by this share of its gap to the best. A rise
of under half of that does not count as one."""

GroupRates = Callable[[RateName], Floats]
"""This gives a rate in each group, by code."""


def protected_rates(criterion: CriterionName, effect: Effect | None) -> dict[RateName, int]:
    """Return the rates in which no group may level down, with 1 if higher is better and else -1.

    They are the criterion's own rates and, if it is about errors, the error that harms a person: a
    false alarm if the decision is punitive, and otherwise a miss.
    """
    rates = list(CRITERIA[criterion].rates)
    if CRITERIA[criterion].needs_labels:
        rates.append("false_positive_rate" if effect == "punitive" else "true_positive_rate")
    directions = {rate: RATES[rate].favorable(effect) for rate in rates}
    return {rate: 1 if way == "higher" else -1 for rate, way in directions.items() if way}


@dataclass(frozen=True)
class Leveling:
    """How the groups fare in the protected rates, from a baseline to other decisions.

    Args:
        protected: The result of `protected_rates`.
        names: The groups' names, by code.
        compared: The codes of the groups among which the worst-served one is looked for.
        before: The baseline's rates.
        after: The rates of the other decisions.
    """

    protected: Mapping[RateName, int]
    names: Sequence[str]
    compared: Sequence[int]
    before: GroupRates
    after: GroupRates

    def harm(self, groups: Sequence[int]) -> str | None:
        """Describe one of these groups that falls below where the worst-served group began."""
        for rate, worst in self._worst_served().items():
            for group in (worst, *groups):
                behind = self.protected[rate] * (self.before(rate)[worst] - self.after(rate)[group])
                if min(behind, -self._rise(rate, group)) <= EPSILON or np.isnan(behind):
                    continue
                if group == worst:
                    return f"the worst-served group ends worse off: {self._describe(rate, worst)}"
                return (
                    f"a group ends worse off than the worst-served one began: "
                    f"{self._describe(rate, group)}, and that of {self.names[worst]!r} was "
                    f"{number(self.before(rate)[worst], [self.after(rate)[group]])}"
                )
        return None

    def loss_without_gain(self, rates: Collection[RateName]) -> str | None:
        """Describe a group's loss, if the worst-served group gains in none of these rates."""
        worst = {rate: group for rate, group in self._worst_served().items() if rate in rates}
        for rate, group in worst.items():
            began = self.before(rate)[list(self.compared)]
            if self._rise(rate, group) > LIFT / 2 * (np.nanmax(began) - np.nanmin(began)):
                return None
        for rate, group in worst.items():
            loser = min(self.compared, key=lambda each: np.nan_to_num(self._rise(rate, each)))
            if self._rise(rate, loser) < -EPSILON:
                return (
                    f"one group is served worse and the worst-served one hardly better: "
                    f"{self._describe(rate, loser)}, and that of {self.names[group]!r} "
                    f"{describe_step(self.before(rate)[group], self.after(rate)[group])}"
                )
        return None

    def _worst_served(self) -> dict[RateName, int]:
        began = {
            r: sign * self.before(r)[list(self.compared)] for r, sign in self.protected.items()
        }
        known = {rate: values for rate, values in began.items() if not np.isnan(values).all()}
        return {rate: self.compared[int(np.nanargmin(values))] for rate, values in known.items()}

    def _rise(self, rate: RateName, group: int) -> float:
        return float(self.protected[rate] * (self.after(rate)[group] - self.before(rate)[group]))

    def _describe(self, rate: RateName, group: int) -> str:
        step = describe_step(self.before(rate)[group], self.after(rate)[group])
        return f"the {RATES[rate].words} of {self.names[group]!r} {step}"


def describe_step(before: float | None, after: float | None) -> str:
    """Say how a rate changes, with enough digits to show which way it moves."""
    for digits in range(2, 6):
        was, now = (number(each, digits=digits, missing="undefined") for each in (before, after))
        if was != now:
            return f"goes from {was} to {now}"
    return f"stays at {number(before, missing='undefined')}"
