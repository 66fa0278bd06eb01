"""The conversion of a table of predictions or outcomes to records, refusing what is invalid."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from paritywatch.errors import InputError
from paritywatch.fairness.quantities import read_quantity
from paritywatch.frames import column_key
from paritywatch.inputs.ids import IF_ROUNDED, ROUNDED, read_ids, without_decimals
from paritywatch.inputs.numbers import filled_text, read_against
from paritywatch.inputs.recoding import recode
from paritywatch.inputs.times import read_times
from paritywatch.inputs.values import Distinct, Value
from paritywatch.limits import Limits
from paritywatch.monitoring import record_codec
from paritywatch.monitoring.category_codes import (
    TOO_LONG,
    CategoryCodes,
    code_classes,
    code_groups,
    nulls,
)
from paritywatch.monitoring.periods import FIRST_YEAR, LAST_YEAR
from paritywatch.monitoring.spec import NAME_LENGTH, DeploymentSpec
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted
from paritywatch.reporting.selection_findings import on_missing_values
from paritywatch.table import Table


@dataclass(frozen=True)
class Batch:
    """The records that were read from one table."""

    records: pl.DataFrame
    """One record for each id and version, with the `row` of the table in which it first appears."""
    codes: CategoryCodes
    """The category codes, including those that this batch adds."""
    unlabeled: int = 0
    """Outcomes that were left out for having no label."""
    groups_used: Mapping[str, list[int]] = field(default_factory=dict)
    """For each grouped column, the codes that occur in it."""
    uses_negative: bool = False
    """Whether a label or a decision in it has the negative value."""


def prediction_columns(spec: DeploymentSpec, available: list[str]) -> list[str]:
    """Return the columns to read from a batch of predictions."""
    optional = [spec.label, spec.model_version]
    label = column_key(spec.label or "")
    required = [name for name in spec.columns(available) if column_key(name) != label]
    return [spec.id, spec.timestamp, *required, *_present(optional, available)]


def outcome_columns(spec: DeploymentSpec, available: list[str]) -> list[str]:
    """Return the columns to read from a batch of outcomes."""
    return [spec.id, _label(spec), *_present([spec.subject], available)]


def read_predictions(
    table: Table,
    spec: DeploymentSpec,
    known: CategoryCodes,
    *,
    zone: str,
    model_version: str | None,
    limits: Limits,
) -> Batch:
    """Validate a table of predictions, and encode it as records."""
    table = recode(_in_double_precision(table), spec.values_for(table.columns))
    times = read_times(table, spec.timestamp, zone)
    _refuse_empty(table, spec.timestamp, times, "Say when the prediction was made.")
    implausible = ~times.dt.year().is_between(FIRST_YEAR, LAST_YEAR)
    table.refuse_cells(spec.timestamp, implausible, "which cannot be when it was predicted.")
    label = next(iter(_present([spec.label], table.columns)), None)
    (labels, decisions), negative = _outcomes(table, spec, known, [label, spec.prediction])
    groups, known_groups = code_groups(table, spec, known.groups, limits)
    scores, weights = _numbers(table, spec.score, spec.threshold), _read_weights(table, spec.weight)
    # A batch that gives its own version need not have the column.
    in_column = model_version is None or _present([spec.model_version], table.columns)
    versions = _text(table, spec.model_version if in_column else None)
    records = {
        "predicted_us": times.dt.epoch("us"),
        record_codec.outcome_field(spec.task)[0]: labels,
        "subject": _subjects(table, spec.subject),
        "model_version": versions.fill_null(model_version) if model_version else versions,
        "cells": record_codec.pack(decisions, scores, weights, groups),
    }
    codes = CategoryCodes(negative, known_groups)
    used = {
        name: c.drop_nulls().unique().to_list()
        for name, c in zip(known_groups, groups, strict=True)
    }
    return Batch(
        _deduplicate(table, spec, records, versioned=True),
        codes,
        groups_used=used,
        uses_negative=(labels == 0).any() or (decisions == 0).any(),
    )


def read_outcomes(table: Table, spec: DeploymentSpec, known: CategoryCodes) -> Batch:
    """Encode a table of outcomes as records. An empty label is unknown, and changes nothing."""
    table = recode(_in_double_precision(table), spec.values_for([spec.label]))
    (labels,), negative = _outcomes(table, spec, known, [_label(spec)])
    subjects = _subjects_if_known(table, next(iter(_present([spec.subject], table.columns)), None))
    fields = {record_codec.outcome_field(spec.task)[0]: labels, "subject": subjects}
    records = _deduplicate(table, spec, fields, labels.is_not_null())
    codes = replace(known, negative=negative)
    return Batch(records, codes, labels.null_count(), uses_negative=(labels == 0).any())


def batch_findings(table: Table, spec: DeploymentSpec) -> Iterator[Finding]:
    """Yield findings about ids with decimals, `missing_values`, and a subject that is not named."""
    ids = _text(table, spec.id)
    yield from on_decimals(spec, int((without_decimals(ids) != ids).sum()), minor=True)
    yield from on_unapplied_missing(table, spec, [spec.label, *spec.output_columns(), spec.weight])
    for name in spec.possible_subjects(table.columns):
        if column_key(name) != column_key(spec.id):
            yield finding(
                "subject_not_named",
                f"Column {name!r} seems to say whose row it is, but the deployment names "
                "no `subject`. If a person can have several rows, its intervals are too narrow and "
                "it can raise false alerts: register it again, with that column as `subject`.",
            )


def on_unapplied_missing(
    table: Table, spec: DeploymentSpec, names: list[str | None]
) -> Iterator[Finding]:
    """Warn where one of `missing_values` is stored as a real value in one of these columns."""
    if spec.missing_values:
        present = _present(names, table.columns)
        yield from on_missing_values(recode(table, spec.values_for(present)), spec, present)


def on_decimals(spec: DeploymentSpec, ids: int, *, minor: bool = False) -> Iterator[Finding]:
    """Say that this many ids may fail to join, since one side writes them with decimals."""
    if ids:
        yield finding(
            "ids_with_decimals",
            f"In column {spec.id!r}, {counted(ids, 'id')} may not join predictions to outcomes. "
            "Ids are compared as text, so an outcome for 7.0 never joins the prediction 7, nor the "
            "other way round. Write ids without decimals in both.",
            minor=minor,
        )


def on_shadows(count: int) -> Iterator[Finding]:
    """Yield a finding if predictions became shadows only because they came second."""
    if count:
        yield finding(
            "stored_as_shadow",
            f"Another version has the id of {counted(count, 'prediction')} already. These are "
            "stored as its shadows, which only an audit of their `model_version` includes. Send a "
            "challenger's batches with `shadow`, so that it never passes for the live version.",
        )


def on_future_times(table: Table, future: pl.DataFrame) -> Iterator[Finding]:
    """Yield a finding if there are records whose times lie far ahead."""
    if not future.is_empty():
        time = future["predicted_us"].cast(pl.Datetime("us"))[0]
        yield finding(
            "future_timestamps",
            f"The time of {counted(len(future), 'prediction')} lies more than a day ahead, as at "
            f"{table.locate(future['row'][0])} ({time:%Y-%m-%d}). No scheduled audit includes a "
            "prediction before its time has come. If the times are wrong, undo this batch.",
        )


def stored_subject(subject: str | int) -> str:
    """Return a subject's id in the form in which a batch stores it."""
    return str(_subjects(Table.of({"subject": [subject]}), "subject")[0])


def _in_double_precision(table: Table) -> Table:
    """Widen floats by way of text, so that a single-precision 0.7 is stored as JSON's 0.7 is."""
    narrow = pl.col(pl.Float32)
    return replace(table, frame=table.frame.with_columns(narrow.cast(pl.String).cast(pl.Float64)))


def _outcomes(
    table: Table, spec: DeploymentSpec, known: CategoryCodes, names: list[str | None]
) -> tuple[list[pl.Series], Value | None]:
    """Read labels or predictions as `code_classes` does or, in a regression, as numbers."""
    if spec.task != "regression":
        return code_classes(table, spec, known, names)
    columns = [
        nulls(table, pl.Float64)
        if name is None
        else pl.Series(read_quantity(table, name, spec), nan_to_null=True)
        for name in names
    ]
    return columns, None


def _label(spec: DeploymentSpec) -> str:
    if spec.label is None:
        raise InputError(
            "This deployment names no `label`, so it takes no outcomes. Create one with it."
        )
    return spec.label


def _present(names: list[str | None], available: list[str]) -> list[str]:
    keys = set(map(column_key, available))
    return [name for name in names if name is not None and column_key(name) in keys]


def _deduplicate(
    table: Table,
    spec: DeploymentSpec,
    fields: dict[str, pl.Series],
    kept: pl.Series | bool = True,
    *,
    versioned: bool = False,
) -> pl.DataFrame:
    ids = _text(table, spec.id)
    _refuse_empty(table, spec.id, ids, "Give every record an id.")
    table.refuse_cells(spec.id, ids.str.contains(ROUNDED), IF_ROUNDED)
    records = pl.DataFrame({"id": ids, **fields}).with_row_index("row").filter(kept)
    if records["id"].is_unique().all():
        return records
    records = records.unique(["id", *fields], keep="first", maintain_order=True)
    identity = pl.struct("id", *["model_version"] * versioned)
    if not (clashes := records.filter(~identity.is_first_distinct())).is_empty():
        clash = clashes.row(0, named=True)
        first = records.filter(identity.is_duplicated(), id=clash["id"])["row"][0]
        raise InputError(
            f"The id {clash['id']!r} stands at {table.locate(first)} and, with other values, at "
            f"{table.locate(clash['row'])}. Give each record an id of its own, or leave one out."
        )
    return records


def _refuse_empty(table: Table, name: str, values: pl.Series, hint: str) -> None:
    if values.has_nulls():
        place = table.locate(values.is_null().arg_true()[0])
        raise InputError(f"Column {name!r} is empty at {place}. {hint}")


def _text(table: Table, name: str | None) -> pl.Series:
    if name is None:
        return nulls(table, pl.String)
    text = table.column(name)
    if text.dtype != pl.String:
        distinct = Distinct.of(text)
        text = distinct.values.gather(distinct.positions)
    text = text.str.strip_chars().replace("", None)
    table.refuse_cells(name, text.str.len_chars() > NAME_LENGTH, TOO_LONG)
    return text


def _subjects(table: Table, name: str | None) -> pl.Series:
    if name is None:
        return nulls(table, pl.String)
    ids = read_ids(table, name)
    subjects = ids.names.gather(ids.codes)
    table.refuse_cells(name, subjects.str.len_chars() > NAME_LENGTH, TOO_LONG)
    return subjects


def _subjects_if_known(table: Table, name: str | None) -> pl.Series:
    """Read subjects from a column that may have empty cells, as that of outcomes may."""
    if name is None:
        return nulls(table, pl.String)
    text = filled_text(_text(table, name))
    filled = replace(table, frame=text.fill_null("unknown").to_frame(name))
    return _subjects(filled, name).set(text.is_null(), None)


def _numbers(table: Table, name: str | None, *edges: float) -> pl.Series:
    if name is None:
        return nulls(table, pl.Float64)
    return pl.Series(read_against(table, name, edges), nan_to_null=True)


def _read_weights(table: Table, name: str | None) -> pl.Series:
    weights = _numbers(table, name)
    if name is not None:
        hint = "Give every record a weight of 0 or more."
        _refuse_empty(table, name, weights, hint)
        table.refuse_cells(name, weights < 0, f"which is negative. {hint}")
    return weights
