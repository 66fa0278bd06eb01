"""What a user asks of a mitigation, beside the audit's spec."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.schema import Input


class MitigationOptions(Input):
    criterion: CriterionName = "equal_opportunity"
    """The criterion to bring within the band."""
    attribute: str | None = None
    """The sensitive column whose groups get their own thresholds. It is needed only if the spec
    names several and does not ask for their `intersections`."""
    target: Annotated[list[float], Field(min_length=2, max_length=2)] | float | None = None
    """The lowest and highest ratio that a search aims at. One number stands for itself and its
    reciprocal, as far as the band allows. By default, halfway from each edge of the band to 1."""
    tau: float | None = Field(default=None, ge=0.5, le=1)
    """The reject region is 1 − τ to τ. By default τ is searched; the paper fixes it at 0.6."""
    min_sensitivity: float = Field(default=0, ge=0, le=1)
    """The searches keep each group's true positive rate at or above this, on the rows that they
    fit to. A finding names any policy that cannot."""
    folds: int = Field(default=5, ge=2, le=20)
    """The subjects are dealt into this many parts, each decided by a policy fitted on the rest."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    """Of the deal into folds."""
    repeats: int = Field(default=3, ge=1, le=10)
    """How many deals to try. The first is reported, and the rest show whether the seed matters."""

    def target_in(self, band: Sequence[float]) -> list[float] | None:
        """The lowest and highest ratio to aim at, if the user gave any."""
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
