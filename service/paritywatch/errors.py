"""These errors are raised by every package, and the API and the command turn them into replies."""


class ParitywatchError(Exception):
    """This is the base of the errors that paritywatch raises on purpose."""


class InputError(ParitywatchError, ValueError):
    """A file, table or spec cannot be used as it is.

    Its one argument is a message for the user, which names the column, the row and the fix. It can
    quote their cells, so it belongs in a reply and never in a log.

    Example:
        >>> import paritywatch
        >>> try:
        ...     paritywatch.audit({"sex": ["f", "m"]}, prediction="hired", sensitive=["sex"])
        ... except paritywatch.InputError as error:
        ...     print(error)
        There is no column 'hired'. The columns are: sex.
    """


class NotFoundError(ParitywatchError, LookupError):
    """The caller's project has no such resource."""


class ConflictError(ParitywatchError):
    """The resource exists, but its state does not allow the request."""


class UnavailableError(ParitywatchError):
    """A dependency of the service is down or full. Trying again later can work."""


class TooManyError(ParitywatchError):
    """The caller has exceeded its rate limit or its quota of jobs, for now."""


class AccessError(ParitywatchError):
    """The service refused the client's API key, or the key may only read."""
