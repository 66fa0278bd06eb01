"""A mitigation as a user asks for it, and its results by name."""

from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions, mitigate, prepare
from paritywatch.table import Table


def prepared(data, spec, **options):
    return prepare(Table.of(data), AuditSpec(**spec), MitigationOptions(**options))


def mitigated(data, spec, **options):
    return mitigate(prepared(data, spec, **options)).report


def candidate(report, name=None):
    """By default, the recommended one."""
    return next(c for c in report.candidates if c.name == (name or report.recommended))


def comparison(change, criterion):
    return next(c for c in change.attributes[0].comparisons if c.criterion == criterion)


def by_code(notes):
    """The messages of flags or findings."""
    return {note.code: note.message for note in notes}
