"""This module assembles the `paritywatch` command, and turns errors into exit statuses."""

import atexit
import gc
import io
import sys
import traceback
from typing import Annotated

import typer

from paritywatch.errors import ParitywatchError, TooManyError, UnavailableError
from paritywatch_cli.commands import (
    alerts,
    audit,
    datasets,
    demo,
    deployments,
    diagnose,
    jobs,
    keys,
    mitigate,
    schedules,
    service,
    study,
)
from paritywatch_cli.environment import drop_foreign_variables
from paritywatch_cli.flags import VariadicCommand

BAD_INPUT, UNAVAILABLE, FAULT = 2, 3, 4

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for analysis in (audit.audit, mitigate.mitigate, diagnose.diagnose, study.study, demo.demo):
    app.command(cls=VariadicCommand, rich_help_panel="Check a model")(analysis)
for command in (service.serve, service.worker, service.migrate, service.check, service.openapi):
    app.command(rich_help_panel="Run the service")(command)
app.add_typer(keys.app, name="keys", rich_help_panel="Run the service")
app.add_typer(datasets.app, name="datasets", rich_help_panel="Use a running service")
app.add_typer(jobs.app, name="jobs", rich_help_panel="Use a running service")
app.add_typer(deployments.app, name="deployments", rich_help_panel="Monitor a model")
app.add_typer(schedules.app, name="schedules", rich_help_panel="Monitor a model")
app.add_typer(alerts.app, name="alerts", rich_help_panel="Monitor a model")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("paritywatch"))
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Audit a classifier for fairness, with confidence intervals, and test whether a fix helps."""


def main() -> None:
    """Run the command. An input error ends in one message. Status 1 is kept for `--fail-on`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's default may lack users' letters
    drop_foreign_variables()
    # Imports and audits make many objects and hardly any cycle, and none need be freed at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (UnavailableError, TooManyError) as error:
        _quit(str(error), UNAVAILABLE)
    except ParitywatchError as error:
        _quit(str(error), BAD_INPUT)
    except OSError as error:
        _quit(f"{error.filename}: {error.strerror}." if error.filename else str(error), BAD_INPUT)
    except Exception:
        traceback.print_exc()
        _quit("This is a bug in paritywatch.", FAULT)


def _quit(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
