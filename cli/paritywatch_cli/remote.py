"""This module connects a command to a service, through the library's client."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paritywatch.client import Client


def watched() -> bool:
    """Tell whether someone can see a progress bar."""
    return sys.stderr.isatty()


def connect(url: str) -> "Client":
    """Return a client of the service, with the key in PARITYWATCH_API_KEY."""
    from paritywatch.client import Client

    return Client(url)


@contextmanager
def uploaded(
    url: str, file: Path, encoding: str, sheet: str | None
) -> Iterator[tuple["Client", str]]:
    """Give a client, and the id of the dataset that `file` names or becomes."""
    from paritywatch.client.datasets import uploaded_id

    with connect(url) as client:
        if (dataset_id := uploaded_id(file)) is None:
            dataset = client.datasets.upload(
                file, encoding=encoding, sheet=sheet, progress=watched()
            )
            dataset_id = dataset.id
        yield client, dataset_id
