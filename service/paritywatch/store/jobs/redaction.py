"""Keeping subjects' ids out of what is stored about a job, which outlives their erasure."""

import re
from collections.abc import Iterator

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.inputs.roles import ColumnRoles

WITHHELD = "[withheld]"

# Messages quote with `repr`, which uses double quotes only around text that has an apostrophe.
_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?=[^"\n]*')(?:[^"\\\n]|\\.)*")"""
_NAMES_OR_VALUE = re.compile(
    rf"(?P<names>(?:[Cc]olumns?|outputs are:) {_QUOTED}(?:, {_QUOTED})*)|(?<!\w){_QUOTED}(?!\w)"
)


def without_values(message: str, request: object) -> str:
    """Remove what an error quotes, apart from columns' names and the request's own words.

    Any cell may be an id, as it is when a row has slipped by one column.
    """
    own = set(map(repr, _strings(request)))
    return _NAMES_OR_VALUE.sub(lambda m: m[0] if m["names"] or m[0] in own else WITHHELD, message)


def refuse_listed_subjects(spec: ColumnRoles) -> None:
    """Refuse a spec that lists ids, since every report repeats its spec."""
    for field, columns in (("where", spec.where), ("values", spec.values)):
        if spec.subject and column_key(spec.subject) in map(column_key, columns):
            raise InputError(
                f"`{field}` lists values of the `subject`, and the service stores no id in a "
                "report. Select or correct those rows before sending them, or by another column."
            )


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)
