"""The training process as a job sees it: its sequences, its checkpoints and its time limit."""

import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from paritywatch.errors import UnavailableError
from paritywatch.shard_format import CHECKPOINT, SEQUENCES
from paritywatch.store import blob_keys
from paritywatch.store.blobs import Blobs
from paritywatch_workers import supervision
from paritywatch_workers.attempts import Attempt


def train_for(
    attempt: Attempt, folder: Path, reads_sequences: bool, checkpoint_key: str | None = None
) -> Path:
    """Run what has been written to `folder`, and return the file with its results."""
    store = attempt.store
    checkpoint = None
    if checkpoint_key:
        checkpoint = _Checkpoint(store.blobs, checkpoint_key, folder / CHECKPOINT)
        checkpoint.restore()

    def follow(share: float) -> None:
        if checkpoint:
            checkpoint.keep()
        attempt.report_progress(share)

    with ExitStack() as files:
        if reads_sequences:
            sequences = store.blobs.local(blob_keys.sequences(attempt.dataset().id))
            (folder / SEQUENCES).symlink_to(files.enter_context(sequences))
        limit = store.settings.training_seconds
        return supervision.train(folder, follow, attempt.should_stop, limit)


@dataclass
class _Checkpoint:
    """This copies the checkpoint of each epoch to a blob, from which any worker can resume."""

    blobs: Blobs
    key: str
    path: Path
    kept: int = 0

    def restore(self) -> None:
        with suppress(FileNotFoundError), self.blobs.local(self.key) as stored:
            shutil.copyfile(stored, self.path)
            self.kept = self.path.stat().st_mtime_ns

    def keep(self) -> None:
        # Training is worth more than its checkpoint, so an outage does not stop it.
        with suppress(FileNotFoundError, UnavailableError):
            if (written := self.path.stat().st_mtime_ns) != self.kept:
                self.blobs.put(self.key, self.path.read_bytes())
                self.kept = written
