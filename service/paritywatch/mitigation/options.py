"""This module defines the options of a mitigation, which are given beside an audit's spec."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, field_validator

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.criteria import CRITERIA, DEFAULT_CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import Effect
from paritywatch.inputs.roles import ShareOrCount
from paritywatch.schema import Input


class MitigationOptions(Input):
    """The options that say what a mitigation aims at and how it is cross-validated.

    Every option has a default.\f

    Example:
        >>> options = MitigationOptions(criterion="equalized_odds", min_sensitivity=0.7, folds=10)
    """

    criterion: CriterionName = "equal_opportunity"
    """The mitigation tries to bring this criterion within the band. The default is
    `equal_opportunity`, or `predictive_equality` if the spec's `effect` is punitive."""
    miss_cost: float | None = Field(default=None, ge=1e-9, le=1e9)
    """One miss is worth this many false alarms. Policies maximize net benefit at this cost. The
    default is the cost that the model's own threshold implies."""
    budget: ShareOrCount | None = None
    """A policy makes at most this many positive decisions: a share of the rows if below 1, and
    otherwise a number of rows. The default is the spec's `top`, if it has one."""
    attribute: str | None = None
    """The groups of this sensitive column get their own thresholds. It is needed only if the spec
    names several and does not ask for their `intersections`."""
    target: Annotated[list[float], Field(min_length=2, max_length=2)] | float | None = None
    """A search aims between these two ratios. One number stands for itself and its reciprocal, as
    far as the band allows. The default is halfway from each edge of the band to 1."""
    tau: float | None = Field(default=None, ge=0.5, le=1)
    """The reject region is 1 − τ to τ. By default τ is searched; the paper fixes it at 0.6."""
    min_sensitivity: float = Field(default=0, ge=0, le=1)
    """The searches keep each group's true positive rate at or above this, on the rows that they
    fit to. A finding names any policy that cannot."""
    folds: int = Field(default=5, ge=2, le=20)
    """The subjects are split into this many cross-validation folds. Each fold is decided by a
    policy that was fitted on the others."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    """This seeds the random split into folds."""
    repeats: int = Field(default=3, ge=1, le=10)
    """The cross-validation runs this many times, with different splits. The first is reported, and
    the rest show whether the seed matters."""

    @field_validator("criterion")
    @classmethod
    def _threshold_can_reach(cls, criterion: CriterionName) -> CriterionName:
        if CRITERIA[criterion].needs_scores:
            raise ValueError(
                f"{criterion} is about the scores themselves, which no threshold changes. Choose a "
                "criterion about decisions, or retrain or recalibrate the model"
            )
        return criterion

    def for_effect(self, effect: Effect | None) -> Self:
        """Return the options with the default criterion for a decision's effect, if none is set."""
        if effect is None or "criterion" in self.model_fields_set:
            return self
        return self.model_copy(update={"criterion": DEFAULT_CRITERIA[effect][0]})

    def target_in(self, band: Sequence[float]) -> list[float] | None:
        """Return the two target ratios if any were given, refusing those outside the `band`."""
        target, (low, high) = self.target, band
        if isinstance(target, int | float):
            if not low <= target <= high:
                raise InputError(
                    f"`target` is {target:g}. Give a ratio within the band, {low:g} to {high:g}."
                )
            return sorted([target, min(max(1 / target, low), high)])
        check_target(target, band)
        return target


def check_target(target: Sequence[float] | None, band: Sequence[float]) -> None:
    """Refuse target ratios that leave the band, or that exclude parity."""
    if target and not band[0] <= target[0] <= 1 <= target[1] <= band[1]:
        raise InputError(
            f"`target` is {target[0]:g} to {target[1]:g}. Give one ratio from {band[0]:g} to 1 "
            f"and one from 1 to {band[1]:g}, so that both are within the band."
        )
