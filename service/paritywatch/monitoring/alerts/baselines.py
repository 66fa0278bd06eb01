"""The baseline that a deployment's later windows are compared with."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import ndtri, stdtrit

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring.group_rates import Key, main_rates, members_of
from paritywatch.monitoring.periods import Window
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.schema import Output
from paritywatch.stats.intervals import Interval, wilson
from paritywatch.stats.power import effective_size


class BaselineSource(Output):
    """Where a baseline comes from."""

    audit_id: str | None
    """The audit that was chosen, or a probe's first. It is null for the first windows."""
    window: Window | None
    """The period of its rows. It is null for an audit of a dataset."""
    rows: int
    """The number of its predictions."""


class BaselineRate(BaseModel):
    """One rate of a baseline, with the report's interval."""

    key: Key
    estimate: Estimate
    confidence: float
    subjects: int


class Baseline(BaseModel):
    """Each group's rates in a baseline. They are kept, so they outlive its rows and its audit."""

    source: BaselineSource
    rates: list[BaselineRate]
    rule: str
    """The `decision_rule` under which the rates were measured."""
    of_probe: bool = False
    checksum: str = ""
    """For the first windows, this changes whenever their rows do."""
    closed: bool = False
    """Whether the first windows were cut short, so as to take in no rows of a fault."""
    withdrawn: bool = False
    """Whether some of its predictions have been undone, so that it must not outlive its rows."""

    @classmethod
    def of(cls, report: Report, audit_id: str | None, window: Window | None) -> Self:
        """Take a baseline from a report."""
        spec = report.provenance.spec
        return cls(
            source=BaselineSource(audit_id=audit_id, window=window, rows=report.rows.used),
            rates=[
                BaselineRate(
                    key=(*member, *rate),
                    estimate=estimate,
                    confidence=spec.confidence,
                    subjects=group.subjects,
                )
                for member, group in members_of(report)
                for rate, estimate in main_rates(group).items()
            ],
            rule=decision_rule(spec),
            of_probe=window is not None and window.start == window.end,
        )

    @cached_property
    def by_key(self) -> dict[Key, BaselineRate]:
        """The rates, by their keys."""
        return {rate.key: rate for rate in self.rates}

    def without_decisions(self) -> "Baseline":
        """Return only the rates that no threshold affects."""
        rates = [r for r in self.rates if RATES[r.key[2]].needs_scores or RATES[r.key[2]].is_mean]
        return Baseline(source=self.source, rates=rates, rule=self.rule, of_probe=self.of_probe)

    def with_rates_of(self, other: "Baseline") -> "Baseline":
        """Return the baseline with another's rates in the place of its own."""
        rates = list((self.by_key | other.by_key).values())
        return Baseline(source=self.source, rates=rates, rule=self.rule, of_probe=self.of_probe)

    def continues(self, other: "Baseline | None") -> bool:
        """Tell whether this is the other baseline, perhaps with more or fewer rows or outcomes."""
        if other is None or (self.rule, self.source.audit_id) != (
            other.rule,
            other.source.audit_id,
        ):
            return False
        own, earlier = self.source.window, other.source.window
        if own is None or earlier is None or own == earlier:
            return True
        return earlier.start <= own.start < earlier.end

    def precedes(self, window: Window) -> bool:
        """Tell whether a window is later than the baseline, as it must be to have drifted."""
        own = self.source.window
        return own is None or (window.start >= own.start and window.end > own.end)

    def interval(self, key: Key, confidence: float) -> Interval:
        """Return a rate's interval at another confidence than the report's."""
        rate = self.by_key[key]
        value, low, high = np.array([rate.estimate.value, *ends(rate.estimate)], float)
        freedom, tail = np.asarray(rate.subjects - 1.0), (1 + confidence) / 2
        if RATES[key[2]].is_mean:
            stretch = stdtrit(freedom, tail) / ndtri((1 + rate.confidence) / 2)
            return Interval(
                value, value - stretch * (value - low), value + stretch * (high - value)
            )
        size = effective_size(Interval(value, low, high), rate.confidence)
        return wilson(value, size, freedom, confidence)


def decision_rule(spec: AuditSpec) -> str:
    """Describe how scores become decisions. Rates under different rules cannot be compared."""
    if spec.task != "regression" and spec.prediction is not None:
        return "decisions from a column"
    if not spec.makes_decisions:
        return "no decisions"
    direction = "lowest" if spec.lower_is_positive else "highest"
    extent = f"`threshold` {spec.threshold:.15g}" if spec.top is None else f"`top` {spec.top:.15g}"
    return f"the {direction} scores by {extent}"


def check_suits(baseline: Baseline, report: Report, spec: AuditSpec) -> None:
    """Refuse a chosen audit that a deployment's windows cannot be compared with."""
    own, hint = report.provenance.spec, "Choose another as the baseline."
    if not baseline.rates:
        raise InputError(f"That audit has no rate of selection or of error. {hint}")
    if own.suppress_below:
        raise InputError(f"That audit hides figures under `suppress_below`. {hint}")
    for field in ("task", "classes", "unit", "unlabeled"):
        if getattr(own, field) != getattr(spec, field):
            raise InputError(f"That audit and this deployment differ in `{field}`. {hint}")
    if missing := [column for column in spec.sensitive if column not in own.sensitive]:
        raise InputError(f"That audit has no sensitive column {missing[0]!r}. {hint}")
    if not baseline.of_probe and baseline.rule != decision_rule(spec):
        raise InputError(
            f"That audit has {baseline.rule}, but this deployment has {decision_rule(spec)}. {hint}"
        )
