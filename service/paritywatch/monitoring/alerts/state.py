"""All that a schedule remembers of its audits in order to open and resolve alerts."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from paritywatch.monitoring.alerts.baselines import Baseline
from paritywatch.monitoring.alerts.conditions import AlertKind, Breach
from paritywatch.monitoring.alerts.detectable_effect import Detectable
from paritywatch.monitoring.alerts.drift_state import DriftState
from paritywatch.monitoring.alerts.missing_data import ExpectedGroups, Sighting
from paritywatch.monitoring.alerts.rate_states import RateState


class Failure(BaseModel):
    """The latest scheduled audit that failed."""

    audit_id: str
    due_at: datetime
    since: datetime | None = None
    """When the first of the failures in a row was due."""


class AlertState(BaseModel):
    """The stored state of a schedule. `kinds` has the rules by which it changes."""

    # The aliases are the keys of the stored JSON.
    model_config = ConfigDict(serialize_by_alias=True)

    evidence_from: datetime | None = None
    """For a schedule of version 0.1.0, the time of its upgrade. No earlier row is in its baseline
    or its long windows, so that the upgrade opens no alert."""
    latest_due_at: datetime | None = None
    latest_audit_id: str | None = None
    """The audit of the latest window, which `no_data` and `detectable` describe."""
    changed_at: datetime | None = None
    """When the spec last changed before the latest window's end."""
    detectable: list[Detectable] | None = None
    baseline: Baseline | None = None
    carried: Baseline | None = None
    """What still holds of the baseline from before the threshold changed."""

    rates: list[RateState[Breach]] = Field(default=[], alias="standings")
    drift: dict[AlertKind, DriftState] = {}
    no_data: str | None = None
    last_data: Sighting | None = None
    expected_groups: ExpectedGroups = Field(default=ExpectedGroups(), alias="attendance")
    failure: Failure | None = None
    hides_figures: bool = False
    """Whether the deployment has `suppress_below`, under which no figure here may be shown."""

    def is_latest(self, due_at: datetime) -> bool:
        """Tell whether no window that was due later has been audited."""
        return self.latest_due_at is None or self.latest_due_at <= due_at

    @property
    def to_judge_again(self) -> list[RateState[Any]]:
        """The rates whose breaches rested on rows that an undone batch has changed."""
        shifted = [rate for own in self.drift.values() for rate in own.rates]
        every: list[RateState[Any]] = [*self.rates, *shifted]
        return [rate for rate in every if rate.undone_at]

    @property
    def has_drifted(self) -> bool:
        """Whether any rate has left the baseline."""
        return any(each.shifts for each in self.drift.values())
