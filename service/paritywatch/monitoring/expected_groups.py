"""The groups that a schedule expects. A report can look fair because one of them is missing."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from paritywatch.fairness.report import Report

_MIN_EXPECTED_ROWS = 30
"""A group with this many rows in one window does not miss another by chance."""

Member = tuple[str, str]
"""A sensitive column and one of its groups."""


class ExpectedGroups(BaseModel):
    """The groups that earlier windows had many rows of, and those that the latest window has."""

    regular: set[Member] = set()
    present: set[Member] = set()
    """The groups in the latest window, which was due at `due_at`."""
    due_at: datetime | None = None

    def after(self, report: Report, due_at: datetime) -> Self:
        """Return the state after an audit of the window that was due at `due_at`."""
        columns = [attribute for attribute in report.attributes if len(attribute.columns) == 1]
        rows = {(each.name, group.name): group.rows for each in columns for group in each.groups}
        many = {member for member, count in rows.items() if count >= _MIN_EXPECTED_ROWS}
        changes: dict[str, object] = {"regular": self.regular | many}
        if self.due_at is None or self.due_at <= due_at:
            changes |= {"present": {member for member in rows if rows[member]}, "due_at": due_at}
        return self.model_copy(update=changes)

    def without(self, member: object) -> Self:
        """Return the state in which a group is no longer expected."""
        return self.model_copy(update={"regular": self.regular - {member}})

    def vanished(self) -> list[Member]:
        """Return the expected groups that the latest window lacks."""
        return sorted(self.regular - self.present)
