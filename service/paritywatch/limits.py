"""How much the service takes before it refuses. Each default is above what users really bring."""

from pydantic import BaseModel, ConfigDict, PositiveInt

from paritywatch.errors import InputError

GIB = 2**30
SEND_LESS = "Send fewer rows or columns."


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

    record_cells: PositiveInt = 10_000_000
    """Records times their distinct keys, in records that are sent inline."""

    sheet_cells: PositiveInt = 15_000_000
    """Cells of a workbook's sheet, from its first filled cell to its last, empty ones included."""

    unpacked_bytes: PositiveInt = 16 * GIB
    """Bytes that an archive unpacks to."""

    table_bytes: PositiveInt = 4 * GIB
    """Bytes of one table's text or values, once unpacked."""

    packed_table_bytes: PositiveInt = 64 * 2**20
    """Bytes of a CSV file inside an archive: its labels, or one person's recording."""

    row_bytes: PositiveInt = 4 * 2**20
    """Bytes in one row of a text file, or in one record of a JSON file."""

    array_bytes: PositiveInt = 256 * 2**20
    """Bytes in one sample's array, in an archive of sequences."""

    decoding_bytes: PositiveInt = 2 * GIB
    """Memory for decoding a workbook or a Parquet file. It is enforced on Linux."""

    decoding_seconds: PositiveInt = 600
    """Time for decoding a workbook or a Parquet file."""

    archive_entries: PositiveInt = 100_000
    """Files and folders in an archive or a workbook."""

    json_depth: PositiveInt = 32
    """Levels of nesting in JSON."""

    study_networks: PositiveInt = 50_000
    """Networks that one study trains."""

    study_folds: PositiveInt = 500
    """Folds in a study. Leaving out one subject at a time makes one for each."""

    study_rows: PositiveInt = 100_000_000
    """A study's rows times its folds, and times three if it tunes anything."""

    study_parts: PositiveInt = 500
    """Jobs that one study divides into. Each is a few minutes of one core."""

    network_weights: PositiveInt = 50_000_000
    """Weights in one network."""

    sequence_steps: PositiveInt = 100_000
    """Steps in a sequence that a model reads whole. Attention's time grows with their square."""

    groups: PositiveInt = 100
    """Groups in one sensitive column."""

    audit_groups: PositiveInt = 1_000
    """Groups in a whole audit, intersections included, counting each once for every class."""

    diagnosis_features: PositiveInt = 500
    """Features and columns of the causal graph in a diagnosis."""

    diagnosis_comparisons: PositiveInt = 5_000
    """Those columns times the groups of all sensitive columns."""

    deployments: PositiveInt = 1_000
    """Deployments in a project."""

    schedules: PositiveInt = 20
    """Schedules of one deployment."""

    batch_rows: PositiveInt = 2_000_000
    """Rows that one request stores in a deployment, decides by a policy or scores."""

    window_rows: PositiveInt = 20_000_000
    """Predictions in a window that is audited."""

    catch_up_ticks: PositiveInt = 24
    """Ticks of a schedule that are run late, or left unfinished. Any more count as missed."""

    revised_windows: PositiveInt = 60
    """The latest windows of a schedule that late rows can revise."""

    gauge_comparisons: PositiveInt = 100
    """Comparisons of one schedule that `/metrics` shows, the worst verdicts first."""

    webhooks: PositiveInt = 20
    """Webhooks in a project."""

    probe_rows: PositiveInt = 5_000_000
    """Rows of one table that is sent to a model's endpoint."""

    probe_seconds: PositiveInt = 3600
    """Time for an endpoint to score one table, after which no further batch is sent."""

    reply_bytes: PositiveInt = 16 * 2**20
    """Bytes in an endpoint's reply to one batch."""

    def enforce(self, limit: str, amount: int, what: str, hint: str) -> None:
        """Refuse an `amount` past the field named `limit`. `what` has {} where its value goes."""
        allowed: int = getattr(self, limit)
        if amount > allowed:
            raise InputError(
                f"{what.format(f'more than {allowed:,}')}, which is the limit `{limit}`. {hint}"
            )

    def enforce_shape(self, rows: int, columns: int) -> None:
        self.enforce("columns", columns, "The table has {} columns", "Leave out those not needed.")
        self.enforce("cells", rows * columns, "The table has {} cells", SEND_LESS)


DEFAULT_LIMITS = Limits()
