"""Warnings that change how a verdict must be read, and which the summary therefore states."""

from dataclasses import dataclass

from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.reporting.findings import Finding, finding


@dataclass(frozen=True)
class Caveat:
    """A finding, with the part of it that goes into the summary."""

    code: str
    statement: str
    """What was found, as a clause that starts in lower case and has no full stop."""
    advice: str
    """Whole sentences on what follows from it, and on the field that would settle the doubt."""
    minor: bool = False
    """Whether this case is only `info`, which the summary leaves out."""
    gap: Gap | None = None
    """The gap that it is about, if the verdict hides one that is surely unfair."""

    @property
    def finding(self) -> Finding:
        """The finding for the report."""
        message = f"{self.statement[0].upper()}{self.statement[1:]}. {self.advice}"
        return finding(self.code, message, minor=self.minor)
