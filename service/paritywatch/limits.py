"""How much the service takes before it refuses. Each default is above what users really bring."""

from pydantic import BaseModel, ConfigDict, PositiveInt

GIB = 2**30


class Limits(BaseModel):
    """Input past one of these is refused before it costs much memory or time."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    upload_bytes: PositiveInt = 16 * GIB
    """Bytes in an uploaded file."""

    json_bytes: PositiveInt = 16 * 2**20
    """Bytes in a JSON request."""

    queued_jobs: PositiveInt = 1_000
    """Unfinished jobs in a project."""

    requests_per_minute: PositiveInt = 60_000
    """Requests with one key, counted by each API process."""

    columns: PositiveInt = 5_000
    """Columns in a table."""

    cells: PositiveInt = 250_000_000
    """Rows times columns in a table."""

    sheet_cells: PositiveInt = 30_000_000
    """Cells of a workbook's sheet, from its first filled cell to its last, empty ones included."""

    unpacked_bytes: PositiveInt = 16 * GIB
    """Bytes that an archive unpacks to."""

    table_bytes: PositiveInt = 2 * GIB
    """Bytes that a workbook, a Parquet file or one table in an archive unpacks to in memory."""

    archive_entries: PositiveInt = 100_000
    """Files and folders in an archive or a workbook."""

    json_depth: PositiveInt = 32
    """Levels of nesting in JSON."""


DEFAULT_LIMITS = Limits()
