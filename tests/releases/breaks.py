"""What a later version has taken away. Adding is always allowed."""

import math

_WORDS = {"description", "summary", "title", "examples", "tags", "info"}


def losses(old, new, path=""):
    """The paths at which JSON no longer holds what it did."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new[key], f"{path}/{key}") if key in new else [f"{path}/{key}"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{path}/{index}")
    elif isinstance(old, float) and isinstance(new, float):
        yield from [] if math.isclose(old, new, rel_tol=1e-6) else [path]
    elif old != new:
        yield path


def breaks(old, new):
    """Between two OpenAPI documents."""
    yield from losses(_facts(old), _facts(new))
    for name, schema in old["components"]["schemas"].items():
        if schema.get("additionalProperties") is False:  # users send it
            now = new["components"]["schemas"].get(name, {}).get("required", [])
            yield from (f"{name} requires {f}" for f in now if f not in schema.get("required", []))


def _facts(node, key=None):
    """Without wording, and with lists as mappings, so that they may grow."""
    if isinstance(node, dict):
        kept = node.keys() - (() if key == "properties" else _WORDS)
        return {name: _facts(node[name], name) for name in kept}
    if isinstance(node, list):
        return {_identity(item): _facts(item) for item in node}
    return node


def _identity(item):
    if isinstance(item, dict):
        return item.get("name") or item.get("$ref") or item.get("type") or str(item.keys())
    return str(item)
