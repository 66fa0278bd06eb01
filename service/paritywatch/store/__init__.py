"""Everything that is kept: rows in the database, blobs, and the queue that carries job ids."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Engine
from sqlalchemy.orm import Session, sessionmaker

from paritywatch.settings import Settings
from paritywatch.store.blobs import Blobs
from paritywatch.store.broker import Broker
from paritywatch.store.database import connect
from paritywatch.store.encryption import Cipher


@dataclass(frozen=True)
class Store:
    """The database, the blob store and the broker, with the settings that they were opened with."""

    settings: Settings
    engine: Engine
    db: sessionmaker[Session]
    autocommit_session: sessionmaker[Session]
    """Sessions for reading without a transaction, which saves two round trips."""
    blobs: Blobs
    broker: Broker
    cipher: Cipher

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Connect to the shared servers or, when embedded, to their equivalents in one folder."""
        folder = settings.data_dir.resolve()
        if settings.embedded:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        engine = connect(settings.database_url or folder / "paritywatch.sqlite")
        return cls(
            settings,
            engine,
            sessionmaker(engine, expire_on_commit=False),
            sessionmaker(engine.execution_options(isolation_level="AUTOCOMMIT")),
            Blobs(settings.blob_url or (folder / "blobs").as_uri()),
            Broker(settings.broker_url or "memory://localhost"),
            Cipher(settings.encryption_keys),
        )
