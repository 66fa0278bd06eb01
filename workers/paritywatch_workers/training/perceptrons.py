"""Training a shard's perceptrons in stacks of bounded size, and scoring their rows."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from paritywatch.shard_format import (
    Context,
    Floats,
    Network,
    Result,
    Shard,
    Trained,
    TrainingSet,
)
from paritywatch_workers.training.devices import device_for, total_memory
from paritywatch_workers.training.divergence import has_diverged
from paritywatch_workers.training.stack import Layers, train_stack

# A stack's limits, in numbers. What a step touches should stay in a processor's cache.
STEP_SIZE = 500_000
DATA_SIZE = 50_000_000
GPU_SHARE = 1 / 8
"""On a GPU, a step and the data may each take this share of its memory. Products need as much
again for their terms."""
LARGE_STEP = 50_000_000
"""More threads repay their overhead once one network's batch takes this many multiplications."""
SCORED_AT_ONCE = 4096


def train(shard: Shard[Network], context: Context) -> Result:
    """Train a shard of perceptrons. This is the entry point of `mlp` and `logistic`."""
    hint = "Lower training.batch_size or model.hidden, or use fewer features."
    with device_for(context, hint) as (device, description):
        trained = train_perceptrons(shard.tasks, device, context.on_progress)
        return shard.result(trained, description)


@torch.inference_mode()
def train_perceptrons(
    networks: Sequence[Network], device: torch.device, on_progress: Callable[[float], None]
) -> list[Trained]:
    """Train similar networks together in stacks, and return their outputs in the given order."""
    total = sum(map(_work, networks))
    done, trained = 0, {}
    for stack in _stacks(networks, *stack_limits(device)):
        work = sum(map(_work, stack))
        large = _weights(stack[0]) * stack[0].batch_size > LARGE_STEP
        torch.set_num_threads(min(os.cpu_count() or 1, 8) if large else 1)

        def on_step(share: float, done: int = done, work: int = work) -> None:
            on_progress((done + share * work) / total)

        for network, layers in zip(stack, train_stack(stack, device, on_step), strict=True):
            trained[network] = _finish(network, layers)
        done += work
    return [trained[network] for network in networks]


def stack_limits(device: torch.device) -> tuple[int, int]:
    """Return how many numbers a stack's step may touch, and how many its data may hold."""
    if device.type != "cuda":
        return STEP_SIZE, DATA_SIZE
    numbers = int(GPU_SHARE * total_memory(device)) // torch.float32.itemsize
    return numbers, min(numbers, DATA_SIZE)  # The host lays the data out first.


def _stacks(networks: Sequence[Network], step_size: int, data_size: int) -> Iterator[list[Network]]:
    alike = defaultdict(list)
    for network in networks:
        alike[*network.hidden, network.epochs, network.batch_size, not network.gaps].append(network)
    for members in alike.values():
        stack: list[Network] = []
        sets: set[TrainingSet] = set()
        data = 0
        # A stack takes as many steps as its longest member, so those of like length go together.
        for network in sorted(members, key=lambda network: len(network.training_set)):
            if stack and (data > data_size or (len(stack) + 1) * _touched(network) > step_size):
                yield stack
                stack, sets, data = [], set(), 0
            stack.append(network)
            # Its shuffled order, and its examples unless another member has brought them.
            columns = 8 + (0 if network.training_set in sets else network.training_set.width)
            data += len(network.training_set) * columns
            sets.add(network.training_set)
        yield stack


def _weights(network: Network) -> int:
    sizes = (network.training_set.width, *network.hidden, 1)
    return sum((ins + 1) * outs for ins, outs in pairwise(sizes))


def _touched(network: Network) -> int:
    """Count the numbers that a step touches: weights, moments, activations and gradients."""
    per_example = network.training_set.width + 2 * (sum(network.hidden) + 1)
    return 4 * _weights(network) + min(network.batch_size, len(network.training_set)) * per_example


def _work(network: Network) -> int:
    return network.epochs * network.steps * _touched(network)


def _finish(network: Network, layers: Layers) -> Trained:
    training_set = network.training_set
    logits = _logits(layers, training_set.inputs)
    unmixed = training_set.examples[training_set.examples["share"] == 1]
    fitted = logits[unmixed["row"]].astype(np.float64)
    with np.errstate(invalid="ignore"):
        loss = np.mean(np.logaddexp(0, fitted) - unmixed["target"] * fitted)
    weights = {
        f"{index}.{name}": tensor.cpu().numpy().copy()
        for index, layer in enumerate(layers if network.keep_weights else [])
        for name, tensor in zip(["weight", "bias"], layer, strict=True)
    }
    return Trained(logits[network.scored], weights, has_diverged(network, logits, loss))


def _logits(layers: Layers, inputs: Floats) -> Floats:
    def forward(values: Tensor) -> Tensor:
        values = values.to(layers[0][0].device)
        for layer in layers[:-1]:
            values = functional.linear(values, *layer).relu_()
        return functional.linear(values, *layers[-1])[:, 0]

    chunks = torch.split(torch.from_numpy(inputs), SCORED_AT_ONCE)
    return torch.cat([forward(chunk) for chunk in chunks]).cpu().numpy()
