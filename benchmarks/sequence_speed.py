"""An epoch of the preset `dvlog` on noise in D-Vlog's shape, beside a plain float32 loop.

python -m benchmarks.sequence_speed [CONTENDER ...] [--samples N] [--width N]

A contender is `plain`, a length policy, or `float32`, which is `truncate` without bfloat16. Each
runs in a process of its own, on a GPU if there is one.
"""

import argparse
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.sequence_runs import dvlog_shaped
from paritywatch.sequences import Sequences
from paritywatch.shard_format import SHARD, Shard, load
from paritywatch_workers.training.detector.checkpoints import Checkpoint, Checkpoints
from paritywatch_workers.training.detector.inputs import Inputs, fit_scaling
from paritywatch_workers.training.detector.trainer import Trainer
from paritywatch_workers.training.devices import describe, free_device

GPU_EPOCHS = 5


class PlainDetector(nn.Module):
    """The same network of two streams from torch's stock modules, as anyone would write it."""

    def __init__(self, features, width, heads, layers, dropout=0.1):
        super().__init__()

        def encoder(width):
            layer = nn.TransformerEncoderLayer(width, heads, 4 * width, 0, batch_first=True)
            return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)

        def each(make):
            return nn.ModuleList(make(count) for count in features)

        self.convolutions = each(lambda count: nn.Conv1d(count, width, 4, stride=4))
        self.projections = each(lambda _: nn.Linear(width, width))
        self.encoders = each(lambda _: encoder(width))
        self.crossings = each(lambda _: nn.MultiheadAttention(width, heads, batch_first=True))
        self.norms = each(lambda _: nn.LayerNorm(width))
        self.joint = encoder(2 * width)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * width, 2))
        angles = torch.arange(1000)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        self.positions = nn.Buffer(torch.stack([angles.sin(), angles.cos()], 2).flatten(1))

    def forward(self, *streams):
        tokens = []
        for n, steps in enumerate(streams):
            projected = self.projections[n](self.convolutions[n](steps.mT).relu().mT)
            tokens.append(self.encoders[n](projected + self.positions[: projected.shape[1]]))
        crossed = [
            norm(own + attend(own, other, other, need_weights=False)[0])
            for attend, norm, own, other in zip(
                self.crossings, self.norms, tokens, tokens[::-1], strict=True
            )
        ]
        return self.head(self.joint(torch.cat(crossed, 2)).mean(1))


def plain_epochs(network, sequences, device):
    """Holds the training set in memory, already cut and padded. It writes no checkpoint."""
    shape, examples = network.detector, network.training_set.examples
    padded = [torch.zeros(len(examples), shape.length, count) for count in shape.features]
    for stream, tensor in zip(sequences.streams, padded, strict=True):
        for row, out in zip(examples["row"], tensor.numpy(), strict=True):
            out[: stream.steps[row]] = stream[row][: shape.length]
            sequences.release()
    targets = torch.tensor(examples["target"].astype(np.int64))
    loader = DataLoader(TensorDataset(*padded, targets), network.batch_size, shuffle=True)
    model = PlainDetector(shape.features, shape.width, shape.heads, shape.layers).to(device)
    optimizer = torch.optim.Adam(model.parameters(), network.learning_rate)
    while True:
        yield
        for batch in loader:
            *streams, labels = (tensor.to(device) for tensor in batch)
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(*streams), labels).backward()
            optimizer.step()


def our_epochs(network, sequences, device, folder, float32):
    """Reads, standardizes and pads each batch from the mapped file, and writes checkpoints."""
    scaling = fit_scaling(sequences, network.detector, network.training_set.examples["row"])
    trainer = Trainer(network, Inputs(sequences, network.detector, scaling), device)
    trainer.reduced &= not float32
    with Checkpoints(folder, "benchmark") as checkpoints:
        for epoch in range(network.epochs):
            yield
            trainer.train_epoch(epoch, lambda count: None)
            checkpoints.save(Checkpoint([], epoch + 1, trainer.state()))


def measure(name, folder):
    network, sequences = (
        load(folder / SHARD, Shard).tasks[0],
        Sequences.open(folder / "sequences.bin"),
    )
    with free_device() as (device, _):
        if name == "plain":
            epochs = plain_epochs(network, sequences, device)
        else:
            epochs = our_epochs(network, sequences, device, folder, name == "float32")
        on_gpu = device.type == "cuda"

        def run(count):
            start = np.array([time.perf_counter(), time.process_time()])
            for _ in range(count):
                next(epochs)
            if on_gpu:
                torch.cuda.synchronize()
            return ([time.perf_counter(), time.process_time()] - start) / count

        run(1 + on_gpu)  # setting up and, on a GPU, an epoch that loads its kernels
        seconds, cpu_seconds = run(GPU_EPOCHS if on_gpu else 1)
        epochs.close()
        gpu_bytes = torch.cuda.max_memory_allocated() if on_gpu else 0
        # Not getrusage, whose peak a new process inherits from its parent.
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
        return seconds, cpu_seconds, peak / 1e6, gpu_bytes / 1e6, describe(device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", default=["plain", "truncate"])
    parser.add_argument("--samples", type=int, default=961)
    parser.add_argument("--width", type=int, default=256)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        dataset, first = dvlog_shaped(Path(root), arguments.samples), None
        print(f"{arguments.samples} samples, {dataset.sequences.path.stat().st_size / 1e6:.0f} MB")
        print(f"{'':10}{'s/epoch':>9}{'speed-up':>10}{'CPU s':>8}{'peak MB':>9}{'GPU MB':>8}")
        for name in arguments.contenders:
            policy = "truncate" if name in ("plain", "float32") else name
            plan = dataset.plan(model={"width": arguments.width, "length_policy": policy})
            folder = dataset.stage(Path(root, name), plan)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, cpu, peak, gpu, device = pool.submit(measure, name, folder).result()
            first = first or seconds
            figures = f"{seconds:9.2f}{first / seconds:9.2f}x{cpu:8.1f}{peak:9.0f}{gpu:8.0f}"
            print(f"{name:10}{figures}  {device}, {torch.get_num_threads()} threads", flush=True)


if __name__ == "__main__":
    main()
