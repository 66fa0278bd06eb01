"""Several commands share these options."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel
from pydantic_core import from_json
from typer import Argument, Context, Option
from typer.core import TyperCommand

from paritywatch.errors import InputError

LOCAL_SERVER = "http://127.0.0.1:8000"

Words = list[str] | None
"""An option of this type takes several values."""


def column(description: str) -> Any:
    """Declare an option whose value is the name of a column."""
    return Option(metavar="C", help=description)


File = Annotated[
    Path, Argument(metavar="FILE", help="A table or an archive. With --server, a dataset's id too.")
]
Id = Annotated[str, Argument(metavar="ID")]
Encoding = Annotated[str, Option(help="The encoding of a text file.")]
Sheet = Annotated[str | None, Option(help="The sheet to read from a workbook.")]
SpecFile = Annotated[
    Path | None, Option("--spec", help="A JSON file of spec fields, which options override.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Html = Annotated[Path | None, Option(metavar="OUT", help="Also write the report as an HTML page.")]
DataDir = Annotated[
    Path | None, Option(help="The embedded service's folder.", show_default="paritywatch-data")
]
Server = Annotated[
    str,
    Option(
        envvar="PARITYWATCH_SERVER_URL", help="The service's URL. PARITYWATCH_API_KEY is its key."
    ),
]
# Never taken from the environment: a file leaves this machine only when the command says so.
RemoteServer = Annotated[
    str | None, Option("--server", metavar="URL", help="Upload the file and run on this service.")
]

Label = Annotated[str | None, column("The column of true outcomes.")]
Prediction = Annotated[str | None, column("The column of decisions.")]
Score = Annotated[str | None, column("The column of scores.")]
Threshold = Annotated[
    float | None, Option(metavar="T", help="The lowest positive score.", show_default="0.5")
]
Sensitive = Annotated[Words, Option(metavar="C...", help="The sensitive attributes.")]
Subject = Annotated[str | None, column("The column of subject ids.")]
Positive = Annotated[str | None, Option(metavar="V", help="The positive label and decision.")]
Features = Annotated[Words, Option(metavar="C...", help="The model's input columns.")]
Reference = Annotated[Words, Option(metavar="C=GROUP...", help="The reference group.")]
Criterion = Annotated[
    str | None,
    Option(metavar="NAME", help="The target criterion.", show_default="equal_opportunity"),
]
Bins = Annotated[Words, Option(metavar="C=EDGES...", help="Bin a numeric column, as in age=25,45.")]
MissingValues = Annotated[Words, Option(metavar="V...", help="Values that mean unknown.")]


def spec_fields(context: Context, file: Path | None, *models: type[BaseModel]) -> dict[str, Any]:
    """Return a spec file's fields, overridden by the options named after a field of `models`."""
    fields = {}
    if file:
        try:
            fields = from_json(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{file} is not JSON in UTF-8: {error}.") from None
        if not isinstance(fields, dict):
            raise InputError(f'{file} must hold one JSON object, as in {{"label": "outcome"}}.')
    for name, value in context.params.items():
        if value not in (None, ()) and any(name in model.model_fields for model in models):
            fields[name] = _field_value(name, value)
    return fields


def _field_value(name: str, value: Any) -> object:
    """Parse the options that are written as `KEY=VALUE`, and leave the others as they are."""
    if name not in ("reference", "population", "bins"):
        return value
    if not all("=" in word for word in value):
        raise InputError(f"Write --{name} as COLUMN=VALUE.")
    pairs = dict(word.split("=", 1) for word in value)
    if name == "bins":
        return {column: edges.split(",") if edges else [] for column, edges in pairs.items()}
    return pairs


class VariadicCommand(TyperCommand):
    """After FILE, this reads `--sensitive sex race` as `--sensitive sex --sensitive race`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat an option that takes several values before each of them, and then parse."""
        lists = {name for p in self.params if p.multiple for name in p.opts}
        if not args or args[0].startswith("-"):
            return super().parse_args(ctx, args)
        expanded: list[str] = []
        option = None
        for word in args:
            if word.startswith("--"):
                option = word
            elif option in lists and expanded[-1] != option:
                expanded.append(option)
            expanded.append(word)
        return super().parse_args(ctx, expanded)
