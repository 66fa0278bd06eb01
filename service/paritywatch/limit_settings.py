"""The limits that `PARITYWATCH_LIMITS__*` variables set, with or without a service."""

from typing import Any, Self

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, SettingsConfigDict

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.schema import describe_errors


class LimitSettings(BaseSettings):
    """The settings that also apply to commands that need no service."""

    model_config = SettingsConfigDict(
        env_prefix="PARITYWATCH_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,  # the URLs hold passwords
        frozen=True,
    )

    limits: Limits = Limits()

    @classmethod
    def read(cls, **overrides: Any) -> Self:
        """Read the settings, naming the environment variable of any that is not valid."""
        try:
            return cls(**overrides)
        except ValidationError as error:
            raise InputError(describe_errors(list(map(_by_variable, error.errors())))) from None


def _by_variable(error: ErrorDetails) -> ErrorDetails:
    """Locate an error at its environment variable, unless it concerns several."""
    name = "PARITYWATCH_" + "__".join(map(str, error["loc"])).upper()
    return error | {"loc": (name,) if error["loc"] else ()}
