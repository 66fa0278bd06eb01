"""The settings that an operator gives through `PARITYWATCH_*` environment variables."""

from pathlib import Path
from typing import Annotated, Self

from cryptography.fernet import Fernet
from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from paritywatch.limit_settings import LimitSettings
from paritywatch.outbound.allow_list import AllowList

_SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://"),
    "broker_url": ("redis://", "rediss://"),
    "blob_url": ("file:///", "s3://"),
}


class Settings(LimitSettings):
    """The settings of the API and the workers."""

    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    blob_url: str | None = Field(default=None, repr=False)
    data_dir: Path = Path("paritywatch-data")

    lease_seconds: PositiveFloat = 30
    max_attempts: PositiveInt = 3
    training_seconds: PositiveFloat = 24 * 3600
    evaluation_concurrency: PositiveInt = 2
    training_concurrency: PositiveInt = 1
    spare_slots: bool = True
    request_memory_bytes: Annotated[int, Field(ge=2**20)] = 2**30
    admission_seconds: PositiveFloat = 60
    revision_seconds: PositiveFloat = 60

    access_log_days: Annotated[int, Field(ge=1, le=36_500)] = 2192
    encryption_keys: Annotated[tuple[str, ...], NoDecode] = Field(default=(), repr=False)

    outbound_allow: str = ""
    webhook_timeout_seconds: PositiveFloat = 15
    # The waits between attempts, as Standard Webhooks suggests them: three days in all.
    webhook_retry_seconds: Annotated[tuple[PositiveFloat, ...], NoDecode, Field(min_length=1)] = (
        5,
        *(minutes * 60 for minutes in (5, 30)),
        *(hours * 3600 for hours in (2, 5, 10, 14, 20, 24)),
    )

    @model_validator(mode="after")
    def _all_urls_or_none(self) -> Self:
        """A mix of shared and embedded parts would accept jobs that no worker can finish."""
        urls = {"DATABASE": self.database_url, "BROKER": self.broker_url, "BLOB": self.blob_url}
        missing = [f"PARITYWATCH_{part}_URL" for part, url in urls.items() if url is None]
        if 0 < len(missing) < len(urls):
            raise ValueError(
                f"Set {' and '.join(missing)} too, or set none of the three URLs to run embedded."
            )
        return self

    @field_validator("database_url", "broker_url", "blob_url")
    @classmethod
    def _known_scheme(cls, url: str | None, info: ValidationInfo) -> str | None:
        schemes = _SCHEMES[info.field_name or ""]
        if url is not None and not url.startswith(schemes):
            raise ValueError(f"Start it with {' or '.join(schemes[:2])}")
        return url

    @field_validator("outbound_allow")
    @classmethod
    def _known_hosts(cls, hosts: str) -> str:
        AllowList.parse(hosts)
        return hosts

    @field_validator("webhook_retry_seconds", "encryption_keys", mode="before")
    @classmethod
    def _split(cls, items: object) -> object:
        return items.replace(",", " ").split() if isinstance(items, str) else items

    @field_validator("encryption_keys")
    @classmethod
    def _usable_keys(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        """Return the keys in the URL-safe base64 of Fernet, which `openssl` does not write."""
        keys = tuple(key.replace("+", "-").replace("/", "_") for key in keys)
        try:
            for key in keys:
                Fernet(key)
        except ValueError:
            raise ValueError("Make each key with `openssl rand -base64 32`") from None
        return keys

    @property
    def allow_list(self) -> AllowList:
        """The hosts that webhooks and endpoints may use."""
        return AllowList.parse(self.outbound_allow)

    @property
    def embedded(self) -> bool:
        """Whether the service runs in one process, on SQLite and a local folder."""
        return self.database_url is None
