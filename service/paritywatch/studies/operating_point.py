"""Where a study's models decide: at a threshold, or at the one that selects a share of the rows.

Everything here follows from scores alone, and reads no label.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask
from paritywatch.errors import InputError
from paritywatch.fairness.decisions import allowance, threshold_for_top
from paritywatch.mitigation import Rule
from paritywatch.mitigation.rules import EPSILON
from paritywatch.studies.spec import StudySpec


@dataclass(frozen=True)
class OperatingPoint:
    """This is a spec's `threshold`, `top` and `budget`, with any count turned into a share."""

    threshold: float
    """No lower score is positive, unless an arm decides by group. It is 0 under `top`."""
    top: float
    """At most this share is positive, unless an arm decides by group. It is 1 without a limit."""
    budget: float
    """No arm selects more than this share. It is 1 without a limit."""

    @classmethod
    def of(cls, spec: StudySpec, rows: int) -> Self:
        """Read the spec for a table of so many rows."""
        top, budget = _share(spec.top, rows), _share(spec.budget or spec.top, rows)
        return cls(spec.threshold or 0, min(top, budget), budget)

    def threshold_for(self, scores: Floats) -> float:
        """Return the threshold that all groups share, for a model that gave these scores."""
        return max(self.threshold, _cut(scores, self.top))

    def decide(self, scores: Floats, thresholds: Floats) -> Mask:
        """Decide each row at its threshold, having raised them all if the budget calls for it."""
        return scores >= _raised(thresholds, self._excess(scores, thresholds))

    def within_budget(self, rule: Rule, scores: Floats, codes: Codes) -> Rule:
        """Return the rule, with its thresholds raised if it exceeds the budget on these rows."""
        factor = self._excess(scores, rule.row_thresholds(codes))
        *thresholds, fallback = _raised(np.append(rule.thresholds, rule.fallback), factor)
        return replace(rule, thresholds=np.array(thresholds), fallback=float(fallback))

    def _excess(self, scores: Floats, thresholds: Floats) -> float:
        """Return the factor by which the thresholds must rise, which is 1 if they need not."""
        if self.budget == 1 or (scores >= thresholds).sum() <= allowance(self.budget, len(scores)):
            return 1
        return _cut(scores / thresholds.clip(EPSILON), self.budget)


def check_limits(spec: StudySpec, rows: int, held_out: int) -> None:
    """Refuse a `top` that selects every row, and a `top` or `budget` that selects none."""
    if spec.top and _share(spec.top, rows) == 1:
        raise InputError(
            f"`top` is {spec.top:,.0f}, which selects all {rows:,} rows. Lower it, or give a "
            "share below 1."
        )
    for name, limit in (("top", spec.top), ("budget", spec.budget)):
        if allowance(_share(limit, rows), held_out) < 1:
            raise InputError(
                f"`{name}` is {limit:g}, which leaves no positive decision among the "
                f"{held_out:,} held-out rows. Raise it."
            )


def _share(limit: float | None, rows: int) -> float:
    if limit is None:
        return 1
    return limit if limit < 1 else min(limit / rows, 1)


def _raised(thresholds: Floats, factor: float) -> Floats:
    return thresholds if factor == 1 else thresholds.clip(EPSILON) * factor


def _cut(values: Floats, share: float) -> float:
    """Return a cut midway between the highest `share` of the values and the rest.

    A stored model repeats a score only to some digits, so the cut must not lie on one.
    """
    if share == 1:
        return 0
    selected = threshold_for_top(values, share)
    rejected = float(values.max(initial=0, where=values < selected))
    if selected > values.max():
        return rejected * (1 + EPSILON) + EPSILON
    middle = (rejected + selected) / 2
    return middle if middle > rejected else selected
