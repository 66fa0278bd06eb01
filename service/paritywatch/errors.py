"""The error that every part raises for input that a user can mend."""


class InputError(ValueError):
    """A file, table or spec that cannot be used as it is.

    The message is for the user: it names the column, the row and the mend. It can quote their
    cells, so it belongs in a reply and never in a log.
    """


class NotFoundError(LookupError):
    """No such resource in the caller's project."""


class ConflictError(Exception):
    """The resource exists, but its state does not allow the request."""


class UnavailableError(Exception):
    """A part that the service depends on is down or full. Trying again later can work."""


class TooManyError(Exception):
    """The caller is past its share of requests or jobs, for now."""
