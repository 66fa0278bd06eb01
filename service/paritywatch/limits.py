"""These limits bound what the service accepts. Each default is above the size of real input."""

from pydantic import BaseModel, ConfigDict, PositiveInt

from paritywatch.errors import InputError

GIB = 2**30
SEND_LESS = "Send fewer rows or columns."
READ_AT_ONCE_BYTES = 64 * 2**20
"""Up to this size a file is read inside its request, so that a fault in it is a 422 at once."""


class Limits(BaseModel):
    """Input past one of these is refused before it costs much memory or time."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    upload_bytes: PositiveInt = 16 * GIB
    """An uploaded file may have this many bytes."""

    json_bytes: PositiveInt = 16 * 2**20
    """A JSON request may have this many bytes."""

    queued_jobs: PositiveInt = 1_000
    """A project may have this many unfinished jobs."""

    requests_per_minute: PositiveInt = 60_000
    """One key may make this many requests a minute, counted by each API process."""

    columns: PositiveInt = 5_000
    """A table may have this many columns."""

    cells: PositiveInt = 250_000_000
    """A table's rows times its columns may be this many."""

    record_cells: PositiveInt = 10_000_000
    """In records that are sent inline, the records times their distinct keys may be this many."""

    counted_rows: PositiveInt = 10_000_000
    """The column that a spec names as `count` may add up to this many rows."""

    sheet_cells: PositiveInt = 15_000_000
    """A sheet may span this many cells, from its first filled cell to its last."""

    unpacked_bytes: PositiveInt = 16 * GIB
    """An archive may unpack to this many bytes."""

    table_bytes: PositiveInt = 4 * GIB
    """One table's text or values may have this many bytes, once unpacked."""

    packed_table_bytes: PositiveInt = 64 * 2**20
    """A table in a zip or gzip file, or one person's recording, may unpack to this many bytes."""

    row_bytes: PositiveInt = 4 * 2**20
    """One row of a text file, or one record of a JSON file, may have this many bytes."""

    array_bytes: PositiveInt = 256 * 2**20
    """One sample's array, in an archive of sequences, may have this many bytes."""

    decoding_bytes: PositiveInt = 2 * GIB
    """Decoding a workbook or a Parquet file may use this much memory. It is enforced on Linux."""

    decoding_seconds: PositiveInt = 600
    """Decoding a workbook or a Parquet file may take this long."""

    archive_entries: PositiveInt = 100_000
    """An archive, a workbook or a Parquet folder may hold this many files and folders."""

    json_depth: PositiveInt = 32
    """JSON may be nested this many levels deep."""

    study_networks: PositiveInt = 50_000
    """One study may train this many networks."""

    study_folds: PositiveInt = 500
    """A study may have this many folds. Leave-one-subject-out makes one for each subject."""

    study_rows: PositiveInt = 100_000_000
    """A study's rows times its folds, and times three if it tunes anything, may be this many."""

    study_parts: PositiveInt = 500
    """One study may be split into this many jobs, each a few minutes of one core."""

    network_weights: PositiveInt = 50_000_000
    """One network may have this many weights."""

    sequence_steps: PositiveInt = 100_000
    """A sequence that is read whole may have this many steps. Attention takes quadratic time."""

    groups: PositiveInt = 100
    """One sensitive column may have this many groups."""

    audit_groups: PositiveInt = 1_000
    """An audit may have this many groups, intersections included, each counted once per class."""

    strata: PositiveInt = 5_000
    """An audit's `strata` may have this many combinations of values."""

    search_comparisons: PositiveInt = 100_000_000
    """The subgroups that an audit's `search` can form, times its measures, may be this many."""

    search_cells: PositiveInt = 10_000_000
    """Any three columns of a search may form this many subgroups, which are in memory at once."""

    search_rows: PositiveInt = 2_000_000_000
    """A search's rows, times its sets of up to three columns and its measures, may be this many."""

    diagnosis_features: PositiveInt = 500
    """A diagnosis may have this many features and columns of the causal graph."""

    diagnosis_comparisons: PositiveInt = 5_000
    """A diagnosis's columns times the groups of all its sensitive columns may be this many."""

    deployments: PositiveInt = 1_000
    """A project may have this many deployments."""

    schedules: PositiveInt = 20
    """One deployment may have this many schedules."""

    batch_rows: PositiveInt = 2_000_000
    """One request may store, score or apply a policy to this many rows."""

    window_rows: PositiveInt = 20_000_000
    """An audited window may hold this many predictions."""

    long_window_rows: PositiveInt = 1_000_000
    """A long window, in which evidence adds up, reaches back over this many predictions at most."""

    catch_up_ticks: PositiveInt = 24
    """This many ticks of a schedule may run late or be unfinished. Any more count as missed."""

    backfill_ticks: PositiveInt = 1_000
    """One backfill may audit this many past ticks."""

    queued_backfills: PositiveInt = 4
    """A project may have this many unfinished backfills."""

    revised_windows: PositiveInt = 60
    """Late rows can revise this many of a schedule's latest windows."""

    gauge_comparisons: PositiveInt = 100
    """`/metrics` shows this many comparisons of one schedule, the worst verdicts first."""

    webhooks: PositiveInt = 20
    """A project may have this many webhooks."""

    probe_rows: PositiveInt = 5_000_000
    """A table that is sent to a model's endpoint may have this many rows."""

    probe_seconds: PositiveInt = 3600
    """An endpoint has this long to score one table, after which no further batch is sent."""

    reply_bytes: PositiveInt = 16 * 2**20
    """An endpoint's reply to one batch may have this many bytes."""

    def enforce(self, limit: str, amount: int, what: str, hint: str) -> None:
        """Refuse an `amount` past the field named `limit`. `what` has {} where the limit goes."""
        allowed: int = getattr(self, limit)
        if amount > allowed:
            raise InputError(
                f"{what.format(f'more than {allowed:,}')}, which is the limit `{limit}`. {hint}"
            )

    def enforce_shape(self, rows: int, columns: int) -> None:
        """Refuse a table with too many columns or cells."""
        self.enforce("columns", columns, "The table has {} columns", "Leave out those not needed.")
        self.enforce("cells", rows * columns, "The table has {} cells", SEND_LESS)


DEFAULT_LIMITS = Limits()
