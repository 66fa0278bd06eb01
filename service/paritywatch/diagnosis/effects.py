"""What a check measures, before it is judged."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Self

from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.estimates import Measured
from paritywatch.diagnosis.report import UnlikePair
from paritywatch.stats.contrasts import contrast
from paritywatch.stats.statistic import AtConfidence


class Bounds(NamedTuple):
    """A value and its interval. NaN is undefined."""

    value: float
    low: float
    high: float

    def less(self, amount: float) -> Self:
        return type(self)(*(end - amount for end in self))


class Tolerance(NamedTuple):
    """Effects from `low` to `high` do not matter."""

    low: float
    high: float
    chance: float
    """What an interval must exclude for the effect to be more than chance."""
    is_ratio: bool = False

    @classmethod
    def ratio(cls, band: Sequence[float]) -> Self:
        return cls(band[0], band[1], 1, is_ratio=True)

    @classmethod
    def gap(cls, most: float) -> Self:
        return cls(-most, most, 0)

    @classmethod
    def above(cls, most: float, chance: float, *, is_ratio: bool = False) -> Self:
        """For what harms in one direction only."""
        return cls(-math.inf, most, chance, is_ratio)

    @classmethod
    def up_to(cls, most: float) -> Self:
        """For what is seldom exactly 0 in clean data, and so must be surely above `most`."""
        return cls.above(most, most)


class Side(NamedTuple):
    measured: Measured
    part: int

    def at(self, level: float) -> Bounds:
        return pick(self.measured.statistic.at, self.part, level)


@dataclass(frozen=True)
class Effect:
    measure: MeasureName
    words: str
    """What the number is, as the subject of a sentence."""
    at: Callable[[float], Bounds]
    """At a confidence level."""
    tolerance: Tolerance | None
    """None if the effect is only context."""
    sides: Sequence[Side] = ()
    attribute: str | None = None
    group: str | None = None
    column: str | None = None
    remark: str = ""
    tries: float = 1
    """How many comparisons it counts for, if the data chose it from several."""
    summarizes: bool = False
    """Whether it sums up other effects, and so is listed after them."""


@dataclass(frozen=True)
class Examination:
    """All that one check measured."""

    effects: Sequence[Effect]
    note: str = ""
    """What a reader should know, whatever the status."""
    doubt: str = ""
    """Why the check cannot be clear, even if its effects are."""
    sampled_rows: int | None = None
    pairs: Sequence[UnlikePair] = ()
    is_exact: bool = False
    """Whether it states a fact about these rows, and so can be clear with nothing compared."""


def pick(at: AtConfidence, part: int, level: float) -> Bounds:
    return Bounds(*(float(end[part]) for end in at(level)))


def exactly(value: float) -> Callable[[float], Bounds]:
    """For a fact about these rows, which no sampling blurs."""
    return lambda _level: Bounds(value, value, value)


def level_of(
    measure: MeasureName,
    words: str,
    side: Side,
    tolerance: Tolerance | None,
    *,
    column: str | None = None,
) -> Effect:
    """One part's own value. A partition by a column is taken to be by a sensitive one."""
    partition = side.measured.partition
    group = partition.names[side.part] if partition.column else None
    return Effect(
        measure, words, side.at, tolerance, [side], partition.column or None, group, column
    )


def compare(
    measure: MeasureName,
    what: str,
    measured: Measured,
    tolerance: Tolerance,
    *,
    column: str | None = None,
    by_group: bool = True,
) -> Iterator[Effect]:
    """Each part against the reference. Unless `by_group`, the parts are not sensitive groups."""
    partition = measured.partition
    against = contrast(measured.statistic, partition.reference)
    at = cache(against.ratio if tolerance.is_ratio else against.difference)
    reference = partition.names[partition.reference]
    for part in partition.others():
        name = partition.names[part]
        yield Effect(
            measure,
            f"{what}, {name!r} {'÷' if tolerance.is_ratio else '−'} {reference!r} "
            f"in {partition.column!r}",
            partial(pick, at, part),
            tolerance,
            [Side(measured, part), Side(measured, partition.reference)],
            attribute=partition.column if by_group else None,
            group=name if by_group else None,
            column=column if by_group else partition.column,
        )
