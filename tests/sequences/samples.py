"""A handful of uneven sequences, and a spec that trains on them in a blink."""

import numpy as np

from benchmarks.sequence_runs import CPU, Dataset
from paritywatch.sequences import StreamShape
from paritywatch.shard_format import SHARD, Context, Result, Shard, load
from paritywatch_workers.training.detector.inputs import Inputs, fit_scaling
from paritywatch_workers.training.detector.trainer import Trainer
from paritywatch_workers.training.running import run_shard

SPEC = {
    "model": {"width": 8, "heads": 2, "length": 12},
    "training": {"epochs": 2, "batch_size": 16, "learning_rate": 0.01},
    "arms": [{"kind": "baseline"}],
    "seeds": [1],
}
WIDTHS = {"face": 3, "voice": 2}
COUNT, TRAINED = 48, 24
COLUMNS = {
    "index": np.arange(COUNT),
    "label": np.resize(["depression", "normal"], COUNT),
    "gender": np.resize(["f", "f", "m"], COUNT),
    "fold": ["train"] * TRAINED + ["valid"] * 6 + ["test"] * 18,
}


def noise(widths=WIDTHS, seed=0):
    """For each stream its samples, of 1 to 29 steps. The streams differ in length and scale."""
    generator = np.random.default_rng(seed)
    return {
        name: [generator.normal(5, width, (n, width)) for n in generator.integers(1, 30, COUNT)]
        for name, width in widths.items()
    }


def dataset(folder, streams=None, **columns):
    streams = streams or noise()
    folder.mkdir(exist_ok=True)
    shapes = [StreamShape(n, own[0].shape[1], list(map(len, own))) for n, own in streams.items()]
    arrays = (array for own in streams.values() for array in own)
    return Dataset.write(folder, COLUMNS | columns, shapes, arrays)


def spec(model=(), training=(), **changes):
    merged = {"model": SPEC["model"] | dict(model), "training": SPEC["training"] | dict(training)}
    return SPEC | merged | changes


def staged(data, folder, **changes):
    return data.stage(folder, data.plan(**spec(**changes)))


def trainer(data, folder, device=CPU, **changes):
    """Untrained, of the study's last network."""
    network = load(staged(data, folder, **changes) / SHARD, Shard).tasks[-1]
    scaling = fit_scaling(data.sequences, network.detector, np.arange(TRAINED))
    return Trainer(network, Inputs(data.sequences, network.detector, scaling), device)


def fit(folder, device=CPU, on_progress=lambda share: None):
    return vars(load(run_shard(Context(folder, on_progress, str(device))), Result))


def score(own):
    return own.score(own.network.scored, quietly)


def quietly(count):
    pass
