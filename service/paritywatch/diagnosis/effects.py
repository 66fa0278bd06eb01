"""This module defines the effects that a check estimates, before they are tested."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple, Self

from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.estimates import LevelEstimates
from paritywatch.diagnosis.report import UnlikePair
from paritywatch.stats.contrasts import contrast
from paritywatch.stats.partition import Partition
from paritywatch.stats.statistic import AtConfidence


class Bounds(NamedTuple):
    """A single value with its confidence interval. NaN means that it is undefined."""

    value: float
    low: float
    high: float


class Tolerance(NamedTuple):
    """The range of effects, from `low` to `high`, that are too small to matter."""

    low: float
    high: float
    null: float
    """This is the null value, which an interval must exclude for the effect to be significant."""
    is_ratio: bool = False

    @classmethod
    def ratio(cls, band: Sequence[float]) -> Self:
        """Tolerate the ratios within a band."""
        return cls(band[0], band[1], 1, is_ratio=True)

    @classmethod
    def gap(cls, most: float) -> Self:
        """Tolerate differences of up to `most` in either direction."""
        return cls(-most, most, 0)

    @classmethod
    def above(cls, most: float, null: float, *, is_ratio: bool = False) -> Self:
        """Tolerate everything up to `most`, for an effect that harms in one direction only."""
        return cls(-math.inf, most, null, is_ratio)

    @classmethod
    def up_to(cls, most: float) -> Self:
        """Require an effect to be significantly above `most`, as clean data seldom gives 0."""
        return cls.above(most, most)


class Side(NamedTuple):
    """One level's estimate, as one side of a comparison."""

    measured: LevelEstimates
    level: int

    def at(self, confidence: float) -> Bounds:
        """Return the estimate with its interval at this confidence."""
        return pick(self.measured.statistic.at, self.level, confidence)

    def transformed(self, function: Callable[[float], float]) -> Callable[[float], Bounds]:
        """Return an `at` for an increasing function of the estimate."""
        return lambda confidence: Bounds(*map(function, self.at(confidence)))


@dataclass(frozen=True)
class Effect:
    """One quantity that a check estimates, with its tolerance and its description."""

    measure: MeasureName
    words: str
    """This names the quantity, as the subject of a sentence."""
    at: Callable[[float], Bounds]
    """This returns the estimate with its interval at a given confidence."""
    tolerance: Tolerance | None
    """This is None if the effect is only context, and is not tested."""
    sides: Sequence[Side] = ()
    attribute: str | None = None
    group: str | None = None
    column: str | None = None
    remark: str = ""
    tests: float = 1
    """The effect counts as this many tests, if the data chose it from several."""
    summarizes: bool = False
    """An effect that summarizes others is listed after them."""

    def for_group(self, attribute: Partition, level: int) -> Self:
        """Return the effect, marked as concerning one group of a sensitive column."""
        return replace(self, attribute=attribute.column, group=attribute.names[level])


@dataclass(frozen=True)
class CheckResult:
    """Everything that one check estimated."""

    effects: Sequence[Effect]
    note: str = ""
    """This is added to the check's message, whatever the status."""
    inconclusive_reason: str = ""
    """This says why the check cannot be clear, even if its effects are."""
    sampled_rows: int | None = None
    pairs: Sequence[UnlikePair] = ()
    is_exact: bool = False
    """An exact result is a fact about these rows, so it can be clear with nothing compared."""

    @classmethod
    def inconclusive(cls, reason: str) -> Self:
        """Return the result of a check that can estimate nothing, for this reason."""
        return cls([], inconclusive_reason=reason)


def pick(at: AtConfidence, level: int, confidence: float) -> Bounds:
    """Return one level's interval from a statistic's intervals for all levels."""
    return Bounds(*(float(end[level]) for end in at(confidence)))


def exactly(value: float) -> Callable[[float], Bounds]:
    """Return an `at` for a fact about these rows, which has no sampling error."""
    return lambda _confidence: Bounds(value, value, value)


def each_level(
    measure: MeasureName, what: str, measured: LevelEstimates, tolerance: Tolerance | None
) -> Iterator[Effect]:
    """Yield each level's own estimate. A partition's column is taken to be a sensitive one."""
    partition = measured.partition
    for level in range(len(partition.names)):
        side = Side(measured, level)
        words = f"{what}, for {partition.describe(level)}" if partition.column else what
        effect = Effect(measure, words, side.at, tolerance, [side])
        yield effect.for_group(partition, level) if partition.column else effect


def compare(
    measure: MeasureName,
    what: str,
    measured: LevelEstimates,
    tolerance: Tolerance,
    *,
    column: str | None = None,
    by_group: bool = True,
) -> Iterator[Effect]:
    """Yield each level's contrast with the reference.

    Unless `by_group`, the levels are not sensitive groups, but periods or sources, for example.
    """
    partition = measured.partition
    against = contrast(measured.statistic, partition.reference)
    at = cache(against.ratio if tolerance.is_ratio else against.difference)
    sign, reference = "÷" if tolerance.is_ratio else "−", partition.names[partition.reference]
    column = column if by_group else partition.column
    for level in partition.others():
        words = f"{what}, {partition.names[level]!r} {sign} {reference!r} in {partition.column!r}"
        sides = [Side(measured, level), Side(measured, partition.reference)]
        effect = Effect(measure, words, partial(pick, at, level), tolerance, sides, column=column)
        yield effect.for_group(partition, level) if by_group else effect
