"""This module rewrites columns as a spec's `values` say, before any is read in its role."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from paritywatch.inputs.outcomes import read_listed_positives
from paritywatch.inputs.values import Distinct, Value, one_or_many, spelling, value_key
from paritywatch.schema import Input, Output
from paritywatch.table import Table

MAX_LISTED = 10_000
"""A spec may list this many values for one column."""


class ColumnValues(Input):
    """How the values of one column are read. Letter case does not matter, and 1.0 is 1."""

    missing: list[Value] = Field(default_factory=list, max_length=MAX_LISTED)
    """These values mean 'unknown', as an empty cell does."""
    positive: list[Value] = Field(default_factory=list, max_length=MAX_LISTED)
    """In a label or a prediction, these values are positive, and all others that are not missing
    are negative."""
    merge: dict[str, list[Value]] = Field(default_factory=dict, max_length=MAX_LISTED)
    """Each name replaces the values that it lists, as in {"female": ["F", "woman"]}."""

    @field_validator("missing", "positive", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, values: object) -> object:
        return one_or_many(values)

    @model_validator(mode="after")
    def _each_value_has_one_meaning(self) -> Self:
        if any(not name.strip() or "\0" in name for name in self.merge):
            raise ValueError("give each entry of `merge` a name")
        merged = [[name, *values] for name, values in self.merge.items()]
        for lists in ([self.missing, *merged], [self.missing, self.positive]):
            uses = Counter(key for values in lists for key in set(map(value_key, values)))
            if twice := [key for key, count in uses.items() if count > 1]:
                raise ValueError(f"{twice[0]!r} is listed with two meanings. Keep one")
        return self


class MergedValues(Output):
    """Values that are read under one name."""

    name: str
    """This name replaces the values."""
    values: list[str]
    """These values are replaced."""


class StoredValues(Output):
    """How one column was read when a policy or a model was fitted, and so is read again."""

    column: str
    """This is the column's header."""
    missing: list[str]
    """These values mean 'unknown', as an empty cell does."""
    merge: list[MergedValues]
    """These values are read under another name."""


def store_values(values: Mapping[str, ColumnValues]) -> list[StoredValues]:
    """Return entries of a spec's `values` in the form that is stored."""
    return [
        StoredValues(
            column=column,
            missing=list(map(spelling, rules.missing)),
            merge=[
                MergedValues(name=name, values=list(map(spelling, listed)))
                for name, listed in rules.merge.items()
            ],
        )
        for column, rules in values.items()
    ]


def recode_as_stored(table: Table, stored: Sequence[StoredValues]) -> Table:
    """Rewrite a table's columns as they were rewritten for fitting."""
    for each in stored:
        merge = {merged.name: merged.values for merged in each.merge}
        table = _merge(_blank(table, each.column, each.missing), each.column, merge)
    return table


def recode(table: Table, values: Mapping[str, ColumnValues]) -> Table:
    """Empty the missing cells, rename the merged ones, and write positives as 1 and others as 0."""
    for name, rules in values.items():
        table = _merge(_blank(table, name, rules.missing), name, rules.merge)
        if rules.positive:
            codes = pl.Series(read_listed_positives(table, name, rules.positive))
            table = table.replacing(name, codes.replace(-1, None))
    return table


def _blank(table: Table, name: str, missing: Sequence[Value]) -> Table:
    cells = table.coded(name)
    if not missing:
        return table
    distinct = Distinct.of(cells)
    known = pl.Series(distinct.find(missing)[distinct.positions] < 0)
    return table.replacing(name, pl.select(pl.when(known).then(cells)).to_series())


def _merge(table: Table, name: str, merge: Mapping[str, Sequence[Value]]) -> Table:
    if not merge:
        return table
    distinct = Distinct.of(table.coded(name))
    pairs = [(new.strip(), old) for new, listed in merge.items() for old in (new, *listed)]
    found = distinct.find([old for _, old in pairs])
    names = pl.Series([*(new for new, _ in pairs), None], dtype=pl.String).gather(found)
    renamed = names.fill_null(distinct.values).replace("", None)
    return table.replacing(name, renamed.gather(distinct.positions))
