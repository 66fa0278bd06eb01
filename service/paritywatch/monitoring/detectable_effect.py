"""The minimum detectable effect: the smallest disparity that one window would alert on."""

import math

import numpy as np
from scipy.special import ndtri

from paritywatch.arrays import Floats
from paritywatch.fairness.metrics.rates import RATES, Proportion, RateName
from paritywatch.fairness.verdicts.band import outside
from paritywatch.monitoring.alpha_spending import Key, Look
from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output
from paritywatch.stats import intervals

POWER = 0.8
_SIZES = np.geomspace(1e-3, 1e9, 80)
_STEPS = 160


class Detectable(Output):
    """The true ratios at which one window opens an alert with a power of about 80%."""

    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group that is compared with the reference."""
    rate: RateName
    """The rate that is compared. Only rates that are proportions are listed."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    below: float | None
    """Ratios up to this one are detected. It is null if not even 0 would be."""
    above: float | None
    """Ratios from this one up are detected. It is null if not even a rate of 1 in the group would
    be."""


def smallest_detectable(look: Look) -> list[Detectable]:
    """Return the minimum detectable effect for each deciding rate that is a proportion."""
    keys = [key for key in look.reported if isinstance(RATES[key[2]].formula, Proportion)]
    return [_detectable(key, look) for key in keys]


def _detectable(key: Key, look: Look) -> Detectable:
    (attribute, group, rate, class_name), reported = key, look.reported[key][0]
    reference, (low, high) = reported.component.reference_rate.value, reported.comparison.band
    below = above = None
    if reference and reported.component.group_rate.value is not None:
        lower = _detected(np.linspace(0, low, _STEPS), reference, key, look)
        below = math.floor(100 * lower.max()) / 100 if lower.size else None
        if reference * high < 1:
            higher = _detected(np.geomspace(high, 1 / reference, _STEPS), reference, key, look)
            above = math.ceil(100 * higher.min()) / 100 if higher.size else None
    return Detectable(
        attribute=attribute, group=group, rate=rate, class_name=class_name, below=below, above=above
    )


def _detected(ratios: Floats, reference: float, key: Key, look: Look) -> Floats:
    """Return the true ratios, all on one side of the band, that alert with at least `POWER`."""
    reported, adjusted = look.reported[key][0].component, look.adjusted[key].component
    band = look.adjusted[key].comparison.band
    edge, inward = (band[0], 1) if ratios[0] < 1 else (band[1], -1)
    level, group = look.report.provenance.spec.confidence, np.minimum(ratios * reference, 1)
    # The alert turns on group − edge·reference. Each rate shifts by its share of that variance.
    variances = (
        group * (1 - group) / _effective_size(reported.group_rate, level),
        reference * (1 - reference) / _effective_size(reported.reference_rate, level),
    )
    deviation = np.sqrt(variances[0] + edge**2 * variances[1])
    step = inward * ndtri(POWER) / np.maximum(deviation, 1e-12)
    shifted = (group + step * variances[0], reference - step * edge * variances[1])
    first, second = (
        intervals.wilson(
            np.clip(rate, 0, 1), _effective_size(seen, look.confidence), None, look.confidence
        )
        for rate, seen in zip(shifted, (adjusted.group_rate, adjusted.reference_rate), strict=True)
    )
    _, low, high = intervals.ratio(first, second)
    return ratios[outside(low, high, band)]


def _effective_size(rate: Estimate, confidence: float) -> Floats:
    """Return the effective sample size: how many independent rows give an interval as wide."""
    _, low, high = intervals.wilson(np.array(rate.value), _SIZES, None, confidence)
    width = (rate.high or 0) - (rate.low or 0)
    return np.asarray(np.exp(np.interp(-np.log(width), -np.log(high - low), np.log(_SIZES))))
