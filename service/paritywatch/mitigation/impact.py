"""This module says in people what other decisions would change."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Mask, cross_tabulate
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.inputs.groups import Groups
from paritywatch.mitigation.effects import GroupImpact
from paritywatch.reporting.format import counted, series

_NAMED = 5


@dataclass(frozen=True)
class Impact:
    """The change in positive decisions from a baseline, in all rows and in each group."""

    selected: tuple[int, int]
    """These are the positive decisions of the baseline, and of the others."""
    groups: list[GroupImpact]
    estimated: bool
    """This is true if labeled rows stand for unlabeled ones in the counts of true cases."""
    repeated: bool
    """This is true if a subject can have several rows."""
    punitive: bool
    """This is true if a false alarm harms the person, so that those are counted in words too."""

    @classmethod
    def of(cls, before: AuditInputs, labeled: AuditInputs, groups: Groups, decisions: Mask) -> Self:
        """Count what `decisions` change. `labeled` is `before`, corrected for missing labels."""
        moved = np.flatnonzero(decisions != before.decisions)
        place, shape = (decisions[moved].view(np.int8), groups.codes[moved]), (2, len(groups.names))
        rejected, selected = cross_tabulate(*place, shape)

        def gained(label: int) -> list[int | None]:
            if labeled.labels is None:
                return [None] * len(groups.names)
            stands_for = 1 if labeled.weights is None else labeled.weights[moved]
            own = 1 if before.weights is None else before.weights[moved]
            each = (labeled.labels[moved] == label) * stands_for / own
            lost, reached = cross_tabulate(*place, shape, each)
            return list(map(round, reached - lost))

        cases, alarms = gained(1), gained(0)
        impacts = [
            GroupImpact(
                group=groups.names[group],
                positive_decisions=round(selected[group] - rejected[group]),
                true_cases=cases[group],
                false_alarms=alarms[group],
            )
            for group in np.flatnonzero(groups.rows())
        ]
        totals = int(np.count_nonzero(before.decisions)), int(np.count_nonzero(decisions))
        estimated = labeled.weights is not before.weights
        return cls(
            totals,
            impacts,
            estimated,
            before.repeated_subjects is not None,
            before.spec.effect == "punitive",
        )

    def describe(self) -> str:
        """Say how many more decisions are positive, and which groups gain or lose true cases."""
        was, now = self.selected
        more = counted(abs(now - was), f"{_direction(now - was)} positive decision")
        made = f"It makes {more} ({now:,} in place of {was:,})"
        if now == was:
            made = f"It makes as many positive decisions as before ({was:,})"
        rows = " These are counts of rows, and a subject can have several." if self.repeated else ""
        if any(group.true_cases is None for group in self.groups):
            each = _by_group({group.group: group.positive_decisions for group in self.groups})
            return f"{made}: {each}.{rows}"
        each = _by_group({group.group: group.true_cases or 0 for group in self.groups})
        sentences = [f"{made}.", f"Of the true cases, it reaches {each}."]
        if self.punitive:
            each = _by_group({group.group: group.false_alarms or 0 for group in self.groups})
            sentences.append(f"Of those without the outcome, it flags {each}.")
        if self.estimated:
            sentences.append("Those counts are estimates that allow for the rows without a label.")
        return " ".join(sentences) + rows


def _by_group(changes: dict[str, int]) -> str:
    """List the changes, the largest first, since a long list is cut short."""
    ranked = sorted(changes.items(), key=lambda item: -abs(item[1]))
    moved = [f"{abs(n):,} {_direction(n)} in {name!r}" for name, n in ranked[:_NAMED] if n]
    if rest := [n for _, n in ranked[len(moved) :]]:
        where = repr(ranked[-1][0]) if len(rest) == 1 else f"the other {len(rest)} groups together"
        total = f"{abs(sum(rest)):,} {_direction(sum(rest))}" if sum(rest) else "as many as before"
        moved.append(f"{total} in {where if moved else 'every group'}")
    return series(moved)


def _direction(change: int) -> str:
    return "more" if change > 0 else "fewer"
