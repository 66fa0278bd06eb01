"""The specs of deployments and schedules."""

from datetime import UTC, datetime, time, timedelta
from itertools import takewhile
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from paritywatch.errors import InputError
from paritywatch.fairness.spec import AuditSpec
from paritywatch.frames import column_key
from paritywatch.inputs.values import Value, match_key
from paritywatch.monitoring.cron import Cron, ticks_after
from paritywatch.monitoring.periods import Duration, Period, Window, Zone, before, seconds_in
from paritywatch.schema import Input

NAME_LENGTH = 200


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("remove the NUL character")
    return text


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_LENGTH),
    AfterValidator(_storable),
]
RetiredGroups = dict[Name, list[Name]]
"""For each sensitive column, the groups that a deployment no longer serves."""
Margin = Annotated[float, Field(ge=0, le=10)]
DriftKind = Literal["performance_drop", "selection_shift"]


class DeploymentSpec(AuditSpec):
    """An audit's spec that also says which record each row is, and when it was predicted."""

    id: str
    """The column that identifies a record. A repeat is known by it, and an outcome joins on it."""
    timestamp: str
    """The column that says when the prediction was made."""
    model_version: str | None = None
    """The column of each record's model version. A batch can also give one for all its records."""
    negative: Value | None = None
    """With `positive`, the other value of label and prediction. By default, the first one seen."""

    def for_audit(self) -> AuditSpec:
        """Return the spec without the fields that only a deployment has."""
        return AuditSpec(**{name: getattr(self, name) for name in AuditSpec.model_fields})

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        if column_key(self.id) == column_key(self.timestamp):
            raise ValueError("`id` and `timestamp` must be different columns")
        if self.baseline_score is not None:
            raise ValueError(
                "a deployment stores one model's output, so leave out `baseline_score`. Tell "
                "models apart by `model_version`"
            )
        if self.search:
            raise ValueError(
                "a deployment's repeated audits do not search for subgroups, so leave out "
                "`search`. Search in a one-off audit, and monitor what it finds as a `sensitive` "
                "column"
            )
        if self.where:
            raise ValueError(
                "a deployment keeps and audits every record that it is sent, so leave out `where`. "
                "Send only those rows, or tell models apart by `model_version`"
            )
        if self.count is not None:
            raise ValueError(
                "a deployment's record is one prediction with its own id and outcome, so leave out "
                "`count`"
            )
        for column in self.values_for([self.id, self.timestamp, self.subject, self.model_version]):
            raise ValueError(f"a deployment stores {column!r} as it is, so take it out of `values`")
        if "\\u0000" in self.model_dump_json(include={"values"}):
            raise ValueError("remove the NUL character from `values`")
        if self.subject and column_key(self.subject) in map(column_key, self.sensitive):
            raise ValueError("the `subject` column cannot also be `sensitive`")
        if self.negative is not None and (
            self.positive is None or match_key(self.positive) == match_key(self.negative)
        ):
            raise ValueError("with `negative`, name a different value as `positive`")
        for text in (*self.columns(), *self.reference, *self.reference.values()):
            _storable(str(text))
        return self


class Probe(Input):
    """A labeled dataset to send to the model's own endpoint."""

    endpoint_id: Name
    """The endpoint that answers with scores, or with decisions as 0 and 1."""
    dataset_id: Name
    """A dataset with the endpoint's inputs, and the deployment's label and sensitive columns."""
    threshold: float | None = None
    """An answer at or above this is a positive decision. By default, the deployment's `threshold`
    or `top` applies."""


class ScheduleSpec(Input):
    """The times at which a deployment is audited, and the rows that each audit covers."""

    cron: Cron
    """A cron expression of five fields: minute, hour, day of month, month and day of week."""
    timezone: Zone | None = None
    """The time zone of `cron`, and of the days in durations. By default, the deployment's."""
    window: Period | None = None
    """How far back each audit reaches, as an ISO 8601 duration like `P7D`."""
    delay: Duration = "PT0S"
    """How long before its tick a window ends, so that outcomes have time to arrive."""
    revise_for: Duration = "P30D"
    """The time after a tick during which late outcomes or predictions cause a new revision of its
    audit."""
    model_version: Name | None = None
    """Audit only this version's rows. For a probe, the version to file its audits under."""
    probe: Probe | None = None
    """An endpoint and a dataset whose answers are audited, in place of `window`."""
    paused: bool = False
    """Whether the schedule is paused. It then has no ticks and revises nothing, but can still be
    run manually."""
    selection_margin: Margin = 0.2
    """How far a selection rate may move from its baseline without a `selection_shift`, as a share
    of the baseline's rate or, if that is over one half, of the rate of rejection."""
    performance_margin: Margin = 0.05
    """How far the AUC or the balanced accuracy may fall below its baseline without a
    `performance_drop`."""
    error_margin: Margin = 0.2
    """In a regression, the share by which the mean absolute error may exceed its baseline without a
    `performance_drop`."""
    muted: list[DriftKind] = Field(default_factory=list, max_length=2)
    """The kinds of alert against the baseline that this schedule does not raise."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.window is None) == (self.probe is None):
            raise ValueError("give either a `window`, like P7D, or a `probe`")
        if self.probe and seconds_in(self.delay):
            raise ValueError("a `probe` has its labels already, so leave out `delay`")
        return self

    @property
    def zone(self) -> str:
        """The schedule's time zone, or UTC if it has none yet."""
        return self.timezone or "UTC"

    def next_tick(self, moment: datetime) -> datetime | None:
        """Return the first due time after `moment`, or None while paused."""
        return None if self.paused else next(ticks_after(self.cron, self.zone, moment), None)

    def opens_week(self, due: datetime) -> bool:
        """Tell whether a tick is the first of its week, which begins on Monday."""
        day = due.astimezone(ZoneInfo(self.zone)).date()
        monday = datetime.combine(day - timedelta(day.weekday()), time(), ZoneInfo(self.zone))
        just_before = monday.astimezone(UTC) - timedelta(seconds=1)
        return next(ticks_after(self.cron, self.zone, just_before), None) == due

    def window_at(self, due: datetime) -> Window:
        """Return the window of a tick. Both ends are delayed alike, so consecutive windows meet."""
        start, end = (before(each, self.delay, self.zone) for each in (self._opening(due), due))
        return Window(start=start, end=end)

    def _opening(self, due: datetime) -> datetime:
        """Return the time one window before `due`.

        A tick that the clocks skip fires up to an hour late, which must not leave a gap on either
        side of it.
        """
        window, zone = self.window or "PT0S", ZoneInfo(self.zone)
        opening = before(due, window, self.zone)
        earliest = opening - timedelta(hours=1, seconds=1)
        if (
            "T" in window
            or earliest.astimezone(zone).utcoffset() == due.astimezone(zone).utcoffset()
        ):
            return opening
        near = takewhile(lambda tick: tick <= opening, ticks_after(self.cron, self.zone, earliest))
        return max(near, default=opening)

    def check_retention(self, retention: str | None) -> None:
        """Refuse a retention period that would delete the first rows of a window."""
        reach = self.window and seconds_in(self.window) + seconds_in(self.delay)
        if reach and retention and reach >= seconds_in(retention):
            raise InputError(
                f"A schedule with the window {self.window} and the delay {self.delay} needs rows "
                f"that the retention period {retention} removes. Keep rows for longer than the "
                "two together."
            )
