"""Samples that are sequences, in one file that is mapped into memory rather than loaded.

The file is a line of JSON that gives each stream's name, width and steps per sample, and then each
stream's values as little-endian float32, sample after sample. Training opens it too, so this
module needs NumPy alone.
"""

import json
import mmap
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1
VALUE = np.dtype("<f4")
_ALIGNMENT = 64


def steps_column(stream: str) -> str:
    """Name the column of the labels table that gives each sample's length in a stream."""
    return f"{stream}_steps"


@dataclass(frozen=True)
class StreamShape:
    """This describes a stream before its values are written."""

    name: str
    width: int
    steps: list[int]
    """This holds each sample's length, in the order of the labels table's rows."""


@dataclass(frozen=True, eq=False)
class Stream:
    """A stream is one kind of signal. `stream[row]` is a view of that sample, steps × width."""

    name: str
    steps: NDArray[np.int64]
    """This holds each sample's length, which may differ from its length in another stream."""
    values: NDArray[np.float32]
    """All samples lie end to end in this read-only array of steps × width."""

    @property
    def width(self) -> int:
        """Return the number of features in a step."""
        return int(self.values.shape[1])

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Return the position at which each sample begins in `values`."""
        return np.asarray(self.steps.cumsum() - self.steps)

    def __getitem__(self, row: int) -> NDArray[np.float32]:
        start = self.starts[row]
        return self.values[start : start + self.steps[row]]


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sample `i` of every stream belongs to row `i` of the labels table."""

    path: Path
    streams: tuple[Stream, ...]
    _mapping: mmap.mmap

    @classmethod
    def open(cls, path: Path) -> Self:
        """Map a file that `write` wrote into memory."""
        with path.open("rb") as file:
            about = json.loads(file.readline())
            offset = file.tell()
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if about.get("version") != FORMAT_VERSION:
            raise ValueError(f"{path.name} is not a file of sequences that this release can open.")
        streams = []
        for stream in about["streams"]:
            shape = sum(stream["steps"]), stream["width"]
            values = np.ndarray(shape, VALUE, mapping, offset)
            streams.append(Stream(stream["name"], np.array(stream["steps"], np.int64), values))
            offset += values.nbytes
        return cls(path, tuple(streams), mapping)

    @classmethod
    def write(
        cls, path: Path, shapes: Sequence[StreamShape], arrays: Iterable[NDArray[Any]]
    ) -> Self:
        """Write and open a file, from the first stream's samples and then the next's.

        Only one of `arrays` is held in memory at a time.
        """
        about = json.dumps({"version": FORMAT_VERSION, "streams": list(map(asdict, shapes))})
        padding = " " * (-(len(about) + 1) % _ALIGNMENT)
        expected = ((steps, shape.width) for shape in shapes for steps in shape.steps)
        with path.open("wb") as file:
            file.write(f"{about}{padding}\n".encode())
            for array, shape in zip(arrays, expected, strict=True):
                if array.shape != shape:
                    raise ValueError(f"Got an array of shape {array.shape} in place of {shape}.")
                file.write(np.ascontiguousarray(array, VALUE).data)
        return cls.open(path)

    def release(self) -> None:
        """Stop counting the pages that were read as this process's memory. Arrays stay valid."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._mapping.madvise(mmap.MADV_DONTNEED)

    @property
    def samples(self) -> int:
        """Return the number of samples, which is the same in every stream."""
        return len(self.streams[0].steps)
