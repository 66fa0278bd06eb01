"""The commands that a release promises to keep, with their arguments and flags."""

import json
import sys

import typer

from paritywatch_cli.main import app


def commands(command=None, name="paritywatch"):
    """Yield each command's name, and whether each of its arguments and flags is required."""
    command = command or typer.main.get_command(app)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    taken = {f"argument {n}": each.required for n, each in enumerate(arguments, 1)}
    for option in (each for each in command.params if each not in arguments):
        taken |= dict.fromkeys([*option.opts, *option.secondary_opts], option.required)
    yield name, taken
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {word}")


def describe():
    """As JSON, with a line for each command."""
    lines = (f"{json.dumps(name)}: {json.dumps(taken)}" for name, taken in sorted(commands()))
    return "{\n" + ",\n".join(lines) + "\n}\n"


def broken_commands(old, new):
    """How a command line that worked with the old commands could fail with the new ones."""
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield f"`{name}` is gone"
            continue
        yield from (f"`{name}` lost {each}" for each in was if each not in now)
        yield from (f"`{name}` requires {each}" for each in now if now[each] and not was.get(each))


if __name__ == "__main__":
    sys.stdout.write(describe())
