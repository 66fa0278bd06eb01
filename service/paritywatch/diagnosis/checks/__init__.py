"""This package holds the checks, each in a module that is named for its code.

`CHECKS` lists them in the order of `CheckCode`, which is also the order of a report.
"""

from importlib import import_module
from typing import get_args

from paritywatch.diagnosis.checks.definition import CheckDefinition
from paritywatch.diagnosis.codes import CheckCode

CHECKS: list[CheckDefinition] = [
    import_module(f"{__name__}.{code}").CHECK for code in get_args(CheckCode)
]
