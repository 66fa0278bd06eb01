"""The settings that an operator gives through `PARITYWATCH_*` environment variables."""

from pathlib import Path
from typing import Annotated, Self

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
    revision_seconds: PositiveFloat = 60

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

    @field_validator("webhook_retry_seconds", mode="before")
    @classmethod
    def _split(cls, waits: object) -> object:
        return waits.replace(",", " ").split() if isinstance(waits, str) else waits

    @property
    def allow_list(self) -> AllowList:
        """The hosts that webhooks and endpoints may use."""
        return AllowList.parse(self.outbound_allow)

    @property
    def embedded(self) -> bool:
        """Whether the service runs in one process, on SQLite and a local folder."""
        return self.database_url is None
