"""The error that every part raises for input that a user can mend."""


class InputError(ValueError):
    """A file, table or spec that cannot be used as it is.

    The message is for the user: it names the column, the row and the mend. It can quote their
    cells, so it belongs in a reply and never in a log.
    """
