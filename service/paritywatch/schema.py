"""Base classes of everything that crosses the API as JSON."""

from pydantic import BaseModel, ConfigDict


class Input(BaseModel):
    """What a user sends. A misspelt field is refused, since ignoring it would change the answer."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Output(BaseModel):
    """What we answer. Its fields take no defaults, so generated clients see them as required."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
