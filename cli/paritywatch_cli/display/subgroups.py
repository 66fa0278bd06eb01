"""This module shows the subgroups that an audit's search has found."""

from collections.abc import Sequence

from rich.console import RenderableType

from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.report import Subgroup
from paritywatch.fairness.subgroups.wording import is_mean, measure_words, notes
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.reporting.format import MISSING, number, quantity
from paritywatch_cli.display.text import table


def subgroups(found: Sequence[Subgroup], spec: AuditSpec) -> RenderableType:
    """Make a table of the subgroups, whose intervals allow for the search."""
    return table(
        ["subgroup", "subjects", "measure", "its own", "the rest", "shortfall in people"],
        [_row(each, spec) for each in found],
        "Subgroups served worse",
    )


def _row(subgroup: Subgroup, spec: AuditSpec) -> list[str]:
    write = quantity if is_mean(subgroup) else number
    own, low, high = map(write, (subgroup.estimate.value, *ends(subgroup.estimate)))
    expected = " expected" if subgroup.measure == "calibration" else ""
    return [
        subgroup.description,
        f"{subgroup.subjects:,}",
        "; ".join([measure_words(subgroup), *notes(subgroup, spec)]),
        f"{own} [{low}, {high}]",
        f"{write(subgroup.rest.value)}{expected}",
        _people(subgroup.shortfall),
    ]


def _people(shortfall: Estimate) -> str:
    low, high = ends(shortfall)
    return (
        MISSING if shortfall.value is None else f"{shortfall.value:,.0f} [{low:,.0f}, {high:,.0f}]"
    )
