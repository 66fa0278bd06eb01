"""The part of an audit's report that describes scores."""

from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output


class CalibrationBin(Output):
    """The labeled rows with scores from `start` up to `end`."""

    start: float
    """The lowest score that the bin can hold."""
    end: float
    """Where the next bin starts. The last bin holds a score of 1 too."""
    rows: int
    """Labeled rows in the bin."""
    mean_score: float
    """Their mean score."""
    prevalence: Estimate
    """Close to `mean_score` where the model is calibrated."""


class DecisionCurvePoint(Output):
    """What it is worth to act on a group's scores at one threshold. To treat nobody is worth 0."""

    threshold: float
    """The risk at which acting becomes worthwhile. Rows with at least this score are treated."""
    net_benefit: Estimate
    """(TP − FP × threshold ÷ (1 − threshold)) ÷ labeled rows."""
    treat_all: Estimate
    """The net benefit of treating every row, whatever its score."""


class ScoreQuality(Output):
    """How good the scores are, whatever the threshold. All but `auc` need probabilities.

    The last four fields are null in a report of version 0.1.0.
    """

    auc: Estimate
    """How often a positive row outscores a negative one. A tie counts half."""
    brier: Estimate
    """The mean squared distance from score to label."""
    calibration_gap: Estimate
    """Mean score minus prevalence: above 0, the model overstates the risk."""
    calibration: list[CalibrationBin]
    """The bins that hold rows of this group. Each has about a tenth of all labeled rows, and its
    edges are the same for every group."""
    calibration_intercept: Estimate | None = None
    """Calibration-in-the-large: what must be added to every score's log odds to match the
    prevalence. It is ideally 0; above 0, the model understates the risk."""
    calibration_slope: Estimate | None = None
    """The slope of a logistic regression of the label on the score's log odds. It is ideally 1;
    below 1, the scores are too extreme."""
    rows_scored_0_or_1: int | None = None
    """Labeled rows whose score has no log odds, and which `calibration_slope` leaves out."""
    decision_curve: list[DecisionCurvePoint] | None = None
    """Net benefit at ascending thresholds, which are the same for every group. The list is empty
    for a group without labeled rows."""
