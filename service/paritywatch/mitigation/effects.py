"""This module defines the parts of a report that count what a policy or an arm does."""

from paritywatch.schema import Output


class GroupImpact(Output):
    """What changes for one group, in held-out rows. A loss is below 0."""

    group: str
    """This is the group's name."""
    positive_decisions: int
    """The group gets this many more positive decisions than under the baseline."""
    true_cases: int | None
    """This many more of its rows with a positive label get a positive decision. If labels depend on
    the decision, this is an estimate for all of its rows. It is null without labels."""
    false_alarms: int | None
    """This is the same for its rows with a negative label."""


class BudgetUse(Output):
    """How many positive decisions a policy makes. Under a share, rows count by their `weight`."""

    limit: int
    """The budget allows this many in the rows that the policy was fitted to."""
    used: int
    """The policy makes this many in those rows."""
    low: int
    """This is the lower end of a prediction interval for the count in as many new rows."""
    high: int
    """This is the upper end of that interval. It can exceed `limit`."""


class FrontierPoint(Output):
    """The most net benefit that thresholds give up to one disparity, on the rows that they fit."""

    disparity: float
    """This is the largest distance from parity among the groups with a threshold of their own: 1
    minus the lower rate over the higher or, where a difference is judged, its size."""
    net_benefit: float
    """This is per 1,000 rows, at the report's `miss_cost`."""
