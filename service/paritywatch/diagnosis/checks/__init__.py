"""Every check, in the order in which a report lists them. Each is one module, named by its code."""

from importlib import import_module
from typing import get_args

from paritywatch.diagnosis.checks.definition import Definition
from paritywatch.diagnosis.codes import CheckCode

CHECKS: list[Definition] = [
    import_module(f"{__name__}.{code}").CHECK for code in get_args(CheckCode)
]
