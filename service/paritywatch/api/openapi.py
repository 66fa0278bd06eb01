"""The OpenAPI document, in the shape that client generators need."""

import json
from typing import Any

from fastapi import FastAPI


def document_for_clients(app: FastAPI) -> None:
    """Make the app's OpenAPI document state defaults in descriptions instead of in schemas."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        for schema in document["components"]["schemas"].values():
            for field in schema.get("properties", {}).values():
                _default_in_words(field)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _default_in_words(field: dict[str, Any]) -> None:
    """Move a field's default into its description.

    openapi-typescript makes a field with a default required, and openapi-python-client always sends
    it, which would override a preset.
    """
    default, words = field.pop("default", None), field.get("description", "")
    if default not in (None, [], {}) and "by default" not in " ".join(words.lower().split()):
        field["description"] = f"{words} By default `{json.dumps(default)}`.".strip()
