"""Data that a schedule expects and does not get: rows, outcomes, or a group."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Report
from paritywatch.monitoring.group_rates import Member
from paritywatch.monitoring.periods import Window
from paritywatch.reporting.format import counted

_MIN_EXPECTED_ROWS = 30
"""A group with this many rows in one window does not miss another by chance."""


class Sighting(BaseModel):
    """The latest window that had a group, or that had rows to compare."""

    end: datetime
    people: int


class ExpectedGroups(BaseModel):
    """The groups that earlier windows had many rows of, and those that the latest window has."""

    regular: set[Member] = set()
    present: set[Member] = set()
    """The groups in the latest window, which was due at `due_at`."""
    due_at: datetime | None = None
    last_seen: list[tuple[Member, Sighting]] = []

    def after(self, report: Report, window: Window, due_at: datetime) -> Self:
        """Return the state after an audit of the window that was due at `due_at`."""
        groups = {
            (attribute.name, group.name): group
            for attribute in report.attributes
            for group in attribute.groups
            if len(attribute.columns) == 1 and group.rows
        }
        many = {member for member, group in groups.items() if group.rows >= _MIN_EXPECTED_ROWS}
        seen = dict(self.last_seen)
        for member, group in groups.items():
            if member not in seen or seen[member].end <= window.end:
                seen[member] = Sighting(end=window.end, people=group.subjects)
        changes: dict[str, object] = {"regular": self.regular | many, "last_seen": [*seen.items()]}
        if self.due_at is None or self.due_at <= due_at:
            changes |= {"present": set(groups), "due_at": due_at}
        return self.model_copy(update=changes)

    def without(self, *members: object) -> Self:
        """Return the state in which these groups are no longer expected."""
        return self.model_copy(update={"regular": self.regular - set(members)})

    def vanished(self) -> dict[Member, Sighting | None]:
        """Return the expected groups that the latest window lacks, and when each was last seen."""
        seen = dict(self.last_seen)
        return {member: seen.get(member) for member in sorted(self.regular - self.present)}


def no_data_reason(report: Report, *, delayed: bool) -> str | None:
    """Return why the audit could compare nothing, if so. Only a delayed window needs labels."""
    people = counted(report.overall.subjects, "subject")
    if not report.rows.used:
        return "The latest window holds no predictions."
    needs_labels = any(CRITERIA[name].needs_labels for name in report.provenance.spec.criteria)
    if delayed and needs_labels and report.rows.unlabeled == report.rows.used:
        return f"None of the latest window's {people} has an outcome, though its delay has passed."
    for attribute in report.attributes:
        deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
        verdicts = {part.verdict for comparison in deciding for part in comparison.components}
        if len(attribute.columns) == 1 and verdicts <= {"undefined"}:
            reason = deciding[0].reason if deciding else "It has rows of one group at most."
            return f"The latest window's {people} cannot be compared by {attribute.name}: {reason}"
    return None
