"""Drift: the rates that a look shows to have moved from the baseline by more than a margin."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from paritywatch.fairness.explain.wording import about
from paritywatch.fairness.metrics.measurements import Measurements, OneVsRestRates
from paritywatch.fairness.metrics.rates import RATES, Proportion, RateName
from paritywatch.monitoring.alerts.baselines import Baseline
from paritywatch.monitoring.alerts.conditions import Shift
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.group_rates import EVERYONE, Key, Member
from paritywatch.monitoring.spec import ScheduleSpec
from paritywatch.reporting.estimate import Estimate
from paritywatch.stats.intervals import Interval, difference

Margin = Callable[[ScheduleSpec, float], float]
"""A function from a schedule and a baseline's rate to the largest change that raises no alert."""


@dataclass(frozen=True)
class Drift:
    """The rates that one kind of alert watches. A change for the better raises none."""

    margins: Mapping[RateName, Margin]
    in_people: tuple[RateName, ...]
    """The shares of people by whose change a shift is sized. The largest counts."""


@dataclass(frozen=True)
class _Reading:
    """One rate of one group in a look. `group` is its position among those of `measured`."""

    key: Key
    measured: Measurements
    group: int
    baseline: Baseline

    def now(self, confidence: float) -> Interval:
        _, _, rate, class_name = self.key
        statistic = self.measured.views(rate)[class_name].statistic(rate)
        return Interval(*(end[self.group] for end in statistic.at(confidence)))

    def change(self, confidence: float) -> Interval:
        """Subjects who are in both periods only make the true interval narrower than this."""
        return difference(self.now(confidence), self.baseline.interval(self.key, confidence))

    @property
    def before(self) -> float:
        return self.baseline.by_key[self.key].estimate.value or 0.0

    @property
    def value(self) -> float:
        return float(self.now(self.baseline.by_key[self.key].confidence).value)

    def beyond(self, low: float, high: float, margin: float) -> bool:
        """Tell whether all changes from `low` to `high` pass the margin, in a way that matters."""
        better = RATES[self.key[2]].better
        return (high < -margin and better != "lower") or (low > margin and better != "higher")


@dataclass(frozen=True)
class BaselineComparison:
    """The comparison of a schedule's looks with its baseline, for one kind of alert."""

    drift: Drift
    baseline: Baseline
    schedule: ScheduleSpec
    audit_id: str
    share: float
    """The fraction of a look's alpha for drift that this kind may spend."""
    shifted: Mapping[Key, Shift]
    """The rates that earlier audits have shown to have moved."""

    def find_shifts(self, look: Look) -> dict[Key, Shift | None]:
        """Return a shift for each rate that has surely moved, and None for each that has not."""
        readings = list(self._readings(look))
        confidence = look.confidence_for(look.alphas.drift * self.share, len(readings))
        found: dict[Key, Shift | None] = {}
        for reading in readings:
            margin = self.drift.margins[reading.key[2]](self.schedule, reading.before)
            moved = reading.value - reading.before
            if not reading.beyond(moved, moved, margin):
                if self._is_in_order(reading, margin, look.judgment.spec.confidence):
                    found[reading.key] = None
                continue
            _, low, high = map(float, reading.change(confidence))
            if reading.beyond(low, high, margin):
                found[reading.key] = self._shift(look, reading, readings, margin, confidence)
        return found

    def _readings(self, look: Look) -> Iterator[_Reading]:
        least = max(look.judgment.spec.min_subjects, 1)
        for member, measured, group in _members(look):
            for rate in filter(look.trusts, self.drift.margins):
                for class_name in measured.views(rate):
                    key = (*member, rate, class_name)
                    known = key in self.baseline.by_key and _is_measured(look, rate)
                    if known and measured.subjects[group] >= least:
                        reading = _Reading(key, measured, group, self.baseline)
                        if not math.isnan(reading.value):
                            yield reading

    def _is_in_order(self, reading: _Reading, margin: float, confidence: float) -> bool:
        """Tell whether a rate that seems within the margin surely is, or has surely come back.

        A small baseline is too uncertain for the first, however many rows come later.
        """
        _, low, high = map(float, reading.change(confidence))
        if not (reading.beyond(low, low, margin) or reading.beyond(high, high, margin)):
            return True
        shift, now = self.shifted.get(reading.key), reading.now(confidence)
        return shift is not None and not now.low <= shift.value <= now.high

    def _shift(
        self, look: Look, own: _Reading, readings: list[_Reading], margin: float, confidence: float
    ) -> Shift:
        attribute, group, rate, class_name = own.key
        others = [
            (each.value - each.before, each.measured.rows[each.group])
            for each in readings
            if each.measured is own.measured and each.key[2:] == own.key[2:] and each is not own
        ]
        changes, rows = np.reshape(others, (-1, 2)).T
        people, impact = self._size(look, own)
        return Shift(
            attribute=attribute or None,
            group=group or None,
            rate=rate,
            class_name=class_name,
            baseline=own.before,
            value=own.value,
            estimate=Estimate.of(*map(float, own.change(confidence))),
            margin=margin,
            confidence=confidence,
            change_in_others=np.average(changes, weights=rows) if others else None,
            audit_id=self.audit_id,
            window=look.window,
            people=people,
            impact=impact,
        )

    def _size(self, look: Look, shifted: _Reading) -> tuple[int, str | None]:
        """Count the people who are treated otherwise than at the baseline, or else all of them."""
        measured, group, class_name = shifted.measured, shifted.group, shifted.key[3]
        sizes = []
        for rate in self.drift.in_people:
            key, view = (*shifted.key[:2], rate, class_name), measured.views(rate).get(class_name)
            formula, known = RATES[rate].formula, key in self.baseline.by_key
            if not (known and _is_measured(look, rate) and isinstance(view, OneVsRestRates)):
                continue
            reading = _Reading(key, measured, group, self.baseline)
            moved = reading.value - reading.before
            if isinstance(formula, Proportion) and reading.beyond(moved, moved, 0):
                share = view.rows.denominator_shares(formula)[group]
                count = about(abs(moved) * share * measured.subjects[group])
                people = "person" if count == 1 else "people"
                words = f"{'more' if moved > 0 else 'fewer'} {people} {RATES[rate].people}"
                sizes.append((count, f"about {count:,} {words}"))
        counted = [size for size in sizes if size[0]]
        return max(counted) if counted else (measured.subjects[group], None)


def _members(look: Look) -> Iterator[tuple[Member, Measurements, int]]:
    yield EVERYONE, look.everyone, 0
    for measured in look.judgment.cases:
        for group, name in enumerate(measured.grouping.groups.names):
            yield (measured.grouping.name, name), measured, group


def _is_measured(look: Look, rate: RateName) -> bool:
    """Tell whether a deployment has a rate that its baseline has, which may be a dataset's."""
    spec = look.judgment.spec
    if rate != "selection_rate" and spec.label is None:
        return False
    if RATES[rate].is_mean:
        return spec.task == "regression" and spec.prediction is not None
    return spec.score is not None if RATES[rate].needs_scores else spec.makes_decisions
