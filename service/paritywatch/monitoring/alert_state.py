"""The state that a schedule's audits have established, and the alert conditions that follow.

A rate is in breach from a window whose adjusted interval lies wholly outside the band, until one
whose reported interval lies wholly inside. A window that shows neither changes nothing. Audits end
in any order and old windows are revised, so the latest window counts, not the last audit to finish.
"""

import json
from collections import defaultdict
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import Report
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.monitoring.detectable_effect import Detectable, smallest_detectable
from paritywatch.monitoring.expected_groups import ExpectedGroups
from paritywatch.monitoring.looks import Key, Look
from paritywatch.monitoring.most_favored import leading_rates
from paritywatch.monitoring.periods import Window
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.format import number, quantity, series
from paritywatch.schema import Output

AlertKind = Literal["unfair", "no_data", "audit_failed"]


class Breach(Output):
    """A rate that lies outside the band, even after adjusting for repeated testing."""

    rate: RateName
    """The rate that is compared."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    criteria: list[CriterionName]
    """The deciding criteria that compare this rate."""
    reference: str
    """The group that it is compared with."""
    judged_on: Literal["ratio", "difference"]
    """Whether `estimate` is a ratio or a difference."""
    estimate: Estimate
    """The estimate, with the alert's adjusted interval, which is wider than the report's."""
    confidence: float
    """The level of that interval."""
    band: list[float]
    """The lowest and highest fair value."""
    audit_id: str
    """The audit of the latest window that showed it."""
    window: Window
    """The latest window that showed the breach."""


class AlertCondition(Output):
    """A reason for an alert. It holds figures and groups' names, and nothing of any row."""

    kind: AlertKind
    """The kind of alert. `no_data` means no rows, no reference or no outcomes, or a group that has
    disappeared."""
    attribute: str | None
    """The sensitive column or the intersection, if it is about one group."""
    group: str | None
    """The group that differs from the reference, or that has vanished."""
    message: str
    """What is wrong, in a sentence or two."""
    breaches: list[Breach]
    """If unfair, the rates that are outside the band."""

    @property
    def topic(self) -> str:
        """The deduplication key. A schedule has at most one open alert for each."""
        return json.dumps([self.kind, self.attribute, self.group], ensure_ascii=False)


class RateState(BaseModel):
    """The latest conclusive result for one rate of one group."""

    key: Key
    due_at: datetime
    breach: Breach | None


class Failure(BaseModel):
    """The latest scheduled audit that failed."""

    audit_id: str
    due_at: datetime


class AlertState(BaseModel):
    """Everything that a schedule remembers of its audits in order to open and resolve alerts."""

    # The aliases are the keys of the stored JSON.
    model_config = ConfigDict(serialize_by_alias=True)

    rates: list[RateState] = Field(default=[], alias="standings")
    latest_due_at: datetime | None = None
    """The due time of the latest window, which `no_data` and `detectable` describe."""
    no_data: str | None = None
    detectable: list[Detectable] | None = None
    expected_groups: ExpectedGroups = Field(default=ExpectedGroups(), alias="attendance")
    failure: Failure | None = None

    def after(self, look: Look, audit_id: str, window: Window, due_at: datetime) -> Self:
        """Return the state after an audit has succeeded."""
        rates = {rate.key: rate for rate in self.rates}
        found = {key: gap.verdict for key, gap in look.gaps.items()} | leading_rates(look.report)
        for key, verdict in found.items():
            earlier = rates.get(key)
            unfair = verdict == "unfair" and look.gaps[key].unfair_at(look.confidence)
            conclusive = unfair or (verdict == "fair" and look.trusts(key[2]))
            if conclusive and (earlier is None or earlier.due_at <= due_at):
                breach = _breach(look, key, audit_id, window) if unfair else None
                rates[key] = RateState(key=key, due_at=due_at, breach=breach)
        changes: dict[str, object] = {"rates": list(rates.values())}
        no_data = _no_data_reason(look.report, delayed=window.end < due_at)
        if no_data is None:  # or an empty window would also open an alert for every group
            changes["expected_groups"] = self.expected_groups.after(look.report, due_at)
        if self.failure and self.failure.due_at <= due_at:
            changes["failure"] = None
        if self.latest_due_at is None or self.latest_due_at <= due_at:
            detectable = smallest_detectable(look)
            changes |= {"latest_due_at": due_at, "no_data": no_data, "detectable": detectable}
        return self.model_copy(update=changes)

    def after_failure(self, audit_id: str, due_at: datetime) -> Self:
        """Return the state after an audit has failed."""
        if self.failure and self.failure.due_at > due_at:
            return self
        return self.model_copy(update={"failure": Failure(audit_id=audit_id, due_at=due_at)})

    def without(self, condition: AlertCondition) -> Self:
        """Return the state as if the condition had never held. A later audit can raise it again."""
        about = (condition.attribute, condition.group)
        if condition.kind == "no_data" and condition.group is not None:
            return self.model_copy(update={"expected_groups": self.expected_groups.without(about)})
        if condition.kind == "unfair":
            kept = [rate for rate in self.rates if rate.key[:2] != about]
            return self.model_copy(update={"rates": kept})
        field = "no_data" if condition.kind == "no_data" else "failure"
        return self.model_copy(update={field: None})

    def conditions(self) -> list[AlertCondition]:
        """Return the conditions that hold. A group's breaches make one, so that it pages once."""
        breaches: defaultdict[tuple[str, str], list[Breach]] = defaultdict(list)
        for rate in self.rates:
            if rate.breach:
                breaches[rate.key[:2]].append(rate.breach)
        conditions = [_unfair(*about, its_breaches) for about, its_breaches in breaches.items()]
        if self.no_data:
            conditions.append(_operational("no_data", self.no_data))
        for attribute, group in self.expected_groups.vanished():
            reason = (
                f"In {attribute}, the latest window has no rows of {group!r}, unlike earlier ones."
            )
            conditions.append(_operational("no_data", reason, attribute, group))
        if self.failure:
            # The error itself can quote a cell.
            reason = f"A scheduled audit failed. GET /v1/audits/{self.failure.audit_id} says why."
            conditions.append(_operational("audit_failed", reason))
        return conditions


def _breach(look: Look, key: Key, audit_id: str, window: Window) -> Breach:
    gap = look.gaps[key]
    strict = gap.at(look.confidence)
    _, low, high = strict.ratio if gap.band.judged_on == "ratio" else strict.difference
    return Breach(
        rate=gap.rate,
        class_name=gap.class_name,
        criteria=look.criteria[gap],
        reference=gap.names[1],
        judged_on=gap.band.judged_on,
        estimate=Estimate.of(gap.judged[0], low, high),
        confidence=look.confidence,
        band=list(gap.band.edges),
        audit_id=audit_id,
        window=window,
    )


def _no_data_reason(report: Report, *, delayed: bool) -> str | None:
    """Return why the audit could compare nothing, if so. Only a delayed window needs labels."""
    if not report.rows.used:
        return "The latest window holds no predictions."
    needs_labels = any(CRITERIA[name].needs_labels for name in report.provenance.spec.criteria)
    if delayed and needs_labels and report.rows.unlabeled == report.rows.used:
        return "No prediction in the latest window has an outcome, though its delay has passed."
    for attribute in report.attributes:
        deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
        verdicts = {part.verdict for comparison in deciding for part in comparison.components}
        if len(attribute.columns) == 1 and verdicts <= {"undefined"}:
            reason = deciding[0].reason if deciding else "It has rows of one group at most."
            return f"In the latest window, nothing can be compared by {attribute.name}. {reason}"
    return None


def _operational(
    kind: AlertKind, message: str, attribute: str | None = None, group: str | None = None
) -> AlertCondition:
    return AlertCondition(kind=kind, attribute=attribute, group=group, message=message, breaches=[])


def _unfair(attribute: str, group: str, breaches: list[Breach]) -> AlertCondition:
    def figure(breach: Breach) -> str:
        value = breach.estimate.value
        in_units = RATES[breach.rate].is_mean and breach.judged_on == "difference"
        written = (quantity if in_units else number)(value, breach.band)
        amount = "without bound" if value is None else f"of {written}"
        return f"{rate_words(breach.rate, breach.class_name)} (a {breach.judged_on} {amount})"

    message = (
        f"In {attribute}, {group!r} is outside the band against {breaches[0].reference!r} in "
        f"{series([figure(breach) for breach in breaches])}."
    )
    return AlertCondition(
        kind="unfair", attribute=attribute, group=group, message=message, breaches=breaches
    )
