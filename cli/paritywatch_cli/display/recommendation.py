"""The head of a study's or a mitigation's report."""

from collections.abc import Sequence

from rich.console import Group as Lines
from rich.console import RenderableType
from rich.text import Text

from paritywatch.mitigation.report import Flag
from paritywatch_cli.display.text import plain


def recommendation(name: str, reason: str, flags: Sequence[Flag]) -> RenderableType:
    return Lines(
        Text.assemble(("Recommended: ", "bold"), plain(name)),
        plain(reason),
        *(plain(f"Note: {flag.message}", "yellow") for flag in flags),
    )


def flag_names(flags: Sequence[Flag]) -> str:
    return ", ".join(flag.code.replace("_", " ") for flag in flags)
