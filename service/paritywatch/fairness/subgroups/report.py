"""What a search for subgroups adds to an audit's report."""

from typing import Literal

from paritywatch.fairness.metrics.rates import RateName
from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output

MeasureName = Literal[RateName, "calibration"]


class SubgroupCondition(Output):
    """What one column holds in a subgroup's rows: one of some values, or a number in a range."""

    column: str
    """The column, as the spec names it."""
    values: list[str]
    """The values, of which 'not recorded' stands for an unknown one. Empty for a range."""
    low: float | None
    """The lowest number in the range. Null if there is no lower end."""
    high: float | None
    """The highest number in the range that a row holds. Null if there is no upper end."""


class Subgroup(Output):
    """Rows that are surely served worse than the rest. Every interval allows for the search."""

    conditions: list[SubgroupCondition]
    """Up to three conditions, all of which its rows meet."""
    description: str
    """The conditions in words."""
    measure: MeasureName
    """The rate in which it is served worse. For `calibration`, that is the rate of the outcome."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    rows: int
    """The rows that meet the conditions."""
    subjects: int
    """The people with those rows. Without a subject column, the same as `rows`."""
    measured_rows: int
    """The part of `rows` that the measure rests on, such as those with a positive label."""
    estimate: Estimate
    """The measure in the subgroup. With `strata`, or at equal score, it and `rest` are standardized
    to the same strata."""
    rest: Estimate
    """The measure in all other rows. For `calibration`, it is the outcome rate that the subgroup's
    scores stand for among all rows, which is taken as known."""
    difference: Estimate
    """`estimate` − `rest`."""
    ratio: Estimate
    """`estimate` ÷ `rest`. Null throughout for a measure that can be negative."""
    shortfall: Estimate
    """How many more of the subgroup's people would be helped, or fewer harmed, at the rate of
    `rest`. For scores, it is how many more or fewer have the outcome than at that rate. Null
    throughout for a regression's means."""
    mean_score: float | None
    """For `calibration`, the mean of the subgroup's scores."""
    also_worse_in: list[str]
    """The other rates, in words, in which it is surely served worse too."""


class SubgroupSearch(Output):
    """What a search covered."""

    measures: list[str]
    """What it compared, in words."""
    comparisons: int
    """The subgroups that were large enough to compare, each counted once for each measure."""
    fewest_subjects: int
    """A subgroup, and the rest, needed this many subjects in a measure's denominator."""
    complete: bool
    """False if it stopped at the most subgroups that it lists for a measure."""
