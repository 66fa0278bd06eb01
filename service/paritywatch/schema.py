"""Base classes of everything that crosses the API as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

_ERRORS_SHOWN = 5


class Input(BaseModel):
    """What a user sends. A misspelt field is refused, since ignoring it would change the answer."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def _require_every_field(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)
    schema["required"] = list(schema["properties"])


class Output(BaseModel):
    """The base of replies. Every field is always present, and generated clients are told so.

    A field has a default only if it was added after a release, whose stored reports lack it.
    """

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_extra=_require_every_field,
    )


def example(**fields: Any) -> ConfigDict:
    """The `model_config` of a request whose entry in the OpenAPI document shows these fields."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


def field_path(location: Sequence[str | int]) -> str:
    """As a user would write it: `records[3].score`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's validation errors, as sentences that name each field."""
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
