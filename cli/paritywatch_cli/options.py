"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic_core import from_json
from typer import Argument, Option
from typer.core import TyperCommand

from paritywatch.errors import InputError

LOCAL_SERVER = "http://127.0.0.1:8000"

File = Annotated[
    Path, Argument(metavar="FILE", help="A table or an archive. With --server, a dataset's id too.")
]
Encoding = Annotated[str, Option(help="Of a text file.")]
Sheet = Annotated[str | None, Option(help="Of a workbook.")]
SpecFile = Annotated[
    Path | None, Option("--spec", help="A JSON file with any of the spec's fields. Options win.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Html = Annotated[Path | None, Option(metavar="OUT", help="Also write the report as one page.")]
DataDir = Annotated[
    Path | None, Option(help="The embedded service's folder.", show_default="paritywatch-data")
]
Server = Annotated[
    str, Option(envvar="PARITYWATCH_SERVER_URL", help="Its key comes from PARITYWATCH_API_KEY.")
]
# Never taken from the environment: a file leaves this machine only when the command says so.
RunOn = Annotated[
    str | None, Option("--server", metavar="URL", help="Upload the file and run there, not here.")
]

Label = Annotated[str | None, Option(metavar="C", help="The column of true outcomes.")]
Prediction = Annotated[str | None, Option(metavar="C", help="The column of decisions.")]
Score = Annotated[str | None, Option(metavar="C", help="The column of scores.")]
Threshold = Annotated[
    float | None, Option(metavar="T", help="Scores from here up are positive.", show_default="0.5")
]
Sensitive = Annotated[list[str] | None, Option(metavar="C...", help="The columns of groups.")]
Subject = Annotated[str | None, Option(metavar="C", help="The column that says whose row it is.")]
Positive = Annotated[str | None, Option(metavar="V", help="The positive label and decision.")]
Features = Annotated[list[str] | None, Option(metavar="C...", help="The model's input columns.")]
Reference = Annotated[
    list[str] | None, Option(metavar="C=GROUP...", help="The group to compare with.")
]
Criterion = Annotated[
    str | None, Option(metavar="NAME", help="What to aim at.", show_default="equal_opportunity")
]
Bins = Annotated[
    list[str] | None, Option(metavar="C=EDGES...", help="Group a number, as in age=25,45.")
]
MissingValues = Annotated[
    list[str] | None, Option(metavar="V...", help="Values that mean unknown.")
]


def merged_spec(file: Path | None, **options: object) -> dict[str, Any]:
    """The fields in a spec's file, under those of the options that were given."""
    fields = {}
    if file:
        try:
            fields = from_json(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{file} is not JSON in UTF-8: {error}.") from None
        if not isinstance(fields, dict):
            raise InputError(f'{file} must hold one JSON object, as in {{"label": "outcome"}}.')
    return fields | {name: value for name, value in options.items() if value is not None}


def pairs(option: str, words: list[str] | None) -> dict[str, str] | None:
    """From `COLUMN=VALUE` words."""
    if words and not all("=" in word for word in words):
        raise InputError(f"Write {option} as COLUMN=VALUE.")
    return dict(word.split("=", 1) for word in words) if words else None


def edges(bins: list[str] | None) -> dict[str, list[str]] | None:
    named = pairs("--bins", bins)
    return (
        {name: text.split(",") if text else [] for name, text in named.items()} if named else None
    )


class SpreadingCommand(TyperCommand):
    """After FILE, reads `--sensitive sex race` as `--sensitive sex --sensitive race`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for p in self.params if p.multiple for name in p.opts}
        if not args or args[0].startswith("-"):
            return super().parse_args(ctx, args)
        spread: list[str] = []
        option = None
        for word in args:
            if word.startswith("--"):
                option = word
            elif option in lists and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)
