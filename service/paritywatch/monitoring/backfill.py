"""A backfill: the ticks that a schedule would have had, and the alerts that would have fired."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Self

from pydantic import BaseModel

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.monitoring.alerts import kinds
from paritywatch.monitoring.alerts.conditions import AlertCondition
from paritywatch.monitoring.alerts.evidence import Evidence
from paritywatch.monitoring.alerts.state import AlertState
from paritywatch.monitoring.cron import ticks_after
from paritywatch.monitoring.spec import ScheduleSpec
from paritywatch.reporting.format import counted, series
from paritywatch.reporting.presentable import Presentable


class BackfillAlert(AlertCondition):
    """An alert that would have fired, with the message and the figures that it would have sent."""

    opened_at: datetime
    """The tick at which it would have opened."""
    resolved_at: datetime | None
    """The tick at which it would have been resolved. It is null if it was open at the last."""


class BackfillReport(Presentable):
    """What a schedule would have said about a deployment's past."""

    summary: str
    """How many alerts would have fired, and how many of them would still be open."""
    ticks: int
    """The number of past ticks that were audited."""
    audits_added: int
    """How many of them were added to the history. The others were in it already."""
    timezone: str
    """The schedule's time zone, in which the messages give their times."""
    alerts: list[BackfillAlert]
    """The alerts that would have fired, oldest first."""


class Replay(BaseModel):
    """A backfill's progress. It has an alert state of its own, and leaves the schedule's alone."""

    ticks: int = 0
    audits_added: int = 0
    state: AlertState = AlertState()
    alerts: list[BackfillAlert] = []

    def after(self, evidence: Evidence, *, added: bool) -> Self:
        """Return the progress after one more tick."""
        state, due_at = kinds.after_success(self.state, evidence), evidence.due_at
        holding = {each.topic: each for each in kinds.conditions_of(state, evidence.schedule.zone)}
        alerts = []
        for alert in self.alerts:
            ends = alert.resolved_at is None and holding.pop(alert.topic, None) is None
            alerts.append(alert.model_copy(update={"resolved_at": due_at}) if ends else alert)
        for condition in holding.values():
            alerts.append(BackfillAlert(**dict(condition), opened_at=due_at, resolved_at=None))
        added_so_far = self.audits_added + added
        return type(self)(
            ticks=self.ticks + 1, audits_added=added_so_far, state=state, alerts=alerts
        )

    def report(self, zone: str) -> BackfillReport:
        """Return the report on the ticks so far."""
        found = "no alert would have fired"
        if self.alerts:
            by_kind = Counter(alert.kind for alert in self.alerts)
            listed = series([f"{count:,} {kind}" for kind, count in by_kind.items()])
            lasting = sum(alert.resolved_at is None for alert in self.alerts)
            found = (
                f"{counted(len(self.alerts), 'alert')} would have fired ({listed}), and "
                f"{f'{lasting:,}' if lasting else 'none'} would still be open"
            )
        summary = (
            f"In {counted(self.ticks, 'tick')}, {found}. Each window was audited with the outcomes "
            "that are known today, so an alert that needs outcomes could have come later."
        )
        fields = {"ticks": self.ticks, "audits_added": self.audits_added, "alerts": self.alerts}
        return BackfillReport.model_validate({"summary": summary, "timezone": zone, **fields})


def past_ticks(
    schedule: ScheduleSpec, start: datetime, end: datetime, limits: Limits
) -> list[datetime]:
    """Return a schedule's ticks from `start` until just before `end`, or refuse to backfill it."""
    if schedule.probe:
        raise InputError(
            "A probe cannot ask what the model would have said, so it has no backfill."
        )
    every = ticks_after(schedule.cron, schedule.zone, start - timedelta(seconds=1))
    due = takewhile(lambda tick: tick < end, (tick for tick in every if tick >= start))
    ticks = list(islice(due, limits.backfill_ticks + 1))
    hint = "Give a later `start`, or an `end`."
    limits.enforce("backfill_ticks", len(ticks), "The backfill has {} ticks", hint)
    if not ticks:
        raise InputError("The schedule has no past tick from `start` on. Give an earlier one.")
    return ticks
