"""The Python names that a release promises to keep, with their parameters."""

import inspect
import json
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path

PACKAGES = ["paritywatch", "paritywatch_cli", "paritywatch_migrations", "paritywatch_workers"]
REFERENCE = Path(__file__).parents[2] / "docs" / "reference" / "python.md"
DOCUMENTED = [
    "paritywatch.fairness.spec:AuditSpec",
    "paritywatch.mitigation:Policy.decide",
    "paritywatch.mitigation:Policy.from_json",
    "paritywatch.studies:Model.predict",
    "paritywatch_workers.training.detector.model:DepressionDetector",
]
"""The manual or a docstring names these, though no `__all__` does."""


def parameters(name):
    """Each parameter as [name, kind, whether it is required]. None for what is not called."""
    found = pkgutil.resolve_name(name)
    own = getattr(found, "__module__", "").startswith("paritywatch")
    if not own or not (inspect.isroutine(found) or inspect.isclass(found)):
        return None
    try:
        signature = inspect.signature(found)
    except ValueError:  # an exception, which takes what its built-in base does
        return None
    return [[p.name, p.kind.name, p.default is p.empty] for p in signature.parameters.values()]


def exported():
    for package in PACKAGES:
        below = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
        for module in [package, *(each.name for each in below if each.ispkg)]:
            yield from (f"{module}:{n}" for n in getattr(import_module(module), "__all__", []))


def in_the_reference():
    """Yield what the manual's reference shows whole, and the public methods of its classes."""
    for dotted in re.findall(r"^::: (\S+)$(?!\n +options)", REFERENCE.read_text(), re.M):
        yield (name := ":".join(dotted.rsplit(".", 1)))
        for member, method in inspect.getmembers(pkgutil.resolve_name(dotted), inspect.isroutine):
            if member[0] != "_" and str(method.__module__).startswith("paritywatch"):
                yield f"{name}.{member}"


def describe():
    """As JSON, with a line for each name."""
    names = sorted({*exported(), *in_the_reference(), *DOCUMENTED})
    lines = (f"{json.dumps(name)}: {json.dumps(parameters(name))}" for name in names)
    return "{\n" + ",\n".join(lines) + "\n}\n"


def broken_calls(old, new):
    """How a call that fitted the old parameters could fail with the new ones."""
    now = {name: (kind, required) for name, kind, required in new}
    by_position = [[p[0] for p in each if p[1].startswith("POSITIONAL")] for each in (old, new)]
    if by_position[1][: len(by_position[0])] != by_position[0]:
        yield "its positional parameters have moved"
    # A function of **keywords may come to spell them out.
    spelled_out = any(kind == "VAR_KEYWORD" for _, kind, _ in old)
    yield from (f"it lost {n}" for n, kind, _ in old if n not in now and "VAR" not in kind)
    was_required = {name for name, _, required in old if required}
    for name, (kind, required) in now.items():
        if required and "VAR" not in kind and name not in was_required and not spelled_out:
            yield f"it now requires {name}"


if __name__ == "__main__":
    sys.stdout.write(describe())
