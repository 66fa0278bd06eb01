"""This module holds the text and tables that every display is made of."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from paritywatch.reporting.tones import tone

_STYLES = {"good": "green", "bad": "bold red", "unsure": "yellow", "neutral": "dim"}
# Piped output is never wrapped to a terminal that is not there.
_PIPED_WIDTH = 160


def plain(value: object, style: str = "") -> Text:
    """Return a value as literal text, with a space for each character that cannot be printed."""
    return Text("".join(c if c.isprintable() else " " for c in str(value)), style)


def status(word: str) -> Text:
    """Return a verdict or a status in its color."""
    return Text(word.replace("_", " "), _STYLES[tone(word)])


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> Table:
    """Make a table in which each cell is literal text, unless it is already styled."""
    grid = Table(
        title=plain(title, "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for header in headers:
        grid.add_column(plain(header), overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return grid


def show(*sections: RenderableType) -> None:
    """Print the sections, with an empty line between them."""
    console = Console()
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    for index, section in enumerate(sections):
        if index:
            console.line()
        console.print(section)
