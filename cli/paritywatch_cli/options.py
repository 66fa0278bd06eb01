"""Several commands share these options."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

LOCAL_SERVER = "http://127.0.0.1:8000"

File = Annotated[
    Path, Argument(metavar="FILE", help="A table or an archive. With --server, a dataset's id too.")
]
Id = Annotated[str, Argument(metavar="ID")]
Encoding = Annotated[str, Option(help="The encoding of a text file.")]
Sheet = Annotated[str | None, Option(help="The sheet to read from a workbook.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Html = Annotated[Path | None, Option(metavar="OUT", help="Also write the report as an HTML page.")]
Form = Annotated[
    Literal["full", "committee", "ll144"],
    Option(help="The page for --html: everything, two pages to sign, or Local Law 144's tables."),
]
FailOn = Annotated[
    Literal["unfair", "inconclusive"] | None,
    Option(help="Exit with 1 on `unfair`; with `inconclusive`, on any verdict but `fair`."),
]
OfDeployment = Annotated[str | None, Option(metavar="ID", help="Only this deployment's.")]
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
