"""From a table of predictions or outcomes to records. Whatever would spoil an audit is refused now.

A batch can be a single row, so it is checked against what earlier batches have shown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from paritywatch.columns.groups import read_groups
from paritywatch.columns.ids import read_ids
from paritywatch.columns.numbers import read_numbers
from paritywatch.columns.outcomes import read_binary, read_classes
from paritywatch.columns.times import read_times
from paritywatch.columns.values import Codes, Distinct, Value, match_key
from paritywatch.errors import InputError
from paritywatch.fairness.grouping import read_groupings
from paritywatch.fairness.report import Finding
from paritywatch.frames import column_key
from paritywatch.limits import Limits
from paritywatch.monitoring import cells
from paritywatch.monitoring.cells import KnownGroups
from paritywatch.monitoring.spec import NAME_LENGTH, DeploymentSpec
from paritywatch.table import Table

_TOO_LONG = f"which is longer than {NAME_LENGTH} characters. Shorten it."


@dataclass(frozen=True)
class Vocabulary:
    """What earlier batches have settled."""

    negative: Value | None
    groups: KnownGroups


@dataclass(frozen=True)
class Batch:
    records: pl.DataFrame
    """Each id once, with the `row` of the table at which it first stands."""
    vocabulary: Vocabulary
    """With what this batch adds."""
    unlabeled: int = 0
    """Outcomes that were left out for having no label."""


def prediction_columns(spec: DeploymentSpec, available: list[str]) -> list[str]:
    optional = [spec.label, spec.model_version]
    required = [name for name in spec.columns(available) if name != spec.label]
    return [spec.id, spec.timestamp, *required, *_present(optional, available)]


def outcome_columns(spec: DeploymentSpec, available: list[str]) -> list[str]:
    return [spec.id, _label(spec), *_present([spec.subject], available)]


def read_predictions(
    table: Table,
    spec: DeploymentSpec,
    known: Vocabulary,
    *,
    zone: str,
    model_version: str | None,
    limits: Limits,
) -> Batch:
    times = read_times(table, spec.timestamp, zone)
    _refuse_empty(table, spec.timestamp, times, "Say when the prediction was made.")
    label = next(iter(_present([spec.label], table.columns)), None)
    (labels, decisions), negative = _read_classes(table, spec, known, [label, spec.prediction])
    groups, known_groups = _read_groups(table, spec, known.groups, limits)
    scores, weights = _numbers(table, spec.score), _read_weights(table, spec.weight)
    # A batch that gives its own version need not have the column.
    in_column = model_version is None or _present([spec.model_version], table.columns)
    versions = _text(table, spec.model_version if in_column else None)
    records = {
        "predicted_us": times.dt.epoch("us"),
        "label": labels,
        "subject": _subjects(table, spec.subject),
        "model_version": versions.fill_null(model_version) if model_version else versions,
        "cells": cells.pack(decisions, scores, weights, groups),
    }
    return Batch(_once_each(table, spec, records), Vocabulary(negative, known_groups))


def read_outcomes(table: Table, spec: DeploymentSpec, known: Vocabulary) -> Batch:
    """An empty label means 'not known yet', and takes no earlier outcome back."""
    (labels,), negative = _read_classes(table, spec, known, [_label(spec)])
    subjects = _text(table, next(iter(_present([spec.subject], table.columns)), None))
    records = _once_each(table, spec, {"label": labels, "subject": subjects}, labels.is_not_null())
    return Batch(records, replace(known, negative=negative), labels.null_count())


def batch_findings(table: Table, spec: DeploymentSpec) -> Iterator[Finding]:
    for name in spec.possible_subjects(table.columns):
        if column_key(name) != column_key(spec.id):
            yield Finding(
                code="subject_not_named",
                severity="warning",
                message=f"Column {name!r} seems to say whose row it is, but the deployment names "
                "no `subject`. If a person can have several rows, its intervals are too narrow and "
                "its alerts too ready: register it again, with that column as `subject`.",
            )


def stored_subject(subject: str | int) -> str:
    """As a batch's would be stored."""
    return str(_subjects(Table.of({"subject": [subject]}), "subject")[0])


def _label(spec: DeploymentSpec) -> str:
    if spec.label is None:
        raise InputError(
            "This deployment names no `label`, so it takes no outcomes. Create one with it."
        )
    return spec.label


def _present(names: list[str | None], available: list[str]) -> list[str]:
    keys = set(map(column_key, available))
    return [name for name in names if name is not None and column_key(name) in keys]


def _once_each(
    table: Table, spec: DeploymentSpec, fields: dict[str, pl.Series], kept: pl.Series | bool = True
) -> pl.DataFrame:
    ids = _text(table, spec.id)
    _refuse_empty(table, spec.id, ids, "Give every record an id.")
    records = pl.DataFrame({"id": ids, **fields}).with_row_index("row").filter(kept)
    if records["id"].is_unique().all():
        return records
    records = records.unique(["id", *fields], keep="first", maintain_order=True)
    if not (clashes := records.filter(~pl.col("id").is_first_distinct())).is_empty():
        clash = clashes.row(0, named=True)
        first = records.filter(id=clash["id"])["row"][0]
        raise InputError(
            f"The id {clash['id']!r} stands at {table.locate(first)} and, with other values, at "
            f"{table.locate(clash['row'])}. Give each record an id of its own, or leave one out."
        )
    return records


def _refuse_empty(table: Table, name: str, values: pl.Series, mend: str) -> None:
    if values.has_nulls():
        place = table.locate(values.is_null().arg_true()[0])
        raise InputError(f"Column {name!r} is empty at {place}. {mend}")


def _nulls(table: Table, dtype: type[pl.DataType]) -> pl.Series:
    return pl.repeat(None, table.rows, dtype=dtype, eager=True)


def _text(table: Table, name: str | None) -> pl.Series:
    if name is None:
        return _nulls(table, pl.String)
    distinct = Distinct.of(table.column(name))
    text = distinct.values.replace("", None).gather(distinct.positions)
    table.refuse_cells(name, text.str.len_chars() > NAME_LENGTH, _TOO_LONG)
    return text


def _subjects(table: Table, name: str | None) -> pl.Series:
    if name is None:
        return _nulls(table, pl.String)
    ids = read_ids(table, name)
    subjects = ids.names.gather(ids.codes)
    table.refuse_cells(name, subjects.str.len_chars() > NAME_LENGTH, _TOO_LONG)
    return subjects


def _numbers(table: Table, name: str | None) -> pl.Series:
    if name is None:
        return _nulls(table, pl.Float64)
    return pl.Series(read_numbers(table, name), nan_to_null=True)


def _read_weights(table: Table, name: str | None) -> pl.Series:
    weights = _numbers(table, name)
    if name is not None:
        mend = "Give every record a weight of 0 or more."
        _refuse_empty(table, name, weights, mend)
        table.refuse_cells(name, weights < 0, f"which is negative. {mend}")
    return weights


def _unless_missing(codes: Codes) -> pl.Series:
    return pl.Series(codes).replace(-1, None)


def _read_classes(
    table: Table, spec: DeploymentSpec, known: Vocabulary, names: list[str | None]
) -> tuple[list[pl.Series], Value | None]:
    """A column of codes for each name, and the negative value as it is known afterwards."""
    named, negative = [name for name in names if name is not None], known.negative
    if spec.classes:
        codes = {name: read_classes(table, name, spec.classes) for name in named}
    else:
        codes = dict(zip(named, read_binary(table, named, spec.positive).columns, strict=True))
    if spec.positive is not None:
        for name in named:
            negative = _check_negative(table, name, codes[name] == 0, spec.positive, negative)
    columns = [_nulls(table, pl.Int8) if n is None else _unless_missing(codes[n]) for n in names]
    return columns, negative


def _check_negative(
    table: Table, name: str, marked: Codes, positive: Value, negative: Value | None
) -> Value | None:
    """Alone in its batch, a misspelled positive would pass for a negative."""
    if not marked.any():
        return negative
    found: str = Distinct.of(table.column(name).slice(int(marked.argmax()), 1)).values[0]
    if negative is None:
        return found
    try:
        read_binary(Table.of({name: [positive, negative, found]}), [name], positive)
    except InputError:
        problem = f"but this deployment's values are {positive!r} and {negative!r}. Correct it."
        table.refuse_cells(name, pl.Series(marked), problem)
    return negative


def _read_groups(
    table: Table, spec: DeploymentSpec, known: KnownGroups, limits: Limits
) -> tuple[list[pl.Series], KnownGroups]:
    """For each sensitive column, each row's position in the groups as they are known afterwards."""
    columns, grown = [], {}
    for name in spec.sensitive:
        bins = spec.bins_for(name) or []
        groups = read_groups(
            table, name, missing_values=spec.missing_values, bins=bins, limits=limits
        )
        too_long = np.array([*(len(group) > NAME_LENGTH for group in groups.names), False])
        table.refuse_cells(name, pl.Series(too_long[groups.codes]), _TOO_LONG)
        spelled = {match_key(group): group for group in known.get(name, [])}
        spelled |= {match_key(g): g for g in groups.names if match_key(g) not in spelled}
        places = [list(spelled).index(match_key(group)) for group in groups.names]
        columns.append(_unless_missing(np.array([*places, -1])[groups.codes]))
        grown[name] = list(spelled.values())
    if grown != known:
        _check_auditable(spec, grown, limits)
    return columns, grown


def _check_auditable(spec: DeploymentSpec, groups: KnownGroups, limits: Limits) -> None:
    """As an audit would check a window with a few rows of every group."""
    rows = 2 * max(map(len, groups.values()))
    members = {
        name: cells.group_cells(spec, name, names).extend_constant(None, rows - len(names))
        for name, names in groups.items()
    }
    plain = spec.model_copy(update={"missing_values": []})
    try:
        read_groupings(Table.of(members), plain, slice(None), allow_absent=True, limits=limits)
    except InputError as error:
        raise InputError(f"{error} That counts this batch with all earlier ones.") from None
