"""These are the base classes of everything that crosses the API as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

_ERRORS_SHOWN = 5


class Input(BaseModel):
    """This is the base of requests. A misspelled field is refused, never ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def _require_every_field(schema: dict[str, Any], model: type[BaseModel]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)
    left_out = {name for name, field in model.model_fields.items() if field.exclude_if}
    schema["required"] = [name for name in schema["properties"] if name not in left_out]


class Output(BaseModel):
    """This is the base of responses. Fields have no defaults, so clients see them as required."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_extra=_require_every_field,
    )


def example(**fields: Any) -> ConfigDict:
    """Return the `model_config` that shows these fields as a request's example in OpenAPI."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


def field_path(location: Sequence[str | int]) -> str:
    """Write the location of an error as a user would, as in `records[3].score`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Write pydantic's validation errors as sentences that name each field."""
    sentences = []
    for error in errors:
        if error["type"] == "default_factory_not_called":  # only an echo of another error
            continue
        message = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "extra_forbidden":
            message = "There is no such field. Check its spelling, or leave it out"
        path = field_path(error["loc"])
        sentences.append(f"{path}: {message}." if path else f"{message[0].upper()}{message[1:]}.")
    return " ".join(sentences[:_ERRORS_SHOWN])
