"""The evidence of one tick: its own window, long windows that end with it, and the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from paritywatch.monitoring.alerts.baselines import Baseline, decision_rule
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.alerts.past import Past
from paritywatch.monitoring.alerts.rate_states import SecondLook
from paritywatch.monitoring.alerts.state import AlertState
from paritywatch.monitoring.group_rates import Member
from paritywatch.monitoring.spec import ScheduleSpec


@dataclass(frozen=True)
class Evidence:
    """All that one scheduled audit contributes to its schedule's alerts."""

    audit_id: str
    due_at: datetime
    schedule: ScheduleSpec
    looks: Sequence[Look]
    """The audit's own window comes first, and then any longer ones by their length."""
    baseline: Baseline | None
    carried: Baseline | None
    """The rates of an earlier baseline that no threshold affects, and so outlast a new one."""
    retired: Sequence[Member]
    changed_at: datetime | None
    """When the spec last changed before the window's end."""
    second_looks: Sequence[SecondLook] = ()

    @property
    def compared_with(self) -> Baseline | None:
        """The baseline, with the rates that are carried over."""
        if self.baseline and self.carried:
            return self.baseline.with_rates_of(self.carried)
        return self.baseline or self.carried


@dataclass(frozen=True)
class Tick:
    """A scheduled audit, with what its schedule and its deployment knew when it began."""

    audit_id: str
    due_at: datetime
    schedule: ScheduleSpec
    long_alpha: float | None
    state: AlertState
    chosen: Baseline | None
    """The deployment's baseline, if an audit has been chosen for it."""
    retired: Sequence[Member] = ()

    def evidence(self, own: Look, past: Past) -> Evidence:
        """Add the long windows and the baseline to the look at the tick's own window."""
        looks = [own]
        if self.long_alpha is not None and self.schedule.probe is None:
            looks += past.long_looks(own.window, self.due_at, self.long_alpha)
        undone = self.state.to_judge_again if self.state.is_latest(self.due_at) else []
        return Evidence(
            audit_id=self.audit_id,
            due_at=self.due_at,
            schedule=self.schedule,
            looks=looks,
            baseline=self._baseline(own, past),
            carried=self._carried(own),
            retired=self.retired,
            changed_at=past.changed_at,
            second_looks=past.second_looks(undone),
        )

    def _carried(self, own: Look) -> Baseline | None:
        """A new threshold must not make a model that has stopped ranking its own baseline."""
        earlier, carried, probes = (
            self.state.baseline,
            self.state.carried,
            bool(self.schedule.probe),
        )
        if self.chosen and self.chosen.of_probe == probes:
            earlier = self.chosen
        elif carried and (probes or carried.source.audit_id is None):
            return carried
        if earlier and not earlier.withdrawn and earlier.rule != decision_rule(own.judgment.spec):
            return earlier.without_decisions()
        return None

    def _baseline(self, own: Look, past: Past) -> Baseline | None:
        """A probe's dataset is another population than the live rows, so each has its own."""
        probes, known = self.schedule.probe is not None, self.state.baseline
        for baseline in (self.chosen, known if probes else None):
            suits = baseline and baseline.of_probe == probes
            if baseline and suits and baseline.rule == decision_rule(own.judgment.spec):
                return baseline
        if probes:
            return Baseline.of(own.report, self.audit_id, own.window)
        return past.first_windows(own.window, known, close=self.state.has_drifted)
