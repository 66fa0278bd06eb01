"""The parts of an audit's report that only a regression has."""

from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output


class Errors(Output):
    """How far the predictions are from the outcomes, in the outcome's units."""

    mean_error: Estimate
    """The mean of prediction − outcome: above 0, the model overstates the outcome."""
    mean_absolute_error: Estimate
    """The mean distance from prediction to outcome."""
    root_mean_squared_error: Estimate
    """The square root of the mean squared distance, in which large errors weigh more."""


class OutcomeBin(Output):
    """The labeled rows of a group that have about the same score."""

    rows: int
    """Labeled rows in the bin."""
    mean_score: float
    """Their mean score or, if the spec names no score, their mean prediction."""
    mean_outcome: Estimate
    """Close to `mean_score` where a prediction is calibrated."""


class OutcomeProfile(Output):
    """A group's outcomes, in all and against the score."""

    mean: Estimate
    """The mean outcome."""
    by_score: list[OutcomeBin]
    """The bins that hold rows of this group, by ascending score. There are up to ten, with the
    same edges for every group."""
