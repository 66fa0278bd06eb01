"""This module defines `paritywatch keys`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from paritywatch.errors import InputError
from paritywatch_cli.options import DataDir

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from paritywatch.store.tables import ApiKey

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")


@contextmanager
def _transaction(data_dir: Path | None) -> Iterator["Session"]:
    from paritywatch_cli.stores import open_store, read_settings

    with open_store(read_settings(data_dir)) as store, store.db.begin() as session:
        yield session


def _expiry(text: str) -> datetime:
    """Read a period from now, or a time, which is in UTC unless it has an offset."""
    from paritywatch.monitoring.periods import seconds_in

    now, given = datetime.now(UTC), text.strip().upper()
    try:
        if given.startswith("P"):
            moment = now + timedelta(seconds=seconds_in(given))
        else:
            moment = datetime.fromisoformat(given)
    except (ValueError, OverflowError):
        raise InputError("Write --expires like P90D, 2031-06-30 or 2031-06-30T12:00Z.") from None
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    if moment <= now:
        raise InputError("--expires must be in the future.")
    return moment


def _times(key: "ApiKey") -> list[str]:
    return [f"{at:%Y-%m-%d %H:%M}" if at else "never" for at in (key.expires_at, key.last_used_at)]


@app.command()
def create(
    project: Annotated[
        str, typer.Option(help="It is created if new. `default` holds data stored without keys.")
    ],
    scope: Annotated[Literal["read", "write"], typer.Option(help="`read` is GET only.")] = "write",
    expires: Annotated[
        str | None, typer.Option(help="A period like P90D, or a date or time. By default, never.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It is stored hashed, so it cannot be shown again."""
    from paritywatch.store.keys import create_key

    with _transaction(data_dir) as session:
        secret = create_key(session, project, scope, None if expires is None else _expiry(expires))
    print(secret)


@app.command("list")
def list_all(data_dir: DataDir = None) -> None:
    """Show every key's id, first characters, project, scope, expiry and last use, in UTC."""
    from paritywatch.store.keys import list_keys, status_of
    from paritywatch_cli.display.text import show, table

    with _transaction(data_dir) as session:
        rows = [
            (key.id, f"{key.hint}…", project, key.scope, status_of(key), *_times(key))
            for key, project in list_keys(session)
        ]
    show(table(["id", "key", "project", "scope", "state", "expires", "last used"], rows))


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="An id from `keys list`.")],
    data_dir: DataDir = None,
) -> None:
    """Refuse a key from now on."""
    from paritywatch.store.keys import revoke_key

    with _transaction(data_dir) as session:
        revoke_key(session, key_id)
    print(f"Revoked {key_id}.")
