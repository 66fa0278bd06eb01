"""What a reader can work out from published counts, and whether any of it is a small count.

A group's rows lie in the six cells of `Counts`. A set of cells is a bit mask, so an array with 64
entries has a value for every set. The reader is assumed to know each published count, every cell
that is empty, and all that follows by adding and subtracting.
"""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Codes, Mask
from paritywatch.fairness.metrics.counts import CELLS

Integers = NDArray[np.int64]
Blocks = frozenset[int]
"""These disjoint sets of cells each have a known count, and so has any union of them."""

SETS = np.arange(2**CELLS)
ALL_CELLS = 2**CELLS - 1
SINGLE_CELLS = tuple(1 << cell for cell in range(CELLS))
_OVERLAPS = ((SETS[:, None] & SETS) > 0).astype(np.int64)


def is_small(counts: Integers | int, least: int) -> Mask:
    """Tell which counts are from 1 to `least` − 1."""
    return np.asarray((np.asarray(counts) > 0) & (counts < least))


def count_people(groups: Codes, cells: Codes, size: int) -> Integers:
    """Count each group's people in each set of cells, given the set that each person is in."""
    by_set = np.bincount(groups.astype(np.int64) * len(SETS) + cells, minlength=size * len(SETS))
    return by_set.reshape(size, len(SETS)) @ _OVERLAPS


def refine(blocks: Blocks, sets: Iterable[int]) -> Blocks:
    """Divide the blocks, and add to them, until each of the `sets` is a union of blocks."""
    for cells in sets:
        new = cells & ~sum(blocks)
        blocks = frozenset({new, *(b & cells for b in blocks), *(b & ~cells for b in blocks)} - {0})
    return blocks


@cache
def _nearest_unions(blocks: Blocks) -> Integers:
    """For each set, return the union of the blocks within it, and of those that overlap it."""
    each = np.array([0, *blocks])[:, None]
    return np.stack([(each * (each & SETS == each)).sum(0), (each * (each & SETS > 0)).sum(0)])


class Disclosure:
    """What is known of groups that together hold all rows.

    Args:
        people: The number of people on the axes (group, set of cells).
        published: The blocks that are published for each group. By default there are none.
    """

    def __init__(self, people: Integers, published: Sequence[Blocks] = ()) -> None:
        self.people = people
        self.published = list(published) or [frozenset()] * len(people)
        self._within, self._around = np.zeros((2, *people.shape), np.int64)
        for group, blocks in enumerate(self.published):
            self.publish(group, blocks)

    def publish(self, group: int, blocks: Blocks) -> None:
        """Replace what is published for a group."""
        self.published[group] = blocks
        empty = (cell for cell in SINGLE_CELLS if not self.people[group, cell])
        self._within[group], self._around[group] = _nearest_unions(refine(blocks, empty))

    def without(self, people: Integers) -> Self:
        """Return what is known of the rest, once these people's counts are subtracted."""
        return type(self)(self.people - people, self.published)

    def known_totals(self) -> list[int]:
        """Return the sets whose count is known in every group, and therefore in all rows."""
        return list(map(int, SETS[(self._within == SETS).all(axis=0)]))

    def derivable(self, totals: Blocks) -> Integers:
        """Return the smallest counts that follow, if these are known for all rows together.

        Those are each group's own, and what is left of a total when the groups' are subtracted from
        it, or it from them. Every other count that follows is a sum of these.
        """
        known = SETS[_nearest_unions(totals)[0] == SETS]
        covered = known[(self._around[:, known] & known == known).all(axis=0)]

        def people_in(sets: Integers) -> Integers:
            return np.take_along_axis(self.people, sets, axis=1)

        return np.concatenate(
            [
                people_in(self._within).ravel(),
                self.people[:, known].sum(axis=0),
                people_in(known & ~self._within[:, known]).sum(axis=0),
                people_in(self._around[:, covered] & ~covered).sum(axis=0),
            ]
        )


def is_safe(disclosures: Sequence[Disclosure], least: int) -> bool:
    """Tell whether no count under `least` follows from several groupings of the same rows."""
    totals: Blocks = reduce(refine, (each.known_totals() for each in disclosures), frozenset())
    return not any(is_small(each.derivable(totals), least).any() for each in disclosures)
