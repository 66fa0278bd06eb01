"""A mitigation's results by name."""


def candidate(report, name=None):
    """By default, the recommended one."""
    return next(c for c in report.candidates if c.name == (name or report.recommended))


def comparison(change, criterion):
    return next(c for c in change.attributes[0].comparisons if c.criterion == criterion)


def by_code(notes):
    """The messages of flags or findings."""
    return {note.code: note.message for note in notes}
