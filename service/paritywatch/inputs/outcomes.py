"""This module reads which class each row's label and prediction are in."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.errors import InputError
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.values import MISSING_WORDS, Distinct, Value, listing, match_key, spelling
from paritywatch.table import Table

_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_PADDED_BIT = re.compile(r"[01][.,]0+(e[-+]?0+)?")
_WHOLE = re.compile(r"-?\d+")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?|\d+e-\d+")
_MAX_SPELLINGS = 1000
_MOST_GRADES = 10
SCORE_HINT = "If it holds a model's scores, name it as `score` instead."
CLASSES_HINT = (
    f"{SCORE_HINT} For an audit of more than two values, list them in `classes`. If the outcome is "
    "a quantity, such as a cost, set `task: regression`."
)


@dataclass(frozen=True)
class Outcomes:
    """These are binary columns that share one positive value."""

    columns: tuple[Codes, ...]
    """Each column has 1 where a row is positive, 0 where negative and -1 where it is missing."""
    positive: Value
    """The positive value is spelled as in the spec, or else as in the data."""
    positive_occurs: bool
    read_as_bits: str | None = None
    """This column holds 0 and 1 beside the other's words, and its 1 was read as positive."""


@dataclass(frozen=True)
class _Column:
    name: str
    distinct: Distinct
    values: list[str]
    keys: list[str | None]
    """Each value has its normalized key here, or None if it is missing."""


def read_binary(
    table: Table, names: Sequence[str], positive: Value | None = None, hint: str = CLASSES_HINT
) -> Outcomes:
    """Read columns that share one pair of values, such as a label and a prediction.

    `hint` ends the message about a column with more values, and says what the spec offers for that.
    """
    columns = [_read(table, name, hint) for name in names]
    spelled = {k: v for c in columns for v, k in sorted(_present(c), reverse=True)}
    wanted = "1" if positive is None else _key(positive)
    if positive is not None and (apart := _coded_apart(columns, wanted)):
        codes = [_codes(column, key) for column, key in zip(columns, apart, strict=True)]
        bits = [name for name, key in zip(names, apart, strict=True) if key != wanted]
        return Outcomes(tuple(codes), positive, True, next(iter(bits), None))
    others = set(spelled) - {wanted}
    if not others <= ({"0"} if positive is None else _complement(wanted)):
        _refuse_scores(table, columns, wanted, hint)
        if len(spelled) > 2:
            _refuse_third_value(table, columns, wanted, spelled, hint)
        # One value alone may be a sample in which nobody is positive, if it is of the same kind.
        lone = len(others) == 1 and len({bool(_WHOLE.fullmatch(k)) for k in (wanted, *others)}) == 1
        if positive is None or (wanted not in spelled and not lone):
            raise _positive_unknown(names, positive, list(spelled.values()))
    codes = [_codes(column, wanted) for column in columns]
    named = spelled.get("1", "1") if positive is None else positive
    return Outcomes(tuple(codes), named, wanted in spelled)


def read_listed_positives(table: Table, name: str, positive: Sequence[Value]) -> Codes:
    """Return 1 where a row holds one of the `positive` values, -1 where missing, and else 0."""
    column = _read(table, name, SCORE_HINT)
    listed = column.distinct.find(positive) >= 0
    wanted = set(map(_key, positive))
    if not any(_FRACTION.fullmatch(key) for key in wanted):
        _refuse_scores(table, [column], "1", SCORE_HINT)
    return column.distinct.recode(
        [
            1 if found or key in wanted else -1 if key is None else 0
            for key, found in zip(column.keys, listed, strict=True)
        ]
    )


def refuse_quantity(table: Table, name: str) -> None:
    """Refuse a label that holds measurements, such as costs, and name the task that takes them."""
    try:
        numbers = read_numbers(table, name)
    except InputError:
        return
    values = np.unique(numbers[~np.isnan(numbers)])
    if len(values) > _MOST_GRADES or np.count_nonzero(values % 1) > 1:
        raise InputError(
            f"The label {name!r} holds {len(values):,} different numbers, so it is a quantity and "
            "not a class. To audit a regression, set `task: regression`. If these are the model's "
            "scores, name the column as `score` and the true outcomes as `label`."
        ) from None


def means_one(positive: Value | None) -> bool:
    """Tell whether a positive value is the default: 1, true, yes or none at all."""
    return positive is None or _key(positive) == "1"


def read_classes(table: Table, name: str, classes: Sequence[Value]) -> Codes:
    """Return each row's position in `classes`, or -1 where it is missing."""
    order: dict[str | None, int] = {match_key(value): code for code, value in enumerate(classes)}
    if len(order) < len(classes):
        raise InputError("`classes` lists a value twice. Letter case does not tell values apart.")
    column = _read(table, name, SCORE_HINT)
    keys = [match_key(value) for value in column.values]
    unexpected = [key not in order and key not in MISSING_WORDS for key in keys]
    listed = listing(map(spelling, classes))
    problem = f"which is not among `classes` ({listed}). Add it there, or correct the cell."
    _refuse_values(table, column, unexpected, problem)
    return column.distinct.recode([order.get(key, -1) for key in keys])


def _codes(column: _Column, wanted: str) -> Codes:
    return column.distinct.recode([-1 if key is None else key == wanted for key in column.keys])


def _coded_apart(columns: list[_Column], wanted: str) -> list[str] | None:
    """Return each column's positive key, if one holds 0 and 1, and the other words or -1 and 1."""
    held = [{key for key in column.keys if key is not None} for column in columns]
    bits = [bool(keys) and keys <= {"0", "1"} for keys in held]
    if len(columns) != 2 or sum(bits) != 1:
        return None
    other = held[bits.index(False)]
    are_signs = wanted == "1" and other <= {"-1", "1"}
    are_words = wanted in other and len(other) <= 2 and not any(map(_WHOLE.fullmatch, other))
    if are_signs or (are_words and not any(map(_FRACTION.fullmatch, other))):
        return ["1" if is_bits else wanted for is_bits in bits]
    return None


def _key(value: Value) -> str:
    key = match_key(value)
    return key[0] if _PADDED_BIT.fullmatch(key) else _TRUTH.get(key, key)


def _complement(key: str) -> set[str]:
    return {"0", "1"} - {key} if key in ("0", "1") else set()


def _read(table: Table, name: str, hint: str) -> _Column:
    distinct = Distinct.of(table.coded(name))
    if len(distinct.values) > _MAX_SPELLINGS:
        raise InputError(
            f"Column {name!r} holds {len(distinct.values):,} different values, which is too many "
            f"for a label or a decision. {hint}"
        )
    values: list[str] = distinct.values.to_list()
    keys = [None if key in MISSING_WORDS else key for key in map(_key, values)]
    return _Column(name, distinct, values, keys)


def _present(column: _Column) -> list[tuple[str, str]]:
    return [(v, k) for v, k in zip(column.values, column.keys, strict=True) if k is not None]


def _refuse_values(table: Table, column: _Column, marked: list[bool], problem: str) -> None:
    """If any distinct value is marked, quote the first row that holds one, and state `problem`."""
    if any(marked):
        row = column.distinct.first_row(marked)
        value = listing([column.values[column.distinct.positions[row]]])
        raise table.cell_error(column.name, f"holds {value}", row, problem)


def _refuse_scores(table: Table, columns: list[_Column], wanted: str, hint: str) -> None:
    if _FRACTION.fullmatch(wanted):
        return
    for column in columns:
        fractions = [key is not None and bool(_FRACTION.fullmatch(key)) for key in column.keys]
        _refuse_values(table, column, fractions, f"which is not a class. {hint}")


def _refuse_third_value(
    table: Table, columns: list[_Column], wanted: str, spelled: dict[str, str], hint: str
) -> None:
    rows: Counter[str | None] = Counter()
    for column in columns:
        for key, count in zip(column.keys, column.distinct.rows().tolist(), strict=True):
            rows[key] += count
    expected = {wanted, *_complement(wanted)}
    pair = sorted(spelled, key=lambda key: (key not in expected, -rows[key], key))[:2]
    if all(len(set(column.keys) - {None}) == 2 for column in columns):
        held = (f"{c.name!r} holds {listing(v for v, _ in _present(c))}" for c in columns)
        raise InputError(
            f"The columns have different codes for the outcomes: {', and '.join(held)}. Name the "
            "label's positive value with `positive`, or each column's in `values`, as in "
            f'{{"{columns[0].name}": {{"positive": [...]}}}}. '
            "A code for 'unknown' goes there too, as `missing`."
        )
    problem = (
        f"a third value beside {listing(spelled[key] for key in pair)}. Labels and predictions "
        f"must share two values, so correct the cell, or list the value as `missing` or `positive` "
        f"in `values`. {hint}"
    )
    for column in columns:
        unexpected = [key is not None and key not in pair for key in column.keys]
        _refuse_values(table, column, unexpected, problem)


def _positive_unknown(names: Sequence[str], positive: Value | None, found: list[str]) -> InputError:
    where = " or ".join(map(repr, names))
    if positive is None:
        return InputError(
            f"It is not clear which value of {where} is the positive one. The values are "
            f"{listing(found)}: name it with `positive`."
        )
    return InputError(
        f"`positive` is {positive!r}, which does not occur in {where}. The values are "
        f"{listing(found)}: name one of them."
    )
