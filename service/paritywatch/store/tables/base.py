"""The base classes and column types of all tables."""

import re
import secrets
import time
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

import zstandard
from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    LargeBinary,
    MetaData,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column


def new_id(prefix: str) -> str:
    """Return a new id. Ids of one kind sort by age, so a page's last id is the next cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def deleted_with(table: str, **options: Any) -> MappedColumn[Any]:
    """Return a foreign key column whose row is deleted with the row of `table` that it names."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class UTCDateTime(TypeDecorator[datetime]):
    """A time in UTC. SQLite drops time zones, and Postgres answers in the session's zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Convert a time to UTC before it is stored."""
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Return a stored time in UTC."""
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class Compressed(TypeDecorator[bytes]):
    """Bytes that are stored as one Zstandard frame, whose header gives their length."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        """Compress at the fastest level. Six times the work would save only a tenth more."""
        return None if value is None else zstandard.compress(value, 1)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        """Return the bytes as they were given."""
        return None if value is None else zstandard.decompress(value)


class Base(DeclarativeBase):
    """The declarative base of all tables."""

    # SQLite can only alter a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        Literal: Text,
        float: Double,
        datetime: UTCDateTime,
        dict[str, Any]: JSON(none_as_null=True),
    }


class Resource(Base):
    """Something that users name by id."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=lambda: datetime.now(UTC))

    @classmethod
    def noun(cls) -> str:
        """Return the word that starts its ids: the last of the class's name, as in `model`."""
        return re.sub(".*(?=[A-Z])", "", cls.__name__).lower()

    def update(self, **columns: object) -> None:
        """Set each of the given columns."""
        for name, value in columns.items():
            setattr(self, name, value)


class Project(Resource):
    """A tenant, which owns API keys and resources."""

    __tablename__ = "projects"

    name: Mapped[str] = mapped_column(unique=True)
    # These hold for the datasets and the other jobs that have no retention period of their own.
    dataset_retention: Mapped[str | None]
    job_retention: Mapped[str | None]


class Owned(Resource):
    """A resource that only its project can see."""

    __abstract__ = True

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
