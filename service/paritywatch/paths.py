"""The paths of the API's collections, which the service and the client both write."""

_PLURALS = {
    "study": "studies",
    "diagnosis": "diagnoses",
    "delivery": "deliveries",
    "batch": "batches",
}


def collection_path(kind: str) -> str:
    """Return the path of the collection that holds one kind of resource."""
    return f"/v1/{_PLURALS.get(kind, kind + 's')}"
