"""The conditions that a subgroup can put on each searched column."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, code_type
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.cuts import choose_cuts
from paritywatch.fairness.subgroups.report import SubgroupCondition
from paritywatch.fairness.subgroups.scope import (
    FEWEST_SUBJECTS,
    MOST_CONDITIONS,
    column_sets,
    searched_rates,
)
from paritywatch.inputs.features import Categories, Numbers, read_feature
from paritywatch.inputs.numbers import read_against
from paritywatch.inputs.strata import NOT_RECORDED
from paritywatch.limits import Limits
from paritywatch.table import Table

_MOST_VALUES_TO_COMBINE = 10
_SIMPLE, _UNKNOWN, _COMPOUND = 8, 2, 1
"""How a column's share of the error rate is divided among its kinds of condition."""
_FEWER = "Name fewer columns in `search`, or fewer `criteria`, or give numbers a few `bins`."


class Condition(NamedTuple):
    """The levels of a column that a subgroup's rows are in."""

    levels: Sequence[int]
    words: str
    """This completes 'The column is ...'."""
    values: Sequence[str] = ()
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class SearchColumn:
    """A column's rows in levels, such as categories or narrow ranges, and its conditions."""

    name: str
    codes: Codes
    """Each row's level, which is never -1."""
    size: int
    """The number of levels."""
    conditions: Sequence[Condition]
    shares: Floats
    """Each condition's share of the column's error rate. They sum to 1."""

    @cached_property
    def indicators(self) -> Floats:
        """A 1 where a condition holds, on the axes (condition, level)."""
        indicators = np.zeros((len(self.conditions), self.size))
        for row, condition in zip(indicators, self.conditions, strict=True):
            row[list(condition.levels)] = 1
        return indicators

    def meets(self, condition: int) -> Mask:
        """Mark the rows that meet the condition at this position."""
        return np.asarray((self.indicators[condition] > 0)[self.codes])

    def describe(self, condition: int) -> tuple[SubgroupCondition, str]:
        """Give the condition at this position as a report has it, and in words."""
        _, words, values, low, high = self.conditions[condition]
        described = SubgroupCondition(column=self.name, values=list(values), low=low, high=high)
        return described, f"{self.name} is {words}"


def read_search_columns(
    table: Table, spec: AuditSpec, kept: slice | Mask, limits: Limits
) -> tuple[SearchColumn, ...]:
    """Read the `kept` rows of the columns in `search`, and refuse a search that is too large."""
    if not spec.search:
        return ()
    calibration = None not in (spec.label, spec.score_column)
    measures = len(searched_rates(spec.criteria)) * len(spec.classes or [True]) + calibration
    sets = column_sets(spec.search)
    rows = table.rows * len(sets) * measures
    limits.enforce("search_rows", rows, "This search would go through {} rows", _FEWER)
    columns = tuple(_read_column(table, name, spec, kept) for name in spec.search)
    count = measures * sum(math.prod(len(columns[at].conditions) for at in each) for each in sets)
    limits.enforce("search_comparisons", count, "This search would make {} comparisons", _FEWER)
    cells = math.prod(sorted(max(c.size, len(c.conditions)) for c in columns)[-MOST_CONDITIONS:])
    merge = "Merge the rare values of the columns that have most, or search them one at a time."
    limits.enforce("search_cells", cells, "Columns in `search` would cross to {} cells", merge)
    return columns


def _read_column(table: Table, name: str, spec: AuditSpec, kept: slice | Mask) -> SearchColumn:
    missing, bins = [*spec.missing_values, NOT_RECORDED], spec.bins_for(name)
    if bins:
        return _ranges(Numbers(name, read_against(table, name, bins, missing)[kept]), bins, bins)
    codes = f'say so with {{"{name}": []}} in `bins`'
    feature = read_feature(table, name, missing, categorical=bins is not None, for_codes=codes)
    if isinstance(feature, Categories):
        return _categories(name, feature.names, feature.codes[kept])
    numbers = Numbers(name, feature.values[kept])
    known = numbers.values[~numbers.missing]
    return _ranges(numbers, *(choose_cuts(known) if len(known) else ([], [])))


def _categories(name: str, names: Sequence[str], codes: Codes) -> SearchColumn:
    """Make a condition of each value and, among few values, of each two and of all but one."""
    names, codes = [*names, NOT_RECORDED], codes.astype(np.intp) % (len(names) + 1)
    rows = np.bincount(codes, minlength=len(names))
    common, present = (np.flatnonzero(rows >= least).tolist() for least in (FEWEST_SUBJECTS, 1))
    few = len(present) <= _MOST_VALUES_TO_COMBINE
    # Among many values, those that are too rare for a subgroup share a last level.
    own = present if few else common
    level = np.full(len(names), len(own), code_type(len(own)))
    level[own] = np.arange(len(own))

    def spelled(value: int) -> str:
        return NOT_RECORDED if value == len(names) - 1 else repr(names[value])

    def among(values: Sequence[int], words: str | None = None) -> Condition:
        words = words or " or ".join(map(spelled, values))
        return Condition(level[list(values)].tolist(), words, [names[each] for each in values])

    def all_but(value: int) -> Condition:
        words = "recorded" if value == len(names) - 1 else f"not {spelled(value)}"
        return among([each for each in present if each != value], words)

    single = [among([value]) for value in common if len(present) > 1]
    several = [among(pair) for pair in combinations(common, 2) if few and len(present) > 2]
    several += [all_but(value) for value in common if few and len(present) > 3]
    return _column(name, level[codes], len(own) + 1, [(_SIMPLE, single), (_COMPOUND, several)])


def _ranges(numbers: Numbers, cuts: Sequence[float], coarse: Sequence[float]) -> SearchColumn:
    """Make a condition of each side of every cut, and of what lies between two `coarse` ones."""
    unknown = len(cuts) + 1
    codes = np.searchsorted(cuts, numbers.values, side="right").astype(code_type(unknown))
    codes[numbers.missing] = unknown
    distinct = np.unique(numbers.values[~numbers.missing])

    def between(low: float | None, high: float | None) -> Iterable[Condition]:
        first = 0 if low is None else cuts.index(low) + 1
        last = len(cuts) if high is None else cuts.index(high)
        start = 0 if low is None else distinct.searchsorted(low)
        held = distinct[start : None if high is None else distinct.searchsorted(high)]
        if len(held):
            words = _text(held[0]) if len(held) == 1 else _range_words(low, high)
            yield Condition(
                range(first, last + 1), words, (), low, None if high is None else held[-1]
            )

    ends = [pair for cut in cuts for pair in ((None, cut), (cut, None))]
    one_end, two_ends = (
        [each for pair in pairs for each in between(*pair)]
        for pairs in (ends, combinations(coarse, 2))
    )
    missing = []
    if len(distinct) and numbers.missing.any():
        missing = [Condition([unknown], NOT_RECORDED, [NOT_RECORDED])]
        two_ends.append(Condition(range(unknown), "recorded", (), distinct[0], distinct[-1]))
    kinds = [(_SIMPLE, one_end), (_UNKNOWN, missing), (_COMPOUND, two_ends)]
    return _column(numbers.column, codes, unknown + 1, kinds)


def _column(
    name: str, codes: Codes, size: int, kinds: Sequence[tuple[int, Sequence[Condition]]]
) -> SearchColumn:
    shares = np.array([share / len(kind) for share, kind in kinds for _ in kind])
    conditions = [condition for _, kind in kinds for condition in kind]
    return SearchColumn(name, codes, size, conditions, shares / (shares.sum() or 1))


def _range_words(low: float | None, high: float | None) -> str:
    if high is None:
        return "recorded" if low is None else f"{_text(low)} or more"
    return f"under {_text(high)}" if low is None else f"{_text(low)} to under {_text(high)}"


def _text(number: float) -> str:
    return f"{number + 0.0:.15g}"
