"""A part's training so far, in one file that a later attempt resumes from."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from paritywatch_workers.training.part import Floats, Trained, save_whole

NAME = "checkpoint.npz"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    finished: list[Trained] = field(default_factory=list)
    """The part's first networks."""
    epochs: int = 0
    """Those that the next network has behind it."""
    state: dict[str, Floats] = field(default_factory=dict)
    """That network's learner."""


class Checkpoints:
    """Writes in the background: on a GPU, the disk would take a good share of each epoch."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._path, self._identity = folder / NAME, f"{FORMAT_VERSION}/{fingerprint}"
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[Path] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        self._wait()

    def latest(self) -> Checkpoint:
        """The start, if the file is absent, damaged or another part's. That only costs time."""
        try:
            with self._path.open("rb") as file, np.load(file) as stored:
                arrays = dict(stored)
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):
            return Checkpoint()
        if arrays.get("identity") != self._identity:
            return Checkpoint()

        def under(prefix: str) -> dict[str, Floats]:
            return {n.removeprefix(prefix): arrays[n] for n in arrays if n.startswith(prefix)}

        finished = [
            Trained(arrays[f"logits/{index}"], under(f"weights/{index}/"), bool(diverged))
            for index, diverged in enumerate(arrays["diverged"])
        ]
        return Checkpoint(finished, int(arrays["epochs"]), under("state/"))

    def save(self, checkpoint: Checkpoint) -> None:
        arrays: dict[str, Any] = {
            "identity": self._identity,
            "epochs": checkpoint.epochs,
            "diverged": [each.diverged for each in checkpoint.finished],
        }
        arrays |= {f"state/{name}": array for name, array in checkpoint.state.items()}
        for index, each in enumerate(checkpoint.finished):
            arrays[f"logits/{index}"] = each.logits
            arrays |= {f"weights/{index}/{name}": array for name, array in each.weights.items()}
        self._wait()
        self._writing = self._writer.submit(save_whole, self._path, arrays)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()
