"""This module gives a command a flag for each field of a spec, and reads the flags back as fields.

The fields come from `paritywatch.keywords`, which needs nothing but the standard library.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, wraps
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from typer import Option
from typer.core import TyperCommand

from paritywatch import keywords
from paritywatch.errors import InputError

Fields = dict[str, Any]
Command = Callable[..., None]

_SPEC_FILE = Annotated[
    Path | None,
    Option("--spec", metavar="FILE", help="A JSON file of spec fields, which flags override."),
]
_LISTED_CHOICES = 3


def spec_flags(spec: type) -> Callable[[Command], Command]:
    """Replace a command's parameter `fields` with `--spec` and a flag for each key of `spec`."""
    forms = {name: _form(hint) for name, hint in get_type_hints(spec).items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_fields(spec_file: Path | None, **arguments: Any) -> None:
            fields = _read_spec_file(spec_file) if spec_file else {}
            for name, form in forms.items():
                if (given := arguments.pop(name)) not in (None, (), []):
                    fields[name] = _field(name, form, given, fields.get(name))
            command(fields=fields, **arguments)

        descriptions = _descriptions(spec)
        flags = {name: _flag(name, form, descriptions.get(name)) for name, form in forms.items()}
        parameters = list(_parameters(command, flags | {"spec_file": _SPEC_FILE}))
        with_fields.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_fields.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_fields

    return decorate


def _parameters(command: Command, flags: dict[str, Any]) -> Iterator[inspect.Parameter]:
    keyword = inspect.Parameter.KEYWORD_ONLY
    for parameter in inspect.signature(command).parameters.values():
        if parameter.name == "fields":
            for name, annotation in flags.items():
                yield inspect.Parameter(name, keyword, default=None, annotation=annotation)
        else:
            yield parameter.replace(kind=keyword)


def _descriptions(spec: type) -> dict[str, str]:
    """Return the docstring of each key of a class of keywords, with those that it inherits."""
    definition = _definitions()[spec.__name__]
    inherited = (getattr(keywords, ast.unparse(base)) for base in definition.bases)
    found = {
        k: v for base in filter(is_typeddict, inherited) for k, v in _descriptions(base).items()
    }
    for statement, following in pairwise(definition.body):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(words))):
                found[name] = " ".join(words.split())
    return found


@cache
def _definitions() -> dict[str, ast.ClassDef]:
    module = ast.parse(inspect.getsource(keywords))
    return {each.name: each for each in module.body if isinstance(each, ast.ClassDef)}


def _form(hint: Any) -> Any:
    """Choose the member of a union that is typed on a command line: a collection, or the first."""
    if get_origin(hint) not in (Union, UnionType):
        return hint
    members = [member for member in get_args(hint) if member is not NoneType]
    collections = (each for each in members if get_origin(each) in (tuple, Sequence, Mapping))
    return next(collections, members[0])


def _is_keyed(form: Any) -> bool:
    return is_typeddict(form) or get_origin(form) is Mapping


def _flag(name: str, form: Any, description: str | None) -> Any:
    """Declare a flag. Names and nested values are left for the spec to check."""
    kind: Any
    if form is bool:
        kind, metavar = bool, None
    elif get_origin(form) is tuple:
        kind, metavar = form, "LOW HIGH"
    elif get_origin(form) is Sequence:
        kind, metavar = list[str], f"{_metavar(_form(get_args(form)[0]))}..."
    elif _is_keyed(form):
        kind, metavar = list[str], "KEY=VALUE..."
    else:
        kind, metavar = form if form in (int, float) else str, _metavar(form)
    option = Option(_flag_name(name), metavar=metavar, help=description, rich_help_panel="Spec")
    return Annotated[kind | None, option]


def _flag_name(field: str) -> str:
    return f"--{field.replace('_', '-')}"


def _metavar(form: Any) -> str:
    if get_origin(form) is Literal and len(get_args(form)) <= _LISTED_CHOICES:
        return "|".join(map(str, get_args(form)))
    return "N" if form in (int, float) else "NAME"


def _read_spec_file(path: Path) -> Fields:
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not JSON in UTF-8: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError(f'{path} must hold one JSON object, as in {{"label": "outcome"}}.')
    return fields


def _field(name: str, form: Any, given: Any, from_file: object) -> object:
    """Read a flag's words. A section, such as `training`, keeps the file's other settings."""
    if get_origin(form) is Sequence:
        return [_item(name, _form(get_args(form)[0]), word) for word in given]
    if not _is_keyed(form):
        return given
    entries = from_file if is_typeddict(form) and isinstance(from_file, dict) else {}
    typed: Fields = {}
    for word in given:
        if word.startswith("{"):
            typed |= _json_object(name, word)
        elif "=" in word:
            _assign(typed, form, *word.split("=", 1))
        else:
            raise InputError(f"Write {_flag_name(name)} as KEY=VALUE, or as a JSON object.")
    return entries | typed


def _item(name: str, form: Any, word: str) -> object:
    """Read an item of a list. A word stands for an object with one required key, such as an arm."""
    if not is_typeddict(form):
        return word
    if len(form.__required_keys__) == 1 and not word.startswith("{"):
        return dict.fromkeys(form.__required_keys__, word)
    return _json_object(name, word)


def _json_object(name: str, word: str) -> Fields:
    try:
        parsed = json.loads(word)
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        raise InputError(f"{_flag_name(name)} was given {word!r}, which is not a JSON object.")
    return parsed


def _assign(entries: Fields, form: Any, key: str, text: str) -> None:
    """Store `key=text`. Commas separate a list's items, and dots lead into nested objects."""
    if is_typeddict(form):
        head, _, rest = key.partition(".")
        inner = _form(get_type_hints(form).get(head, str))
    else:
        inner = _form(get_args(form)[1])
        # A column's own name may hold dots, so it ends only before a setting of the nested object.
        settings = "|".join(get_type_hints(inner)) if is_typeddict(inner) else "(?!)"
        nested = re.fullmatch(rf"(.+?)\.((?:{settings})(?:\..+)?)", key)
        head, rest = nested.groups() if nested else (key, "")
    if rest and _is_keyed(inner):
        _assign(entries.setdefault(head, {}), inner, rest, text)
    elif get_origin(inner) in (tuple, Sequence):
        entries[key] = [*entries.get(key, []), *(text.split(",") if text else [])]
    else:
        entries[key] = text


class VariadicCommand(TyperCommand):
    """After FILE, this reads `--sensitive sex race` as `--sensitive sex --sensitive race`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat an option that takes several values before each of them, and then parse."""
        lists = {name for p in self.params if p.multiple for name in p.opts}
        if not args or args[0].startswith("-"):
            return super().parse_args(ctx, args)
        expanded: list[str] = []
        option = None
        for word in args:
            if word.startswith("--"):
                option = word
            elif option in lists and expanded[-1] != option:
                expanded.append(option)
            expanded.append(word)
        return super().parse_args(ctx, expanded)
