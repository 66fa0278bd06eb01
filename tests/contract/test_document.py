import json
import re

import httpx

from paritywatch.api.app import openapi_document
from tests.conftest import ROOT
from tests.project import operations

DOCUMENT = openapi_document()


def test_the_committed_document_is_current():
    is_current = json.loads((ROOT / "openapi.json").read_text()) == DOCUMENT
    assert is_current, "run `make openapi`"


def test_every_operation_and_field_is_described():
    schemas = DOCUMENT["components"]["schemas"]
    fields = [
        f"{name}.{field}"
        for name, schema in schemas.items()
        for field, about in schema.get("properties", {}).items()
        if not about.keys() & {"description", "$ref"}
    ]
    routes = [
        n for n, each in operations(DOCUMENT).items() if "description" not in each.description
    ]
    assert fields + routes == []


def test_the_api_page_loads_nothing_from_elsewhere(embedded):
    page = httpx.get(f"{embedded.url}/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets
    assert all(a.startswith("/") and httpx.get(embedded.url + a).is_success for a in assets)
