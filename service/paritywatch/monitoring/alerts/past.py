"""The rows before a scheduled window, which give its long windows and its baseline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Protocol

import polars as pl

from paritywatch.fairness import AuditInputs, build_report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.limits import Limits
from paritywatch.monitoring import windows
from paritywatch.monitoring.alerts.alpha_spending import Alphas, for_long_window
from paritywatch.monitoring.alerts.baselines import Baseline, decision_rule
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.alerts.rate_states import RateState, SecondLook, breaches_in
from paritywatch.monitoring.periods import Window, microseconds, seconds_in
from paritywatch.monitoring.record_codec import KnownGroups
from paritywatch.monitoring.spec import ScheduleSpec

LONG_WINDOWS = tuple(timedelta(days=days) for days in (7, 28, 112, 364))
_LONGER = 1.5
"""A window must be this many times as long as the one before it to be worth its share of alpha."""
_BASELINE_WINDOWS = 4
_BASELINE_ROWS = 1_000, 100_000
"""A baseline takes in more windows until it has the first number of rows, and none after the
second."""


class Records(Protocol):
    """The stored records that a schedule audits."""

    def read(self, window: Window) -> tuple[pl.DataFrame, KnownGroups]:
        """Return a period's records with their times, and the groups that their codes stand for."""

    def time_of(self, window: Window, place: int) -> datetime | None:
        """Return the time of a period's record. Places count from 0, or from -1 for the last."""

    def checksum(self, window: Window) -> str:
        """Return a text that changes whenever a period's records or outcomes do."""


@dataclass(frozen=True)
class Past:
    """The rows that came before a scheduled window, under the spec of that window."""

    records: Records
    spec: AuditSpec
    schedule: ScheduleSpec
    limits: Limits
    start: datetime
    """No earlier row is used."""
    changed_at: datetime | None = None
    """When the spec last changed. Long windows start no earlier."""

    def long_looks(self, own: Window, due_at: datetime, alpha: float) -> list[Look]:
        """Audit the longer windows that end with `own`, sharing `alpha` among them.

        Each is one audit of all its rows, so a subject who returns is still one subject.
        """
        if not (periods := self._long_windows(own)):
            return []
        rows, groups = self.records.read(periods[-1])
        pending = tuple(windows.pending_outcomes(self.spec, own, due_at))
        looks = []
        for period in periods:
            inputs = replace(self._inputs(rows, groups, period), findings=pending)
            alphas = for_long_window(alpha, len(periods))
            looks.append(Look.for_alerts(inputs, period, alphas))
        return looks

    def second_looks(self, rates: Sequence[RateState[Any]]) -> list[SecondLook]:
        """Audit again the window that showed each rate's breach, at the level that it had then."""
        shown_by: defaultdict[tuple[datetime, datetime], list[RateState[Any]]] = defaultdict(list)
        for rate in rates:
            if rate.breach:
                shown_by[rate.breach.window.start, rate.breach.window.end].append(rate)
        found = []
        for (start, end), shown in shown_by.items():
            period = Window(start=start, end=end)
            inputs = self._inputs(*self.records.read(period), period)
            look = Look.for_alerts(inputs, period, Alphas(0, 0))
            for level in {breach.confidence for breach in breaches_in(shown).values()}:
                alike = [rate for rate in shown if rate.breach and rate.breach.confidence == level]
                found.append(SecondLook(replace(look, level=level), alike))
        return found

    def first_windows(self, own: Window, known: Baseline | None, *, close: bool) -> Baseline | None:
        """Return the baseline of the first windows, which ends before `own` begins.

        `known` is the schedule's baseline so far. To `close` it is to keep its end for good.
        """
        if known and (known.source.audit_id or known.rule != decision_rule(self.spec)):
            known = None
        earlier = known.source.window if known else None
        if known and earlier and earlier.start < self.start and not known.withdrawn:
            return known  # Retention has removed some of its rows.
        period = self._first_period(own.start)
        if period is None:
            return None
        closed = False
        overlaps = earlier and earlier.start <= period.start < earlier.end
        if known and earlier and overlaps and (close or known.closed):
            period = Window(start=period.start, end=min(period.end, earlier.end))
            # A drift from undone rows may be none, and must not end the baseline for good.
            closed = not (close and known.withdrawn)
        checksum = self.records.checksum(period)
        if known is None or (earlier, known.checksum) != (period, checksum):
            report = build_report(self._inputs(*self.records.read(period), period))
            known = Baseline.of(report, None, period)
        return known.model_copy(update={"checksum": checksum, "closed": closed, "withdrawn": False})

    @property
    def _length(self) -> timedelta:
        return timedelta(seconds=seconds_in(self.schedule.window or "P1D"))

    def _long_windows(self, own: Window) -> list[Window]:
        earliest = max(self.start, self.changed_at or self.start, own.end - LONG_WINDOWS[-1])
        reach = Window(start=earliest, end=own.end)
        first = self.records.time_of(reach, 0)
        if first is None:
            return []
        if beyond := self.records.time_of(reach, -self.limits.long_window_rows - 1):
            first = beyond + timedelta(microseconds=1)
        periods = [own]
        for length in LONG_WINDOWS:
            start = max(first, own.end - length)
            if own.end - start >= _LONGER * (own.end - periods[-1].start):
                periods.append(Window(start=start, end=own.end))
            elif len(periods) > 1:
                periods[-1] = Window(start=start, end=own.end)
        return periods[1:]

    def _first_period(self, end: datetime) -> Window | None:
        """Return the first few whole windows, so that the baseline has a window's daily cycle."""
        start = self.records.time_of(Window(start=self.start, end=end), 0)
        if start is None:
            return None
        length, (least, most) = self._length, _BASELINE_ROWS

        def end_with(rows: int, latest: datetime) -> datetime | None:
            last = self.records.time_of(Window(start=start, end=latest), rows - 1)
            return last and min(start + ((last - start) // length + 1) * length, latest)

        # The usual windows are searched first, since the history after them may be long.
        usual = min(start + _BASELINE_WINDOWS * length, end)
        if enough := end_with(most, usual):
            return Window(start=start, end=enough)
        if end_with(least, usual):
            return Window(start=start, end=usual)
        return Window(start=start, end=end_with(least, end) or end)

    def _inputs(self, rows: pl.DataFrame, groups: KnownGroups, period: Window) -> AuditInputs:
        rows = rows.filter(pl.col("predicted_us") >= microseconds(period.start))
        return windows.pooled_inputs(rows, self.spec, groups, self.limits, period, self._length)
