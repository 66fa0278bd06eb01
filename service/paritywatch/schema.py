"""These are the base classes of everything that crosses the API as JSON."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from paritywatch.errors import InputError

M = TypeVar("M", bound=BaseModel)

_ERRORS_SHOWN = 5
_LONGEST_NAME = 100
CRITERION_ALIASES = {
    "demographic_parity": "statistical_parity",
    "disparate_impact": "statistical_parity",
}
"""A request may use these names too. A report always has the name that they stand for."""
_NAMES_ELSEWHERE = {
    "y_true": "label",
    "y_pred": "prediction",
    "y_score": "score",
    "pos_label": "positive",
    "sample_weight": "weight",
    "sensitive_features": "sensitive",
    "protected_attribute": "sensitive",
    "protected_attribute_names": "sensitive",
    "privileged_groups": "reference",
    "control_features": "strata",
}
"""scikit-learn, Fairlearn and AIF360 have these names for our fields."""


class Input(BaseModel):
    """This is the base of requests. A misspelled field is refused, never ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_fields(cls, fields: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Report unknown fields alone, since other errors often only follow from them."""
        try:
            return validate(fields)
        except ValidationError as error:
            refused = [each["loc"] for each in error.errors() if each["type"] == "extra_forbidden"]
            if unknown := [location[0] for location in refused if len(location) == 1]:
                raise _unknown_fields(map(str, unknown), cls.model_fields) from None
            raise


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


def checked(model: type[M], fields: Mapping[str, object]) -> M:
    """Validate a caller's fields, and raise `InputError` if they cannot be used."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None


def given_fields(spec: BaseModel) -> dict[str, Any]:
    """Return the fields that were set, as JSON values, so that a service fills in the others."""
    return spec.model_dump(mode="json", exclude_unset=True)


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    """Refuse keywords that are not `known`, in the words that a single model would use."""
    if unknown := [name for name in names if name not in known]:
        raise InputError(describe_errors(_unknown_fields(unknown, known).errors()))


def did_you_mean(name: object, known: Collection[str]) -> str:
    """Suggest the known name that is nearest to a misspelled one, or return '' if none is near."""
    word = str(name)[:_LONGEST_NAME].lower()
    known = [*known, *(alias for alias, meant in CRITERION_ALIASES.items() if meant in known)]
    nearest = get_close_matches(word, known, n=1, cutoff=0.65)
    if _NAMES_ELSEWHERE.get(word, "") in known:
        nearest = [_NAMES_ELSEWHERE[word]]
    return f"Did you mean `{nearest[0]}`?" if nearest else ""


def _unknown_fields(names: Iterable[str], known: Collection[str]) -> ValidationError:
    errors = []
    for name in islice(names, _ERRORS_SHOWN):
        hint = did_you_mean(name, known) or "Check its spelling, or leave it out."
        kind = PydanticCustomError(
            "extra_forbidden", "There is no such field. {hint}", {"hint": hint}
        )
        errors.append(InitErrorDetails(type=kind, loc=(name,), input=name))
    return ValidationError.from_exception_data("fields", errors)


def field_path(location: Sequence[str | int]) -> str:
    """Write the location of an error as a user would, as in `records[3].score`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Write pydantic's validation errors as sentences that name each field."""
    # This type of error is only an echo of another.
    causes = (error for error in errors if error["type"] != "default_factory_not_called")
    return " ".join(map(_describe, islice(causes, _ERRORS_SHOWN)))


def _describe(error: Mapping[str, Any]) -> str:
    message: str = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "extra_forbidden" and "ctx" not in error:
        message = "There is no such field. Check its spelling, or leave it out"
    if not message.endswith("?"):
        message += "."
    if error["type"] == "literal_error" and isinstance(error["input"], str):
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        message = f"{message} {did_you_mean(error['input'], choices)}".rstrip()
    path = field_path(error["loc"])
    return f"{path}: {message}" if path else f"{message[0].upper()}{message[1:]}"
