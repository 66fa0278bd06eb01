"""This module shows a function's keywords to notebooks, which read signatures at run time."""

import inspect
from collections.abc import Callable
from typing import TypeVar, get_args, get_type_hints

F = TypeVar("F", bound=Callable[..., object])


def spell_out_keywords(function: F) -> F:
    """Replace `**spec: Unpack[Keywords]` in a function's signature with each of the keywords."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    [keywords] = get_args(rest.annotation)
    spelled_out = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if name in keywords.__required_keys__ else ...,
            annotation=hint,
        )
        for name, hint in get_type_hints(keywords).items()
    ]
    function.__signature__ = signature.replace(parameters=[*own, *spelled_out])  # type: ignore[attr-defined]
    return function
