"""A table's columns in the types that a model takes."""

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.values import Distinct
from paritywatch.outbound.endpoint_spec import EndpointSpec, InputType
from paritywatch.table import Table

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Numbers are read as doubles, which hold whole numbers exactly only below 2**53.
_LARGEST = {"int32": 2**31 - 1, "int64": 2**53 - 1, "float32": float(np.finfo(np.float32).max)}


def typed_columns(table: Table, spec: EndpointSpec) -> pl.DataFrame:
    """Convert all rows at once, so that a bad cell is refused before anything is sent."""
    return pl.DataFrame({name: _typed(table, name, spec.type_of(name)) for name in spec.columns})


def _typed(table: Table, name: str, kind: InputType) -> pl.Series:
    column = table.column(name)
    if kind == "text":
        return _text(column)
    if kind == "boolean":
        text = _text(column).str.to_lowercase()
        cells = text.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        problem = "which is neither true nor false. Correct it, or change the endpoint's `types`."
        table.refuse_cells(name, cells.is_null() & text.is_not_null(), problem)
    else:
        cells = _numbers(table, name, kind)
    # A server would turn null into false, or fail without saying where.
    if cells.has_nulls() and not cells.dtype.is_float():
        raise InputError(
            f"Column {name!r} has no value at {table.locate(cells.is_null().arg_true()[0])}, and "
            f"the type {kind} cannot say so. Fill the cell, or send the column as float64."
        )
    return cells


def _text(column: pl.Series) -> pl.Series:
    distinct = Distinct.of(column)
    return distinct.values.replace("", None).gather(distinct.positions)


def _numbers(table: Table, name: str, kind: InputType) -> pl.Series:
    try:
        numbers = pl.Series(read_numbers(table, name), nan_to_null=True)
    except InputError as error:
        raise InputError(
            f"{error} If the model takes words, make the column `text` in the endpoint's `types`."
        ) from None
    if kind in _LARGEST:
        problem = f"which is too large to send as {kind}. Change the endpoint's `types`."
        table.refuse_cells(name, numbers.abs() > _LARGEST[kind], problem)
    if kind in ("float64", "float32"):
        return numbers
    problem = f"which is not whole, as {kind} needs. Correct it, or change the endpoint's `types`."
    table.refuse_cells(name, numbers != numbers.floor(), problem)
    return numbers.cast(pl.Int64)
