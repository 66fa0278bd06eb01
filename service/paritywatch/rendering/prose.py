"""This module sets what a message has in backticks as code, and leaves users' text as it is."""

import re

from markupsafe import Markup, escape
from pydantic import BaseModel

PROSE_FIELDS = ("reason", "message", "advice", "summary")
"""These fields of a report hold sentences of ours."""

_OTHER_PROSE = ("description", "notes", "latest_summary")
_CODE_OR_QUOTED = re.compile(r"""`([^`]+)`|(?<![\w`])(['"])(?:\\.|(?!\2)[^\\])*\2""")
"""A message quotes a value from the data as `repr` does, and a backtick in that is the user's."""


def with_code(message: str) -> Markup:
    """Escape a message, and put each span in backticks into a `code` element."""
    parts, end = [], 0
    for match in _CODE_OR_QUOTED.finditer(message):
        if match[1]:
            parts += [escape(message[end : match.start()]), Markup("<code>%s</code>") % match[1]]
            end = match.end()
    return Markup().join([*parts, message[end:]])


def has_backtick_in_a_name(part: object) -> bool:
    """Tell whether a report has a backtick outside its sentences, as in the name of a column.

    Sentences also give such names without quotes, so its backticks cannot be told from ours.
    """
    if isinstance(part, BaseModel):
        part = [value for field, value in part if field not in (*PROSE_FIELDS, *_OTHER_PROSE)]
    elif isinstance(part, dict):
        part = [*part, *part.values()]
    if isinstance(part, list):
        return any(map(has_backtick_in_a_name, part))
    return isinstance(part, str) and "`" in part
