"""A part's training so far, in one file that a later attempt resumes from."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from paritywatch.shard_format import CHECKPOINT, Floats, StaleFileError, Trained, load, save


@dataclass(frozen=True)
class Checkpoint:
    finished: list[Trained] = field(default_factory=list)
    """The part's first networks."""
    epochs: int = 0
    """Those that the next network has behind it."""
    state: dict[str, Floats] = field(default_factory=dict)
    """That network's learner."""
    fingerprint: str = ""


class Checkpoints:
    """Writes in the background: on a GPU, the disk would take a good share of each epoch."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._path, self._fingerprint = folder / CHECKPOINT, fingerprint
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[Path] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        self._wait()

    def latest(self) -> Checkpoint:
        """The start, if the file is absent, damaged or another part's. That only costs time."""
        with suppress(FileNotFoundError, StaleFileError):
            if (checkpoint := load(self._path, Checkpoint)).fingerprint == self._fingerprint:
                return checkpoint
        return Checkpoint()

    def save(self, checkpoint: Checkpoint) -> None:
        """Start to write the checkpoint, once the previous one is written."""
        # The caller goes on appending to its list while the other thread reads this one.
        own = replace(checkpoint, finished=[*checkpoint.finished], fingerprint=self._fingerprint)
        self._wait()
        self._writing = self._writer.submit(save, self._path, own)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()
