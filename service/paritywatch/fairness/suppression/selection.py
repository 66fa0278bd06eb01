"""The choice of which counts to publish: the most useful first, each only if it is safe."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Mask
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import cells_of
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import (
    RATES,
    UNLABELED,
    Proportion,
    RateName,
    proportions_in,
)
from paritywatch.fairness.suppression.disclosure import (
    ALL_CELLS,
    SINGLE_CELLS,
    Blocks,
    Disclosure,
    Integers,
    count_people,
    is_safe,
    is_small,
    refine,
)
from paritywatch.inputs.grouping import Grouping

Sets = tuple[int, ...]
"""These are the sets of cells whose counts a figure reveals."""


def _sets_of(*proportions: Proportion) -> Sets:
    return tuple(sum(1 << cell for cell in part) for each in proportions for part in each.cells)


ROWS: Sets = (ALL_CELLS,)
UNLABELED_ROWS: Sets = _sets_of(UNLABELED)
CONFUSION: Sets = tuple(cell for cell in SINGLE_CELLS if cell & UNLABELED_ROWS[1])


def revealed_by(rate: RateName, *, corrected: bool) -> Sets:
    """Return what a rate reveals. With its interval, that is its numerator and its denominator.

    A rate that is `corrected` for missing labels depends on the unlabeled rows too.
    """
    defined, proportions = RATES[rate], proportions_in(RATES[rate].formula)
    if corrected and any(each.needs_labels for each in proportions):
        return SINGLE_CELLS
    return CONFUSION if defined.needs_scores or defined.is_mean else _sets_of(*proportions)


@dataclass(frozen=True)
class Published:
    """The counts that a report may show for one group."""

    blocks: Blocks
    corrected: bool

    def has(self, sets: Sets) -> bool:
        """Tell whether these counts are among them, or are sums of them."""
        return refine(self.blocks, sets) == self.blocks

    def has_rate(self, rate: RateName) -> bool:
        """Tell whether a rate reveals nothing beyond them."""
        return self.has(revealed_by(rate, corrected=self.corrected))


@dataclass(frozen=True)
class _People:
    """Each person's groups and cells. A subject in several combinations counts in each."""

    groups: list[Codes]
    """There is an array for each grouping, with all rows first. Unknown groups have a last code."""
    sizes: list[int]
    cells: Codes

    @classmethod
    def of(cls, inputs: AuditInputs) -> Self:
        cells = np.left_shift(1, cells_of(inputs.labels, inputs.decisions), dtype=np.int8)
        sizes = [1, *(len(each.groups.names) + 1 for each in inputs.groupings)]
        codes = [np.zeros(len(cells), np.int8), *(each.groups.codes for each in inputs.groupings)]
        groups = [
            np.mod(each, size, dtype=np.int32) for each, size in zip(codes, sizes, strict=True)
        ]
        if inputs.repeated_subjects is None:
            return cls(groups, sizes, cells)
        person = inputs.repeated_subjects.astype(np.int64)
        for each, size in zip(groups[1:], sizes[1:], strict=True):
            _, first, person = np.unique(person * size + each, True, True)
        combined = np.zeros(len(first), np.int8)
        np.bitwise_or.at(combined, person, cells)
        return cls([each[first] for each in groups], sizes, combined)

    def count(self, grouping: int, among: Mask | slice = slice(None)) -> Integers:
        return count_people(self.groups[grouping][among], self.cells[among], self.sizes[grouping])


class Selection:
    """The counts that are published for all rows together, and then for each grouping.

    Args:
        inputs: An audit's rows, whose spec has `suppress_below`.
        subjects: The number of subjects in all rows, and then in each group of each grouping.
        corrected: Whether the rates are corrected for missing labels.
    """

    def __init__(
        self, inputs: AuditInputs, subjects: Sequence[Sequence[int]], *, corrected: bool
    ) -> None:
        self._inputs, self._subjects, self._corrected = inputs, subjects, corrected
        self._least, self._people = inputs.spec.suppress_below or 1, _People.of(inputs)
        columns = len(inputs.spec.sensitive)
        self._known = [Disclosure(self._people.count(each)) for each in range(columns + 1)]
        if inputs.spec.top is not None:  # The spec itself says how many rows are selected.
            self._try(0, 0, self._revealed_by("selection_rate"))
        for grouping, group, sets in self._candidates():
            self._try(grouping, group, sets)
        self._published = [each.published for each in self._known]
        if len(inputs.groupings) > columns:
            self._published.append(self._choose_combinations())

    def of(self, grouping: int) -> list[Published]:
        """Return what each group shows, and last what the rows of unknown group do."""
        return [Published(blocks, self._corrected) for blocks in self._published[grouping]]

    def _revealed_by(self, rate: RateName) -> Sets:
        return revealed_by(rate, corrected=self._corrected)

    def _candidates(self) -> Iterator[tuple[int, int, Sets]]:
        """Yield the counts by their use: deciding rates before sizes, and groups before totals."""
        spec = self._inputs.spec
        deciding = [rate for name in spec.criteria for rate in CRITERIA[name].rates_in(spec.task)]
        unknown = [(place, len(each.people) - 1) for place, each in enumerate(self._known) if place]
        for sets in dict.fromkeys(
            [
                *map(self._revealed_by, deciding),
                ROWS,
                *map(self._revealed_by, RATES),
                UNLABELED_ROWS,
            ]
        ):
            yield from ((*each, sets) for each in self._largest_first)
            yield 0, 0, sets
        yield from ((*each, ROWS) for each in unknown)

    @cached_property
    def _largest_first(self) -> list[tuple[int, int]]:
        """List the groups, with each reference first, since no comparison is shown without it."""
        ranked = [
            (group != self._inputs.groupings[place - 1].reference, -subjects, place, group)
            for place in range(1, len(self._known))
            for group, subjects in enumerate(self._subjects[place])
        ]
        return [(place, group) for *_, place, group in sorted(ranked)]

    def _try(self, grouping: int, group: int, sets: Sets) -> None:
        """Publish some counts of a group, unless a small count would follow."""
        known, before = self._known[grouping], self._known[grouping].published[group]
        # Even a count of 0 would say something of each person in a small group.
        if self._is_small(grouping, [group]) or (after := refine(before, sets)) == before:
            return
        known.publish(group, after)
        if not is_safe(self._known, self._least):
            known.publish(group, before)

    def _is_small(self, grouping: int, groups: Collection[int]) -> bool:
        subjects = np.array([*self._subjects[grouping], 0])
        return bool(is_small(subjects[list(groups)], self._least).any())

    def _choose_combinations(self) -> list[Blocks]:
        """Publish an intersection's cells, for one group at a time of its longest column.

        Each group's cells are published whole or not at all. What stays hidden is then a table of
        which only the margins are known, and those are checked once the cells are subtracted.
        """
        place, axes = len(self._known), self._inputs.groupings[:-1]
        people, rest = self._people.count(place), self._known
        published: list[Blocks] = [frozenset()] * len(people)
        for cells in sorted(_slices(axes), key=lambda cells: -people[cells, ALL_CELLS].sum()):
            if self._is_small(place, cells) or is_small(people[cells], self._least).any():
                continue
            inside = np.isin(self._people.groups[place], cells)
            left = [each.without(self._people.count(n, inside)) for n, each in enumerate(rest)]
            if is_safe(left, self._least):
                rest = left
                for cell in cells:
                    published[cell] = frozenset(SINGLE_CELLS)
        if all(each.published[-1] and not each.people[-1].any() for each in self._known[1:]):
            published[-1] = frozenset(ROWS)  # Each column shows that no row's group is unknown.
        return published


def _slices(axes: Sequence[Grouping]) -> list[list[int]]:
    """Return the combinations that each group of the column with most groups is in."""
    shape = [len(axis.groups.names) for axis in axes]
    cells = np.moveaxis(np.arange(np.prod(shape)).reshape(shape), int(np.argmax(shape)), 0)
    return [each.ravel().tolist() for each in cells]
