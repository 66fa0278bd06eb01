"""This module finds where recommended decisions are unfair in a way that was not aimed at."""

from collections.abc import Callable
from typing import NamedTuple

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.report import Comparison, Report
from paritywatch.reporting.format import series


class OtherGaps(NamedTuple):
    """These are the names of the proven gaps, outside the criterion and attribute aimed at."""

    remaining: list[str]
    new: list[str]
    """The baseline's audit does not prove these, so the change may be what caused them."""


def other_gaps(
    baseline: Report,
    chosen: Report,
    criterion: CriterionName,
    attribute: str,
    name: Callable[[Comparison, str], str],
) -> OtherGaps:
    """List the gaps in the `chosen` audit. `name` is given each with the name of its attribute."""

    def proven(audit: Report) -> dict[str, None]:
        return {
            name(c, each.name): None
            for each in audit.attributes
            for c in each.comparisons
            if c.survives_correction
            and (each.name != attribute or c.rate not in CRITERIA[criterion].rates)
        }

    before, after = proven(baseline), proven(chosen)
    return OtherGaps([g for g in after if g in before], [g for g in after if g not in before])


def describe_other_gaps(
    baseline: Report, chosen: Report, criterion: CriterionName, attribute: str
) -> list[str]:
    """Return the sentences that a recommendation's reason has about those gaps."""
    remaining, new = other_gaps(
        baseline, chosen, criterion, attribute, lambda c, a: f"{CRITERIA[c.criterion].words} in {a}"
    )
    sentences = []
    if new:
        sentences.append(
            f"With this change the decisions are unfair by {series(new)}, which they were not "
            "shown to be before."
        )
    if remaining:
        sentences.append(
            f"The decisions remain unfair by {series(remaining)}. The aim was only "
            f"{CRITERIA[criterion].words} in {attribute}."
        )
    return sentences
