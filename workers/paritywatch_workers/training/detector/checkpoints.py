"""A shard's training so far, in one file that a later attempt resumes from."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from paritywatch.shard_format import CHECKPOINT, Floats, StaleFileError, Trained, load, save


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint is the state of a shard's training at the end of an epoch."""

    finished: list[Trained] = field(default_factory=list)
    """These are the outputs of the shard's first networks."""
    epochs: int = 0
    """The next network has trained for this many epochs."""
    state: dict[str, Floats] = field(default_factory=dict)
    """This is the state of that network's `Trainer`."""
    fingerprint: str = ""


class Checkpoints:
    """This writes in the background, since on a GPU the disk would take much of each epoch."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._path, self._fingerprint = folder / CHECKPOINT, fingerprint
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[object] = self._writer.submit(lambda: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        self._writing.result()

    def latest(self) -> Checkpoint:
        """Return the saved checkpoint, or an empty one if the file is absent, damaged or stale."""
        with suppress(FileNotFoundError, StaleFileError):
            if (checkpoint := load(self._path, Checkpoint)).fingerprint == self._fingerprint:
                return checkpoint
        return Checkpoint()

    def save(self, checkpoint: Checkpoint) -> None:
        """Start to write the checkpoint, once the previous one is written."""
        # The caller goes on appending to its list while the other thread reads this one.
        own = replace(checkpoint, finished=[*checkpoint.finished], fingerprint=self._fingerprint)
        self._writing.result()
        self._writing = self._writer.submit(save, self._path, own)
