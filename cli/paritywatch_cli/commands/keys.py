"""This module defines `paritywatch keys`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from paritywatch_cli.options import DataDir

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")


@contextmanager
def _transaction(data_dir: Path | None) -> Iterator["Session"]:
    from paritywatch_cli.stores import open_store, read_settings

    with open_store(read_settings(data_dir)) as store, store.db.begin() as session:
        yield session


@app.command()
def create(
    project: Annotated[
        str, typer.Option(help="It is created if new. `default` holds data stored without keys.")
    ],
    scope: Annotated[Literal["read", "write"], typer.Option(help="`read` is GET only.")] = "write",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It is stored hashed, so it cannot be shown again."""
    from paritywatch.store.keys import create_key

    with _transaction(data_dir) as session:
        secret = create_key(session, project, scope)
    print(secret)


@app.command("list")
def list_all(data_dir: DataDir = None) -> None:
    """Show every key's id, first characters, project and scope."""
    from paritywatch.store.keys import list_keys
    from paritywatch_cli.display.text import show, table

    with _transaction(data_dir) as session:
        rows = [
            (key.id, f"{key.hint}…", project, key.scope, "revoked" if key.revoked_at else "active")
            for key, project in list_keys(session)
        ]
    show(table(["id", "key", "project", "scope", "state"], rows))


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
