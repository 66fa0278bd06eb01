"""The reasons for alerts, with the figures that support them."""

import json
from datetime import datetime
from typing import Literal

from pydantic import Field

from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.monitoring.periods import Window
from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output

AlertKind = Literal["unfair", "no_data", "audit_failed", "performance_drop", "selection_shift"]


class RateEvidence(Output):
    """What a window has shown of one rate."""

    rate: RateName
    """The rate that is compared."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    confidence: float
    """The level of the interval in `estimate`."""
    estimate: Estimate
    """The estimate, with the alert's adjusted interval, which is wider than the report's."""
    audit_id: str
    """The latest audit that showed it."""
    window: Window
    """The rows that showed it: that audit's window, or a longer one with the same end."""
    since: datetime | None = None
    """The start of the first window that showed it. It and the next two fields are null if version
    0.1.0 stored them."""
    people: int | None = None
    """About how many more or fewer people of `window` it makes, or else how many it concerns."""
    impact: str | None = None
    """What `people` counts, in words. It is null if the rate is no share of people."""


class Breach(RateEvidence):
    """A rate that lies outside the band, even after adjusting for repeated testing."""

    criteria: list[CriterionName]
    """The deciding criteria that compare this rate."""
    reference: str
    """The group that it is compared with."""
    judged_on: Literal["ratio", "difference"]
    """Whether `estimate` is a ratio or a difference."""
    band: list[float]
    """The lowest and highest fair value."""
    group_rate: float | None = None
    """The rate in the group."""
    reference_rate: float | None = None
    """The rate in the reference group."""


class Shift(RateEvidence):
    """A rate that has moved from the baseline. Its `estimate` is `value` − `baseline`."""

    attribute: str | None
    """The sensitive column or the intersection. It is null for all rows together."""
    group: str | None
    """The group. It is null for all rows together."""
    baseline: float
    """The rate in the baseline."""
    value: float
    """The rate in `window`."""
    margin: float
    """The largest change that raises no alert, in the rate's own units."""
    change_in_others: float | None
    """The mean change in the attribute's other groups, if it has any."""


class AlertCondition(Output):
    """A reason for an alert. It holds figures and groups' names, and nothing of any row."""

    kind: AlertKind
    """The kind of alert. `no_data` means no rows, no reference or no outcomes, or a group that has
    disappeared."""
    attribute: str | None = None
    """The sensitive column or the intersection, if it is about one group."""
    group: str | None = None
    """The group that differs from the reference or from its baseline, or that has vanished."""
    message: str
    """One sentence that says what changed, for whom, since when and for how many people."""
    since: datetime | None = None
    """The time that `message` gives as the beginning. It is null if that is not known."""
    people: int | None = None
    """The number of people that `message` gives, if any."""
    audit_id: str | None = None
    """The latest audit that showed it."""
    breaches: list[Breach] = Field(default=[])
    """If unfair, the rates that are outside the band."""
    shifts: list[Shift] = Field(default=[])
    """If a performance drop or a selection shift, the rates that have left the baseline."""

    @property
    def topic(self) -> str:
        """The deduplication key. A schedule has at most one open alert for each."""
        return json.dumps([self.kind, self.attribute, self.group], ensure_ascii=False)
