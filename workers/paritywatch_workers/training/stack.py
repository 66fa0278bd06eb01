"""Many multi-layer perceptrons of one shape, trained as one tensor with explicit gradients.

The networks have two outputs and a softmax. Only the outputs' difference, the log-odds, reaches
the loss, so their gradients are equal and opposite, and so are Adam's steps. Training that
difference alone at twice the learning rate is therefore the same training, at half the cost.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, pairwise

import torch
from torch import Tensor

from paritywatch.shard_format import Network
from paritywatch_workers.training.adam import Adam
from paritywatch_workers.training.batches import Batches
from paritywatch_workers.training.layout import Interleaved, Layout, Step
from paritywatch_workers.training.penalty import Penalty

Layers = list[tuple[Tensor, Tensor]]
"""These are one network's weights (outputs, inputs) and biases. The last gives the log-odds."""

# Interleaving beats batched matrix products for this many networks of this few parameters.
MANY_NETWORKS, FEW_PARAMETERS = 32, 200
AVERAGED = 0.25
"""A penalty sees each gap a little late, so the weights circle the point where it balances the
loss. A penalized network's are therefore their mean over this last share of its epochs."""


@dataclass(frozen=True)
class _Layer:
    inputs: Tensor
    outputs: Tensor
    weight: Tensor
    bias: Tensor
    # The loss's gradient by each of the last three.
    d_outputs: Tensor
    d_weight: Tensor
    d_bias: Tensor


def train_stack(
    networks: Sequence[Network], device: torch.device, on_step: Callable[[float], None]
) -> list[Layers]:
    """Train networks that agree in hidden layers, epochs, batch size and having a penalty.

    `on_step` is told the share of the stack's work that is done.
    """
    first = networks[0]
    sizes = [max(network.training_set.width for network in networks), *first.hidden, 1]
    parameters = sum((ins + 1) * outs for ins, outs in pairwise(sizes))
    small = len(networks) >= MANY_NETWORKS and parameters <= FEW_PARAMETERS
    dtype = torch.from_numpy(first.training_set.inputs[:0]).dtype
    layout = (Interleaved if small else Layout)(len(networks), dtype, device)

    batches = Batches(networks, layout)
    values, gradient, rates = (layout.zeros(parameters, 1) for _ in range(3))
    rates[:, :, 0] = torch.tensor([[network.learning_rate] for network in networks], dtype=dtype)
    rates[:, -(sizes[-2] + 1) :] *= 2
    layers = _connect(batches.features, values, gradient, sizes, layout)
    for index, network in enumerate(networks):
        start = initial_layers(network.seed, (network.training_set.width, *first.hidden))
        own = _select(layers, index, network)
        for mine, initial in zip(chain(*own), chain(*start), strict=True):
            mine.copy_(initial)

    forward, backward = _forward(layers, layout), _backward(layers, layout)
    active = batches.lengths.sign()
    adam = Adam(values, gradient, rates, active)
    penalty = Penalty(networks, layout) if first.gaps else None
    averaged = math.ceil(AVERAGED * first.epochs) if penalty else 0
    total = torch.zeros_like(values, dtype=torch.float64) if averaged else values
    lengths, divisors = batches.lengths.unbind(), batches.lengths.clamp(min=1).unbind()
    logits, slopes = layers[-1].outputs, layers[-1].d_outputs

    for epoch in range(first.epochs):
        adam.begin_epoch(epoch)
        for step in batches.epoch():
            for operation in forward:
                operation()
            probabilities = logits.sigmoid_()
            torch.sub(probabilities, batches.targets, out=slopes).mul_(batches.weights)
            if penalty:
                slopes.add_(penalty.slope(probabilities, batches.cells, lengths[step]))
            slopes.div_(divisors[step])
            for operation in backward:
                operation()
            adam.step(step)
            if epoch >= first.epochs - averaged:
                total.addcmul_(values, active[step])
            on_step((epoch + (step + 1) / len(lengths)) / first.epochs)
    if averaged:
        values.copy_(total / (averaged * active.sum(0)))
    return [_select(layers, index, network) for index, network in enumerate(networks)]


@cache
def initial_layers(seed: int, sizes: tuple[int, ...]) -> Layers:
    """Return the layers that `torch.manual_seed(seed)` gives for these sizes and two outputs."""
    torch.manual_seed(seed)
    *hidden, last = (torch.nn.Linear(ins, outs) for ins, outs in pairwise((*sizes, 2)))
    log_odds = (last.weight.detach().double().diff(dim=0), last.bias.detach().double().diff(dim=0))
    return [*((layer.weight.detach(), layer.bias.detach()) for layer in hidden), log_odds]


def _connect(
    inputs: Tensor, values: Tensor, gradient: Tensor, sizes: Sequence[int], layout: Layout
) -> list[_Layer]:
    """Return layers whose parameters are views of `values`, so that one Adam step moves all."""
    layers, start = [], 0
    for ins, outs in pairwise(sizes):
        span = slice(start, start := start + (ins + 1) * outs)
        (weight, bias), (d_weight, d_bias) = (
            torch.unflatten(flat[:, span, 0], 1, (ins + 1, outs)).tensor_split([ins], dim=1)
            for flat in (values, gradient)
        )
        outputs, d_outputs = (layout.zeros(inputs.shape[1], outs) for _ in range(2))
        layers.append(_Layer(inputs, outputs, weight, bias, d_outputs, d_weight, d_bias))
        inputs = outputs
    return layers


def _select(layers: Sequence[_Layer], index: int, network: Network) -> Layers:
    """Return views of one network's layers, without the inputs that only pad it to the stack."""
    (weight, bias), *rest = [(layer.weight[index].T, layer.bias[index, 0]) for layer in layers]
    return [(weight[:, : network.training_set.width], bias), *rest]


def _forward(layers: Sequence[_Layer], layout: Layout) -> list[Step]:
    steps = []
    for layer in layers:
        steps += layout.product(layer.inputs, layer.weight, layer.outputs)
        steps.append(partial(layer.outputs.add_, layer.bias))
        if layer is not layers[-1]:
            steps.append(layer.outputs.relu_)
    return steps


def _backward(layers: Sequence[_Layer], layout: Layout) -> list[Step]:
    steps = []
    for depth, layer in reversed(list(enumerate(layers))):
        steps += layout.product(layer.inputs.mT, layer.d_outputs, layer.d_weight)
        steps.append(partial(torch.sum, layer.d_outputs, 1, keepdim=True, out=layer.d_bias))
        if depth:
            below = layers[depth - 1]
            steps += layout.product(layer.d_outputs, layer.weight.mT, below.d_outputs)
            # A ReLU's slope is the sign of its output, which has no further use.
            steps += [below.outputs.sign_, partial(below.d_outputs.mul_, below.outputs)]
    return steps
