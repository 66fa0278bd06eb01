"""The minimum detectable effect: the smallest disparity that a schedule would alert on."""

from collections.abc import Sequence
from datetime import timedelta

from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.verdicts.planning import analyze_power
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.group_rates import Key
from paritywatch.schema import Output


class LastingDetectable(Output):
    """The true ratios that open an alert with a power of about 80% if they last for a period."""

    days: float
    """The length of the longest window that the schedule has audited so far."""
    below: float | None
    """Ratios up to this one are detected. It is null if not even 0 would be."""
    above: float | None
    """Ratios from this one up are detected. It is null if none would be."""


class Detectable(Output):
    """The true ratios at which one window opens an alert with a power of about 80%."""

    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group that is compared with the reference."""
    rate: RateName
    """The rate that is compared. Only rates that are judged on their ratio are listed."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    below: float | None
    """Ratios up to this one are detected. It is null if not even 0 would be."""
    above: float | None
    """Ratios from this one up are detected. It is null if not even a rate of 1 in the group would
    be."""
    lasting: LastingDetectable | None = None
    """The same for a gap that lasts, whose evidence adds up across windows. It is null until the
    schedule has audited a long window."""


def smallest_detectable(
    looks: Sequence[Look], earlier: Sequence[Detectable] = ()
) -> list[Detectable]:
    """Return the minimum detectable effect for each deciding rate that is judged on its ratio.

    A tick without long windows keeps the `earlier` figures for gaps that last.
    """
    lasting = {(e.attribute, e.group, e.rate, e.class_name): e.lasting for e in earlier}
    if len(looks) > 1:
        days = round((looks[-1].window.end - looks[-1].window.start) / timedelta(days=1), 2)
        lasting = {
            key: LastingDetectable(days=days, below=below, above=above)
            for key, (below, above) in _limits(looks[-1]).items()
        }
    return [
        Detectable(
            attribute=key[0],
            group=key[1],
            rate=key[2],
            class_name=key[3],
            below=below,
            above=above,
            lasting=lasting.get(key),
        )
        for key, (below, above) in _limits(looks[0]).items()
    ]


def _limits(look: Look) -> dict[Key, tuple[float | None, float | None]]:
    gaps = {key: gap for key, gap in look.gaps.items() if gap.band.judged_on == "ratio"}
    defined = [gap for gap in gaps.values() if gap.verdict != "undefined"]
    plans = analyze_power(defined, look.confidence)
    return {
        key: (plan.detectable_below, plan.detectable_above)
        if (plan := plans.get(gap))
        else (None, None)
        for key, gap in gaps.items()
    }
