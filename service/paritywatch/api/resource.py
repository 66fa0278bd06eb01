"""The base class of the replies that show one stored row."""

from datetime import datetime
from typing import Self

from paritywatch.schema import Output
from paritywatch.store import resources
from paritywatch.store.tables import Owned


class Resource(Output):
    """A stored resource, which has an id and a time of creation."""

    id: str
    """The resource's id, which starts with its kind and an underscore."""
    created_at: datetime
    """The time at which it was created."""

    @classmethod
    def of(cls, row: Owned, **fields: object) -> Self:
        """Build the reply from `fields`, and take each other field from the row's column."""
        return resources.show(cls, row, **fields)
