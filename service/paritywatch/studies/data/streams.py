"""Sequences as a study's inputs. Planning needs their shapes alone, and never opens their file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.inputs.values import listing
from paritywatch.limits import Limits
from paritywatch.sequences import steps_column
from paritywatch.shard_format import LengthPolicy
from paritywatch.studies.config import DETECTOR
from paritywatch.table import Table

Widths = Mapping[str, int]
"""This gives the number of features in each of a dataset's streams, by name."""
MAX_STREAMS = 20
"""Each stream attends to all the others, so the work grows with the square of their number."""


@dataclass(frozen=True)
class Stream:
    """This is the shape of one stream of a dataset."""

    name: str
    width: int
    steps: NDArray[np.int64]
    """This holds each row's length."""


def find_streams(
    table: Table,
    names: Sequence[str] | None,
    widths: Widths | None,
    policies: Sequence[LengthPolicy | None],
    limits: Limits,
) -> list[Stream]:
    """Return the named streams, ignoring letter case, or else all of them sorted by name."""
    if not widths:
        raise InputError(
            f"A {DETECTOR} reads sequences, and this dataset is a table. Send an archive of "
            "labels.csv beside <index>/<index>_<stream>.npy."
        )
    spelled = {column_key(name): name for name in widths}
    if absent := [name for name in names or () if column_key(name) not in spelled]:
        raise InputError(
            f"The model reads {listing(absent)}, and the dataset's streams are {listing(widths)}. "
            "A stream is named by its files: <index>_<stream>.npy."
        )
    if len(names or widths) > MAX_STREAMS:
        raise InputError(f"A model reads at most {MAX_STREAMS} streams. Choose with model.streams.")
    streams = [
        Stream(name, widths[name], table.column(steps_column(name)).to_numpy().astype(np.int64))
        for name in (spelled[column_key(name)] for name in names or sorted(widths))
    ]
    for stream in streams if "masked" in policies else ():
        row = int(stream.steps.argmax())
        what = f"Under `masked`, the sample at {table.locate(row)} of labels.csv has {{}} steps"
        hint = "Shorten it, or use the length policy `resample`."
        limits.enforce("sequence_steps", int(stream.steps[row]), what, hint)
    return streams


def lengths(streams: Sequence[Stream]) -> NDArray[np.int64]:
    """Return the number of steps in each sequence, of shape (rows, streams)."""
    return np.stack([stream.steps for stream in streams], axis=1)
