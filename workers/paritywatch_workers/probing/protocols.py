"""The request and reply formats of each inference protocol.

Errors here may name a reply's outputs and sizes, and never its values, which can echo the rows.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, ValidationError

from paritywatch.errors import InputError
from paritywatch.inputs.values import listing
from paritywatch.outbound.endpoint_spec import EndpointSpec, InferenceProtocol, InputType

Cells = NDArray[np.object_]
"""An output as it came, with rows along its first axis."""

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_DATATYPES: dict[InputType, str] = {
    "float64": "FP64",
    "float32": "FP32",
    "int64": "INT64",
    "int32": "INT32",
    "boolean": "BOOL",
    "text": "BYTES",
}


@dataclass(frozen=True)
class Codec:
    """The functions that encode a request and decode a reply in one protocol."""

    request: Callable[[EndpointSpec, pl.DataFrame], dict[str, Any]]
    output: Callable[[EndpointSpec, bytes], Cells]


class _Tensor(BaseModel):
    name: str
    shape: list[NonNegativeInt]
    data: list[Any]


class _Inference(BaseModel):
    outputs: list[_Tensor]


class _Invocation(BaseModel):
    predictions: list[Any] | dict[str, list[Any]]


def _inference_request(spec: EndpointSpec, batch: pl.DataFrame) -> dict[str, Any]:
    """Encode a batch. `content_type` has MLServer pass an array or DataFrame, with text as str."""
    if spec.input_name:
        tensors, content_type = [_tensor(spec, spec.input_name, batch)], "np"
    else:
        tensors = [_tensor(spec, column.name, column.to_frame()) for column in batch]
        content_type = "pd"
    request = {"inputs": tensors, "parameters": {"content_type": content_type}}
    return {**request, "outputs": [{"name": spec.output_name}]} if spec.output_name else request


def _tensor(spec: EndpointSpec, name: str, columns: pl.DataFrame) -> dict[str, Any]:
    kind = spec.type_of(columns.columns[0])
    tensor = {
        "name": name,
        "shape": columns.shape,
        "datatype": _DATATYPES[kind],
        "data": [cell for row in columns.iter_rows() for cell in row],
    }
    return {**tensor, "parameters": {"content_type": "str"}} if kind == "text" else tensor


def _inference_output(spec: EndpointSpec, body: bytes) -> Cells:
    """Decode the output tensor, whose data is either flat in row order or nested by its shape."""
    reply = _parse(_Inference, body, "`outputs`, each with a `name`, a `shape` and `data`")
    tensor = _named(spec, {tensor.name: tensor for tensor in reply.outputs})
    cells = _array(tensor.data)
    if len(tensor.shape) > 32 or cells.shape not in ((*tensor.shape,), (math.prod(tensor.shape),)):
        raise InputError("Its output's `data` does not have the `shape` that it declares.")
    return cells.reshape(tensor.shape) if cells.size else cells


def _invocation_request(_: EndpointSpec, batch: pl.DataFrame) -> dict[str, Any]:
    return {"dataframe_split": {"columns": batch.columns, "data": batch.rows()}}


def _invocation_output(spec: EndpointSpec, body: bytes) -> Cells:
    """Decode MLflow's reply: an array as lists, a DataFrame as records, or named arrays."""
    predictions = _parse(_Invocation, body, "a list of `predictions`").predictions
    if isinstance(predictions, dict):
        return _array(_named(spec, predictions))
    if predictions and all(isinstance(record, dict) for record in predictions):
        key = _named(spec, {key: key for key in predictions[0]})
        return _array([record.get(key) for record in predictions])
    if spec.output_name:
        raise InputError("Its predictions have no names. Register it without `output_name`.")
    return _array(predictions)


def _parse(model: type[M], body: bytes, expected: str) -> M:
    try:
        return model.model_validate_json(body)
    except ValidationError:
        raise InputError(
            f"Its reply is not JSON with {expected}. Check its `url` and `protocol`."
        ) from None


def _named(spec: EndpointSpec, outputs: Mapping[str, T]) -> T:
    if spec.output_name and spec.output_name in outputs:
        return outputs[spec.output_name]
    if spec.output_name is None and len(outputs) == 1:
        return next(iter(outputs.values()))
    raise InputError(
        f"Its outputs are: {listing(outputs) or 'none'}. Register it with the one that holds the "
        "scores as `output_name`."
    )


def _array(values: list[Any]) -> Cells:
    """Return an object array. Rows of uneven length stay lists, and are refused later."""
    return np.array(values, dtype=object)


CODECS: dict[InferenceProtocol, Codec] = {
    "open_inference": Codec(_inference_request, _inference_output),
    "mlflow": Codec(_invocation_request, _invocation_output),
}
