"""A year of a deployment's traffic, and its daily schedule run by the service's own code."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import ndtr

from paritywatch.fairness.spec import AuditSpec
from paritywatch.limits import DEFAULT_LIMITS
from paritywatch.monitoring import record_codec, windows
from paritywatch.monitoring.alerts import kinds
from paritywatch.monitoring.alerts.alpha_spending import TickAlphas, for_own_window
from paritywatch.monitoring.alerts.evidence import Tick
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.alerts.past import Past
from paritywatch.monitoring.alerts.state import AlertState
from paritywatch.monitoring.periods import EARLIEST, EPOCH, microseconds
from paritywatch.monitoring.spec import ScheduleSpec

DAY, DAYS, WINDOW, PREVALENCE = timedelta(days=1), 365, 7, 0.3
SCHEDULE = ScheduleSpec(cron="0 0 * * *", window=f"P{WINDOW}D")
GROUPS = {"g": ["a", "b"]}


@dataclass(frozen=True)
class Traffic:
    """Two equal groups. The model selects `b` at `ratio` times the rate of `a`."""

    rows_a_day: int
    ratio: float = 1
    reference_rate: float = 0.3
    labeled: bool = False
    """With labels, the four default criteria decide. Without, statistical parity does."""
    separation: float = 1.6
    """How many standard deviations higher the positive rows score."""
    people: int | None = None
    """Each group's rows come from this many people, who return at random. By default none does."""
    correlation: float = 0.5
    """That of the scores of a person who returns."""
    delays: tuple[int, ...] = (0,)
    """An outcome comes one of these numbers of days late, and a window is revised after each."""
    fault: str | None = None
    """From `fault_day`, the scores are `shuffled` or `zero`, or `ratio` only begins to hold."""
    fault_day: int = 0

    @property
    def spec(self):
        roles = {"label": "y"} if self.labeled else {}
        roles |= {"subject": "who"} if self.people else {}
        return AuditSpec(score="s", sensitive=["g"], reference={"g": "a"}, **roles)

    def cut(self, rate):
        """Return the value that this share of the latent scores exceed."""
        shares = np.array([1 - PREVALENCE, PREVALENCE])
        return brentq(lambda cut: shares @ ndtr([-cut, self.separation - cut]) - rate, -9, 9)


class Year:
    """One run of some traffic. It stands in for the stored records, as they were on `today`."""

    def __init__(self, traffic, random, days=DAYS):
        self.traffic, self.days, self.today = traffic, days, 0
        self.start = datetime(2026, 1, 5, tzinfo=UTC) + int(random.integers(7)) * DAY
        rows = np.arange(days * traffic.rows_a_day)
        self.day, self.group = rows // traffic.rows_a_day, rows % 2
        noise = random.normal(size=len(rows))
        self.who = rows
        if traffic.people:
            self.who = 2 * random.integers(traffic.people, size=len(rows)) + self.group
            own = random.normal(size=2 * traffic.people)[self.who]
            noise = traffic.correlation**0.5 * own + (1 - traffic.correlation) ** 0.5 * noise
        self.label = (random.random(self.who.max() + 1) < PREVALENCE)[self.who].astype(np.int8)
        faulty = self.day >= traffic.fault_day
        cuts = np.array([traffic.cut(traffic.reference_rate * r) for r in (1, traffic.ratio)])
        self.score = ndtr(noise + traffic.separation * self.label - cuts[self.group * faulty])
        if traffic.fault == "shuffled":
            self.score[faulty] = random.permutation(self.score[faulty])
        if traffic.fault == "zero":
            self.score[faulty] = 0
        self.delay = random.choice(traffic.delays, len(rows))
        self.times = microseconds(self.start) + self.day * (DAY // timedelta(microseconds=1))

    def _rows(self, window):
        return slice(
            *self.times.searchsorted([microseconds(window.start), microseconds(window.end)])
        )

    def _known(self, rows):
        return self.day[rows] + self.delay[rows] < self.today

    def read(self, window):
        rows = self._rows(window)
        empty = pl.repeat(None, len(self.day[rows]), dtype=pl.Int8, eager=True)
        cells = record_codec.pack(
            empty, pl.Series(self.score[rows]), empty, [pl.Series(self.group[rows])]
        )
        records = {
            "cells": cells,
            "subject": pl.Series(self.who[rows]).cast(pl.String),
            "label": pl.Series(self.label[rows]).set(pl.Series(~self._known(rows)), None),
            "predicted_us": self.times[rows],
        }
        return pl.DataFrame(records), GROUPS

    def time_of(self, window, place):
        times = self.times[self._rows(window)]
        known = -len(times) <= place < len(times)
        return EPOCH + timedelta(microseconds=int(times[place])) if known else None

    def checksum(self, window):
        return str(self._known(self._rows(window)).sum())

    def audits(self):
        """Return the day, tick and revision of every audit, in the order in which they run."""
        delays = self.traffic.delays
        every = [(t + d, t, r) for t in range(1, self.days + 1) for r, d in enumerate(delays, 1)]
        return sorted(audit for audit in every if audit[0] <= self.days)

    def after(self, state, today, tick, revision=1):
        """Return the schedule's state after one audit."""
        self.today, due_at, spec = today, self.start + tick * DAY, self.traffic.spec
        window, alphas = SCHEDULE.window_at(due_at), TickAlphas.of_tick(SCHEDULE, due_at)
        rows, groups = self.read(window)
        inputs = windows.window_inputs(rows, spec, groups, DEFAULT_LIMITS)
        look = Look.of(inputs, window, for_own_window(alphas.own, revision))
        long_alpha = alphas.long if revision == 1 else None
        past = Past(self, spec, SCHEDULE, DEFAULT_LIMITS, EARLIEST)
        evidence = Tick("audit", due_at, SCHEDULE, long_alpha, state, None).evidence(look, past)
        return kinds.after_success(state, evidence)

    def first_alert(self, kind=None, *, screened=True):
        """Return the day of the first alert, of one kind or of any. It is infinite without one."""
        state, audits = AlertState(), np.array(self.audits())
        for today, tick, revision in (
            audits[_Screen(self).passes(audits)] if screened else audits
        ).tolist():
            state = self.after(state, today, tick, revision)
            if any(kind in (None, each.kind) for each in kinds.conditions_of(state, "UTC")):
                return today
        return np.inf


class _Screen:
    """A quick test that spares the audits which are nowhere near an alert.

    It takes rows as independent, and passes all that are 3.1 standard errors beyond a band or a
    margin. An alert needs about 3.5 at the least. `--unscreened` runs every audit instead.
    """

    _Z, _BINS = 3.1, 20

    def __init__(self, year):
        self.year, self.delays = year, np.array(year.traffic.delays)
        bins = np.minimum((year.score * self._BINS).astype(int), self._BINS - 1)
        shape = len(self.delays), year.days + 1, 2, 2, self._BINS
        cells = self.delays.searchsorted(year.delay), year.day + 1, year.group, year.label, bins
        counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=np.prod(shape))
        self.totals = counts.reshape(shape).cumsum(axis=1)

    def passes(self, audits):
        today, tick, revision = audits.T
        weekly = ((self.year.start.weekday() + tick) % 7 == 0) & (revision == 1)
        first_windows = WINDOW * max(4, -(-1000 // (WINDOW * self.year.traffic.rows_a_day)))
        found = np.zeros(len(audits), bool)
        with np.errstate(all="ignore"):
            before = self._rates(0 * tick, np.clip(tick - WINDOW, 0, first_windows), today)
            for length in (WINDOW, 28, 112, 364):
                now = self._rates(np.maximum(tick - length, 0), tick, today)
                found |= self._near(now, before) & (weekly | (length == WINDOW))
        return found

    def _rates(self, start, end, today):
        """Return each rate with its variance, on the axes (audit, a or b or both)."""
        every, known = 0, 0
        for totals, delay in zip(self.totals, self.delays, strict=True):
            every = every + totals[end] - totals[start]
            known = known + totals[np.clip(today - delay, start, end)] - totals[start]
        every, known = (np.concatenate([c, c.sum(1, keepdims=True)], 1) for c in (every, known))
        half, sizes = self._BINS // 2, known.sum(-1)

        def share(hits, size):
            return hits / size, hits / size * (1 - hits / size) / size

        rates = {"selection": share(every[..., half:].sum((-1, -2)), every.sum((-1, -2)))}
        if self.year.traffic.labeled:
            flagged = known[..., half:].sum(-1)
            fpr, tpr = (share(flagged[..., label], sizes[..., label]) for label in (0, 1))
            right = flagged[..., 1] + sizes[..., 0] - flagged[..., 0]
            negatives, positives = known[..., 0, :], known[..., 1, :]
            pairs = ((negatives.cumsum(-1) - negatives / 2) * positives).sum(-1)
            auc = pairs / sizes.prod(-1)
            rates |= {
                "fpr": fpr,
                "tpr": tpr,
                "accuracy": share(right, sizes.sum(-1)),
                "balanced": ((1 + tpr[0] - fpr[0]) / 2, (tpr[1] + fpr[1]) / 4),
                "auc": (auc, auc * (1 - auc) * (1 / sizes).sum(-1) / 4),
            }
        return rates

    def _near(self, now, before):
        near = np.zeros(len(now["selection"][0]), bool)
        for name, (value, variance) in now.items():
            if name not in ("balanced", "auc"):
                for edge, side in ((0.8, -1), (1.2, 1)):
                    gap = side * (value[:, 1] - edge * value[:, 0])
                    near |= gap > self._Z * np.sqrt(variance[:, 1] + edge**2 * variance[:, 0])
            base, spread = before[name][0], self._Z * np.sqrt(variance + before[name][1])
            if name == "selection":
                margin = SCHEDULE.selection_margin * np.minimum(base, 1 - base)
                near |= (abs(value - base) - margin > spread).any(-1)
            if name in ("balanced", "auc"):
                near |= (base - value - SCHEDULE.performance_margin > spread).any(-1)
        return near
