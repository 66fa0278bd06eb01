"""Datasets of sequences and whole studies on them in this process, for benchmarks and tests."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from paritywatch.readers import read_sequences
from paritywatch.sequences import Sequences, StreamShape, steps_column
from paritywatch.shard_format import Context
from paritywatch.studies import (
    StudyOverrides,
    conclude_study,
    plan_study,
    resolve_spec,
    write_shard,
)
from paritywatch.table import Table
from paritywatch_workers.training.running import run_shard

CPU = torch.device("cpu")

DIGITS = {
    "positive": "odd",
    "subject": "speaker",
    "model": {"width": 64, "heads": 4, "length": 40},
    "training": {"epochs": 15},
}
"""What the spoken digits change in the preset `dvlog`."""
LATE_SIGNAL = {
    "model": {"width": 16, "heads": 2, "length": 24},
    "training": {"epochs": 6, "learning_rate": 3e-3},
    "arms": [{"kind": k} for k in ("mixup", "reweighting", "reject_option", "masked", "resample")],
    "criterion": "equal_accuracy",
}
"""The same for `late_signal`."""


@dataclass(frozen=True)
class Dataset:
    table: Table
    sequences: Sequences

    @classmethod
    def read(cls, archive, folder):
        return cls(*read_sequences(archive, folder))

    @classmethod
    def write(cls, folder, columns, shapes, arrays):
        steps = {steps_column(shape.name): shape.steps for shape in shapes}
        sequences = Sequences.write(folder / "sequences.bin", shapes, arrays)
        return cls(Table.of(columns | steps), sequences)

    @property
    def widths(self):
        return {stream.name: stream.width for stream in self.sequences.streams}

    def plan(self, **spec):
        spec = resolve_spec("dvlog", StudyOverrides(**spec))
        return plan_study(self.table, spec, streams=self.widths)

    def stage(self, folder, plan=None, index=0):
        """A folder with the sequences in it and, given a plan, one of its shards."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "sequences.bin").symlink_to(self.sequences.path)
        if plan:
            write_shard(plan, index, folder)
        return folder

    def study(self, device=CPU, **spec):
        plan = self.plan(**spec)
        with tempfile.TemporaryDirectory() as root:
            folders = [self.stage(Path(root, str(n)), plan, n) for n in range(plan.shards)]
            contexts = [Context(folder, lambda share: None, str(device)) for folder in folders]
            return conclude_study(plan, list(map(run_shard, contexts)))


def labels(generator, samples, folds):
    """D-Vlog's columns, with two women to a man. `folds` weigh train, valid and test."""
    ends = np.cumsum(folds) / sum(folds)
    sides = np.searchsorted(ends, (np.arange(samples) + 0.5) / samples)
    return {
        "index": np.arange(samples),
        "label": generator.choice(["depression", "normal"], samples),
        "gender": generator.choice(["f", "f", "m"], samples),
        "fold": np.array(["train", "valid", "test"])[sides],
    }


def late_signal(folder, samples=900, seed=0):
    """Noise, but for each sample's last 8 steps, which tell the label. Men's samples have 12 to 24
    steps and women's 36 to 60, so a cut at 24 leaves all of the men's signal and none of theirs."""
    generator = np.random.default_rng(seed)
    columns = labels(generator, samples, [1, 0, 1])
    short, long = generator.integers(12, 25, samples), generator.integers(36, 61, samples)
    steps = np.where(columns["gender"] == "f", long, short)
    shifts = np.where(columns["label"] == "depression", 1.5, -1.5)

    def arrays(width):
        for length, shift in zip(steps, shifts, strict=True):
            values = generator.normal(size=(length, width))
            values[-8:, 0] += shift
            yield values

    shapes = [StreamShape("acoustic", 3, steps.tolist()), StreamShape("visual", 4, steps.tolist())]
    return Dataset.write(folder, columns, shapes, (a for s in shapes for a in arrays(s.width)))


def dvlog_shaped(folder, samples=961):
    """Noise in D-Vlog's shape. Lengths are log-normal with a mean near 596 steps, placed so that
    41% of women's and 30% of men's exceed that."""
    generator = np.random.default_rng(0)
    columns = labels(generator, samples, [647, 102, 212])
    medians = np.where(columns["gender"] == "f", 515, 424)
    steps = np.ceil(medians * generator.lognormal(0, 0.65, samples)).astype(int).tolist()
    shapes = [StreamShape("acoustic", 25, steps), StreamShape("visual", 136, steps)]
    arrays = (generator.random((n, shape.width), np.float32) for shape in shapes for n in steps)
    return Dataset.write(folder, columns, shapes, arrays)
