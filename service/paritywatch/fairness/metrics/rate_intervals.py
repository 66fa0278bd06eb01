"""Each rate's interval, which follows from the form of its formula."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.fairness.metrics.rates import (
    Difference,
    Formula,
    Mean,
    MonotoneTransform,
    Proportion,
    Ratio,
    proportions_in,
)
from paritywatch.stats import contrasts
from paritywatch.stats.intervals import Interval
from paritywatch.stats.proportions import ContingencyTable, modified_wilson
from paritywatch.stats.statistic import Statistic


def estimate_rates(formulas: Sequence[Formula], table: ContingencyTable) -> list[Statistic]:
    """Estimate each formula in each group. A proportion that several use is estimated once."""
    needed = needed_proportions(formulas)
    plain = dict(zip(needed, table.proportions([each.cells for each in needed]), strict=True))
    return from_proportions(formulas, plain)


def needed_proportions(formulas: Sequence[Formula]) -> list[Proportion]:
    """Return the distinct proportions that the formulas are made of."""
    return list(dict.fromkeys(each for formula in formulas for each in proportions_in(formula)))


def from_proportions(
    formulas: Sequence[Formula], plain: Mapping[Proportion, Statistic]
) -> list[Statistic]:
    """Estimate each formula from the estimates of its proportions."""
    modified = {proportion: modified_wilson(each) for proportion, each in plain.items()}
    return [plain[f] if isinstance(f, Proportion) else _derive(f, modified) for f in formulas]


def _derive(formula: Formula, proportions: dict[Proportion, Statistic]) -> Statistic:
    match formula:
        case Proportion():
            return proportions[formula]
        case MonotoneTransform(inner, function):
            return _derive(inner, proportions).transformed(partial(_apply, function))
        case Difference(first, second):
            return contrasts.difference(proportions[first], proportions[second])
        case Ratio(first, second):
            return contrasts.ratio(proportions[first], proportions[second])
        case Mean():
            raise ValueError("A mean is not made of proportions.")


def _apply(function: Callable[[Floats], Floats], interval: Interval) -> Interval:
    value, low, high = map(function, interval)
    return Interval(value, low, np.where(np.isnan(high), np.inf, high)).if_defined()
