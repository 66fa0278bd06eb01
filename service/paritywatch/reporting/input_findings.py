"""Findings about how the columns were read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from paritywatch.inputs.features import Categories, Feature
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.ids import Ids, without_decimals
from paritywatch.inputs.missing_codes import codes_apart, is_code
from paritywatch.inputs.roles import ColumnRoles
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted, series
from paritywatch.table import Table

_PLACEHOLDERS = {
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "#null!", "\\n"),
    *("unknown", "missing", "(missing)", "(blank)", "undefined", "?", "-", "--", ".", ".."),
}
"""Among these, pandas writes <NA>, SAS and Stata a point, and MySQL and Postgres \\N."""
_GROUP_PLACEHOLDERS = _PLACEHOLDERS | {"none"}
"""In a feature, such as medication, 'none' is nearly always a real answer."""
_IGNORED = re.compile(r"[\u0300-\u036f]|[.,;]+$|(?<=[^\W\d])[ _-]+(?=[^\W\d])")
"""An accent, a closing stop, or what joins two words. Not a sign, as in the blood group A-."""
_BETWEEN_ANSWERS = re.compile(r"\s*[;,|/&+]\s*")
_PAIRS_LISTED = 5


def one_decision(which: str, threshold: float | None, field: str = "positive") -> tuple[str, str]:
    """Say that `which` row, such as 'every' or 'no', has a positive decision, and what to check.

    That is the `threshold` if the decisions come from one, and otherwise the `field`.
    """
    check = f"Check `{field}`."
    if threshold is not None:
        check = f"Check that the `threshold`, {threshold:g}, is on the scores' scale."
    alike = "which treats all groups alike and says nothing of the model"
    return f"{which} row has a positive decision, {alike}", check


def on_placeholders(features: Sequence[Feature]) -> Iterator[Finding]:
    """Warn of categories that may stand for a missing value."""
    doubtful = [
        f"{name!r} in {feature.column!r}"
        for feature in features
        if isinstance(feature, Categories)
        for name in feature.names
        if name.casefold() in _PLACEHOLDERS
    ]
    if doubtful:
        yield finding(
            "value_may_mean_unknown",
            f"These count as categories: {series(doubtful)}. If they mean 'unknown', list them in "
            "`missing_values`, or `measurement` will not see that they are missing.",
        )


def on_ids(table: Table, spec: ColumnRoles, ids: Ids | None) -> Iterator[Finding]:
    """Warn of a subject column that was not named, and of ids that may be the same person's."""
    for name in spec.possible_subjects(table.columns):
        # Not `table.column`, which would refuse a column that nobody asked for if it is unreadable.
        column = table.frame.get_column(name).drop_nulls()
        # One value throughout, as in a trial's STUDYID, names no person.
        if column.dtype != pl.Object and 1 < (people := column.n_unique()) < len(column):
            yield finding(
                "repeated_ids",
                f"Column {name!r} looks like an id, and its {len(column):,} rows hold only "
                f"{people:,} different values. The rows were treated as independent, so the "
                "intervals may be far too narrow. If it says whose row it is, name it as "
                "`subject`.",
            )
    if ids is not None and (twins := len(ids.names) - ids.names.str.to_lowercase().n_unique()):
        yield finding(
            "ids_differ_in_case",
            f"In column {spec.subject!r}, {twins:,} of the ids differ from another only in "
            "letter case. They were counted as different people. If they are not, spell them "
            "alike.",
        )
    if ids is not None and (twins := len(ids.names) - without_decimals(ids.names).n_unique()):
        yield finding(
            "ids_with_decimals",
            f"Column {spec.subject!r} has {counted(twins, 'id')} both with and without decimals, "
            "as in 7.0 and 7. They were counted as different people. If they are not, write all "
            "ids as whole numbers or as text.",
        )


def on_names(grouping: Grouping) -> Iterator[Finding]:
    """Report group names that were merged, that look alike, or that may mean 'unknown'."""
    if merged := grouping.groups.merged:
        listed = series([" = ".join(map(repr, spellings)) for spellings in merged])
        yield finding(
            "group_names_merged",
            f"In column {grouping.name!r}, these spellings count as one group: {listed}.",
        )
    if pairs := [f"{a!r} and {b!r}" for a, b in _lookalikes(grouping.groups.names)]:
        yield finding(
            "group_names_alike",
            f"In column {grouping.name!r}, these were kept as different groups: "
            f"{'; '.join(pairs[:_PAIRS_LISTED])}. If they mean the same, spell them alike, or "
            f"`merge` them in `values`, as in "
            f'{{"{grouping.name}": {{"merge": {{"name": [...]}}}}}}.',
        )
    if doubtful := list(map(repr, _may_mean_unknown(grouping.groups.names))):
        yield finding(
            "group_may_mean_unknown",
            f"In column {grouping.name!r}, {'each of ' * (len(doubtful) > 1)}{series(doubtful)} "
            "was kept as a group, since it may be a real one. If it means 'unknown', list it in "
            "`missing_values`.",
        )


def _may_mean_unknown(names: Sequence[str]) -> Iterator[str]:
    """Yield placeholders, and numbers such as -99 among words or apart from the other numbers."""
    numbers = pl.Series(names, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
    words = np.isnan(numbers)
    among_words = words.any() and all(map(is_code, numbers[~words]))
    apart = codes_apart(numbers)
    for name, number in zip(names, numbers, strict=True):
        stands_out = number in apart or (len(names) > 2 and (among_words or number < 0))
        if name.casefold() in _GROUP_PLACEHOLDERS or (is_code(number) and stands_out):
            yield name


def _lookalikes(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Names that differ only in accents, punctuation or the order of several answers.

    Initials count too, such as F beside female.
    """
    bare = [_bare(name) for name in names]
    initials = [key[:1] for key in bare if len(key) > 1 and key.isalpha()]
    # Among many letters, as of grades or wards, one that starts a word is chance.
    abbreviated = all(key in initials for key in bare if len(key) == 1)
    for (first, a), (second, b) in combinations(zip(names, bare, strict=True), 2):
        if a == b or (abbreviated and (a + b).isalpha() and (a == b[:1] or b == a[:1])):
            yield first, second


def _bare(name: str) -> str:
    text = unicodedata.normalize("NFD", name.casefold())
    answers = _BETWEEN_ANSWERS.split(text)
    return ";".join(
        sorted(_IGNORED.sub("", each) for each in (answers if all(answers) else [text]))
    )
