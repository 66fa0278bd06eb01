"""The minimum detectable effect: the smallest disparity that one window would alert on."""

from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.verdicts.planning import analyze_power
from paritywatch.monitoring.looks import Look
from paritywatch.schema import Output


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


def smallest_detectable(look: Look) -> list[Detectable]:
    """Return the minimum detectable effect for each deciding rate that is judged on its ratio."""
    gaps = {key: gap for key, gap in look.gaps.items() if gap.band.judged_on == "ratio"}
    defined = [gap for gap in gaps.values() if gap.verdict != "undefined"]
    plans = analyze_power(defined, look.confidence)
    return [
        Detectable(
            attribute=attribute,
            group=group,
            rate=rate,
            class_name=class_name,
            below=plans[gap].detectable_below if gap in plans else None,
            above=plans[gap].detectable_above if gap in plans else None,
        )
        for (attribute, group, rate, class_name), gap in gaps.items()
    ]
