"""This module opens the store for a command, with its schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import ArgumentError, OperationalError

from paritywatch.errors import InputError, UnavailableError
from paritywatch.settings import Settings
from paritywatch.store import Store
from paritywatch_migrations import NewerSchemaError, is_current, migrate


def read_settings(data_dir: Path | None = None) -> Settings:
    """Read the settings, with the embedded service's folder if the command names one."""
    settings = Settings.read(data_dir=data_dir) if data_dir else Settings.read()
    if data_dir and not settings.embedded:
        raise InputError("--data-dir is for the embedded service: unset PARITYWATCH_*_URL.")
    return settings


@contextmanager
def open_store(settings: Settings, *, upgrade: bool = False) -> Iterator[Store]:
    """Open the store. An embedded database is always migrated, and a shared one only on request."""
    try:
        store = Store.open(settings)
        if upgrade or settings.embedded:
            migrate(store.engine)
        elif not is_current(store.engine):
            raise InputError("The database's schema is out of date. Run `paritywatch migrate`.")
    except NewerSchemaError:
        raise InputError("A newer paritywatch wrote this database. Upgrade this one.") from None
    except ArgumentError:
        raise InputError("Write PARITYWATCH_DATABASE_URL as postgresql://USER@HOST/NAME.") from None
    except OperationalError as error:
        raise UnavailableError(f"The database is not answering: {error.orig}") from None
    try:
        yield store
    finally:
        store.engine.dispose()
