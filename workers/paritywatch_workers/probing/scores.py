"""The conversion of a model's output to one score for each row. Ambiguous output is refused."""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.inputs.values import match_key
from paritywatch.outbound.endpoint_spec import EndpointSpec
from paritywatch_workers.probing.protocols import Cells


def read_scores(
    spec: EndpointSpec, output: Cells, rows: int, locate: Callable[[int], str]
) -> NDArray[np.float64]:
    """Return one score for each row of a batch. `locate` names a row for error messages."""
    answered = len(output) if output.ndim else 1
    if answered != rows:
        raise InputError(
            f"It was sent {rows:,} rows and answered for {answered:,}. It must answer for each "
            "row, in order: if it takes fewer at a time, lower `batch_size`."
        )
    cells = _score_column(output.reshape(rows, -1), spec.output_column)
    if spec.output_classes:
        classes = {match_key(name): score for score, name in enumerate(spec.output_classes)}
        values = [classes.get(match_key(cell)) if cell is not None else None for cell in cells]
        problem = "is neither of its `output_classes`."
    else:
        values = [cell if _is_score(cell) else None for cell in cells]
        problem = "is not a finite number. If it answers with classes, give its `output_classes`."
    if None in values:
        raise InputError(f"Its answer for {locate(values.index(None))} {problem}")
    return np.array(values, dtype=np.float64)


def _score_column(matrix: Cells, column: int | None) -> Cells:
    """Return the scores. Several columns have no default: the first is often the negative class."""
    width = matrix.shape[1]
    if column and width == 1:
        raise InputError(
            "Its output has 1 value for each row, so none is at its `output_column`. If that value "
            "is a class, have the server give probabilities: ask MLServer for the `output_name` "
            "predict_proba, or run KServe's scikit-learn server with PREDICT_PROBA=true. If it is "
            "the score, register it without `output_column`."
        )
    if (column is None and width != 1) or (column or 0) >= width:
        raise InputError(
            f"Its output has {width:,} values for each row. "
            "Register it with the score's place among them, counting from 0, as `output_column`."
        )
    return matrix[:, column or 0]


def _is_score(cell: object) -> bool:
    """Return whether a cell is a finite number. NaN and huge integers fail the comparison."""
    return isinstance(cell, int | float) and abs(cell) <= sys.float_info.max
