"""Gradient accumulation over micro-batches, whose examples are about equally long.

Their gradients add up to the batch's, so batches can stay as random as the paper's. Sorting the
whole epoch by length would save as much padding, but where length differs by group, each step of
Adam would then see one group.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from paritywatch.shard_format import Detector, TrainingExamples
from paritywatch_workers.training.detector.inputs import Inputs
from paritywatch_workers.training.detector.model import STRIDE
from paritywatch_workers.training.devices import total_memory

# Both are in steps times the model's width, summed over the streams and examples.
LARGEST_ON_CPU = 2**21
"""This bounds memory, whatever the batch size. A single example may exceed it."""
OVERHEAD = {"cpu": 2**17, "cuda": 2**23}
"""This much padding takes as long as one more micro-batch does."""
READ_AHEAD = 4
GPU_SHARE = 1 / 2
"""A pass may fill this share of what the model leaves of a GPU's memory. The rest is for the
backward pass, the kernels' workspaces and the allocator's gaps."""
_KEPT_PER_LAYER = 14
"""For the backward pass, a layer keeps at most this many numbers for each one of its input."""
_COPIES_OF_WEIGHTS = 5
"""These are the weights, their gradient, Adam's two moments and the copy in bfloat16."""


@dataclass(frozen=True)
class MicroBatchPlan:
    """This says what one micro-batch is to hold."""

    examples: TrainingExamples
    kept: NDArray[np.bool_] | None = None
    """In training, dropout keeps these units."""


@dataclass(frozen=True)
class MicroBatch:
    """A micro-batch holds the tensors of one forward pass, on the device."""

    streams: list[Tensor]
    masks: list[Tensor]
    kept: Tensor | None
    targets: Tensor
    weights: Tensor
    cells: Tensor

    def tensors(self) -> list[Tensor]:
        """Return all of its tensors."""
        kept = [] if self.kept is None else [self.kept]
        return [*self.streams, *self.masks, *kept, self.targets, self.weights, self.cells]


def largest_pass(detector: Detector, weights: int, device: torch.device) -> int:
    """Return the most steps times width in one pass, which on a GPU follows from its memory."""
    if device.type != "cuda":
        return LARGEST_ON_CPU
    spare = total_memory(device) / torch.float32.itemsize - _COPIES_OF_WEIGHTS * weights
    return max(int(GPU_SHARE * spare / numbers_kept(detector)), 1)


def numbers_kept(detector: Detector) -> float:
    """Estimate how many numbers a pass holds for each step and each dimension of the width."""
    streams = len(detector.streams)
    # The joint encoder pads every stream to the longest, and each stream attends to all others.
    joint = detector.layers * (streams if detector.length_policy == "masked" else 1)
    activations = (_KEPT_PER_LAYER * (detector.layers + joint + 1) + 3 * streams) / STRIDE
    return activations + (READ_AHEAD + 2) * max(detector.features) / detector.width


def divide(
    inputs: Inputs, examples: TrainingExamples, device: torch.device, largest: int = LARGEST_ON_CPU
) -> list[NDArray[np.intp]]:
    """Return, for each micro-batch of at most the `largest` size, the positions of its examples."""
    sizes = inputs.steps(examples).sum(axis=0) * inputs.detector.width
    order = np.argsort(-sizes, kind="stable")
    starts, longest = [0], sizes[order[0]]
    for position, size in enumerate(sizes[order[1:]].tolist(), 1):
        fitting = max(largest // longest, 1)
        room = min(starts[-1] + fitting, len(order)) - position
        if not room or room * (longest - size) > OVERHEAD[device.type]:
            starts.append(position)
            longest = size
    return np.split(order, starts[1:])


def load(
    inputs: Inputs, orders: Iterable[MicroBatchPlan], device: torch.device
) -> Iterator[MicroBatch]:
    """Yield the micro-batches in order. For a GPU, threads send the next while it computes."""
    if device.type != "cuda":
        yield from (_load(inputs, order, device) for order in orders)
        return
    computing = torch.cuda.current_stream(device)
    copying = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def send(order: MicroBatchPlan) -> MicroBatch:
        with torch.cuda.device(device), torch.cuda.stream(copying):
            sent = _load(inputs, order, device)
        copying.synchronize()
        # Otherwise the next copy could reuse this memory while the model still reads it.
        for tensor in sent.tensors():
            tensor.record_stream(computing)
        return sent

    yield from ahead(send, orders)


def ahead(
    make: Callable[[MicroBatchPlan], MicroBatch], orders: Iterable[MicroBatchPlan]
) -> Iterator[MicroBatch]:
    """Map with the next few calls under way. The pool's own `map` would hold all the results."""
    with ThreadPoolExecutor(READ_AHEAD) as pool:
        waiting: deque[Future[MicroBatch]] = deque()
        for order in orders:
            waiting.append(pool.submit(make, order))
            if len(waiting) > READ_AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _load(inputs: Inputs, order: MicroBatchPlan, device: torch.device) -> MicroBatch:
    def place(values: Tensor | NDArray[np.generic]) -> Tensor:
        return torch.as_tensor(values).to(device, non_blocking=True)

    streams, masks = inputs.read(order.examples, pinned=device.type == "cuda")
    fields = [order.examples[name] for name in ("target", "weight", "cell")]
    targets, weights, cells = place(np.array(fields, np.float32))
    kept = None if order.kept is None else place(order.kept)
    return MicroBatch(
        list(map(place, streams)), list(map(place, masks)), kept, targets, weights, cells
    )
