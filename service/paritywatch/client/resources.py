"""This module names resources in URLs, and has the calls that every collection shares."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Generic, Protocol

from paritywatch.client.replies import read_reply
from paritywatch.client.transport import Transport
from paritywatch.errors import InputError
from paritywatch.paths import collection_path
from paritywatch.schema import M

_ID = re.compile(r"([a-z]+)_[0-9a-f]+")


class Identified(Protocol):
    """Anything that the client has returned can stand for its own id."""

    @property
    def id(self) -> str:
        """This is the resource's id."""


Ref = str | Identified
"""A resource is referred to by its id, or by what the client returned for it."""


def is_id(text: str, kinds: Collection[str]) -> bool:
    """Tell whether text is the id of a resource of one of these kinds."""
    return bool((match := _ID.fullmatch(text)) and match[1] in kinds)


def id_of(resource: Ref, *kinds: str) -> str:
    """Return a resource's id. Other text is refused, so that none can change a request's path."""
    text = str(getattr(resource, "id", resource))
    if not is_id(text, kinds):
        wanted = kinds[0] if len(kinds) == 1 else "job"
        raise InputError(
            f"{text[:80]!r} is no {wanted}'s id. One looks like {kinds[0]}_0065e3a1…, in full."
        )
    return text


def path_of(resource: Ref, *kinds: str) -> str:
    """Return the path of a resource, which must be of one of these kinds."""
    resource_id = id_of(resource, *kinds)
    return f"{collection_path(resource_id.partition('_')[0])}/{resource_id}"


class Resources(Generic[M]):
    """The resources of one kind, in the project that the client's key opens."""

    _kind: str
    _model: type[M]

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, id: Ref) -> M:
        """Return the resource as it is now, or raise `NotFoundError`."""
        return self._call("GET", path_of(id, self._kind))

    def delete(self, id: Ref) -> None:
        """Delete the resource, or raise `NotFoundError`."""
        self._transport.call("DELETE", path_of(id, self._kind))

    def _call(self, method: str, path: str, body: Any = None) -> M:
        return read_reply(self._model, self._transport.call(method, path, body))

    def _list(self, **filters: object) -> Iterator[M]:
        items = self._transport.items(collection_path(self._kind), filters)
        return (read_reply(self._model, item) for item in items)
