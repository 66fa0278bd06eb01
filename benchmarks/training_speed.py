"""The Depresjon preset's networks, trained as one stack and one by one in a plain torch loop.

python -m benchmarks.training_speed [--alone N]
"""

import argparse
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from benchmarks.study_runs import DATA
from paritywatch.readers import read_table
from paritywatch.shard_format import SHARD, Shard, load
from paritywatch.studies import plan_study, resolve_spec, write_shard
from paritywatch_workers.training.perceptrons import train_perceptrons
from tests.stack import Stack


def train_alone(network):
    """The paper's training as anyone would write it. Gives the scored rows' log-odds."""
    training_set = network.training_set
    inputs = torch.from_numpy(training_set.features())
    target, weight = (
        torch.tensor(training_set.examples[name].copy(), dtype=inputs.dtype)
        for name in ("target", "weight")
    )
    targets = torch.stack([1 - target, target], dim=1)

    torch.manual_seed(network.seed)
    layers = []
    for ins, outs in pairwise([training_set.width, *network.hidden, 2]):
        layers += [torch.nn.Linear(ins, outs), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1]).to(inputs.dtype)
    optimizer = torch.optim.Adam(model.parameters(), network.learning_rate)
    loss = torch.nn.CrossEntropyLoss(reduction="none")
    shuffler = np.random.default_rng(network.seed)
    for _ in range(network.epochs):
        for batch in torch.from_numpy(shuffler.permutation(len(inputs))).split(network.batch_size):
            optimizer.zero_grad()
            (loss(model(inputs[batch]), targets[batch]) * weight[batch]).mean().backward()
            optimizer.step()
    with torch.no_grad():
        return model(torch.from_numpy(training_set.inputs[network.scored])).diff()[:, 0].numpy()


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def submit_to_report(archive, folder):
    """Seconds from the POST to the report, on the embedded service, for each of three studies."""
    with Stack(folder) as stack, stack.up().client() as api:
        body = {"dataset_id": api.upload(archive), "preset": "depresjon"}
        return [timed(lambda: api.submit("studies", **body))[1] for _ in range(3)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", type=int, default=16, help="networks to time in the plain loop")
    count = parser.parse_args().alone
    archive = DATA / "depresjon.zip"
    with tempfile.TemporaryDirectory() as folder:
        study = np.median(submit_to_report(archive, Path(folder)))
        write_shard(plan_study(read_table(archive), resolve_spec("depresjon")), 0, Path(folder))
        networks = load(Path(folder) / SHARD, Shard).tasks

    cpu = torch.device("cpu")
    runs = [timed(train_perceptrons, networks, cpu, lambda share: None) for _ in range(3)]
    stacked = np.median([seconds for _, seconds in runs])

    # The loop is timed on an even sample, once warm, and scaled by the number of steps.
    scoring = [index for index, network in enumerate(networks) if len(network.scored)]
    sample = np.random.default_rng(0).permutation(scoring)[:count]
    train_alone(networks[0])
    alone = [timed(train_alone, networks[index]) for index in sample]
    scale = sum(each.steps for each in networks) / sum(networks[index].steps for index in sample)
    plain = scale * sum(seconds for _, seconds in alone)
    gap = max(
        np.abs(logits - runs[0][0][index].logits).max()
        for index, (logits, _) in zip(sample, alone, strict=True)
    )

    print(f"{len(networks)} networks on one thread{'seconds':>27}{'speed-up':>10}")
    for name, seconds in [
        (f"Plain loop, scaled from {len(sample)} networks", plain),
        ("Stacked", stacked),
        ("Submit to report, over HTTP", study),
    ]:
        print(f"{name:<44}{seconds:>9.2f}{plain / seconds:>9.0f}x")
    print(f"Largest difference in log-odds, stacked against alone: {gap:.1e}")


if __name__ == "__main__":
    main()
