"""One detector's model and optimizer, and how they score and train."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from paritywatch.shard_format import EXAMPLE, Detector, Floats, Network
from paritywatch_workers.training.detector.inputs import Inputs
from paritywatch_workers.training.detector.micro_batches import (
    MicroBatch,
    MicroBatchPlan,
    divide,
    largest_pass,
    load,
)
from paritywatch_workers.training.detector.model import DROPOUT, DepressionDetector
from paritywatch_workers.training.layout import Layout
from paritywatch_workers.training.penalty import Penalty

OnExamples = Callable[[int], None]
"""This callback is told how many examples each micro-batch held."""

WIDE = 256
"""From this width, a processor's bfloat16 products are sure to repay the conversions."""

_EPOCH_STREAM = 2
"""This keeps the random draws of an epoch apart from those that mixed the examples."""
# Not cuDNN's attention, which builds a new plan for every length that it meets.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Scorer:
    """A scorer holds one detector on a device, and scores samples with it."""

    def __init__(self, inputs: Inputs, device: torch.device) -> None:
        self.inputs, self.device, shape = inputs, device, inputs.detector
        self.model = DepressionDetector(shape.features, shape.width, shape.heads, shape.layers)
        self.model.to(device)
        weights = sum(each.numel() for each in self.model.parameters())
        self.largest = largest_pass(shape, weights, device)

    @torch.no_grad()
    def score(self, rows: NDArray[np.integer], on_examples: OnExamples) -> Floats:
        """Return the rows' log-odds, in float32 so that no device or batch changes them."""
        examples = np.ones(len(rows), EXAMPLE)
        examples["row"] = examples["partner"] = rows
        logits = np.empty(len(examples), np.float32)
        runs = divide(self.inputs, examples, self.device, self.largest) if len(examples) else []
        micro_batches = load(
            self.inputs, (MicroBatchPlan(examples[run]) for run in runs), self.device
        )
        for run, each in zip(runs, micro_batches, strict=True):
            logits[run] = self._forward(each, reduced=False).cpu().numpy()
            on_examples(len(run))
        return logits

    def load_weights(self, weights: Mapping[str, Floats]) -> None:
        """Set the model's parameters from arrays that `Trainer.weights` returned."""
        names = self.model.state_dict()
        self.model.load_state_dict({name: torch.tensor(weights[name]) for name in names})

    def _forward(self, each: MicroBatch, *, reduced: bool) -> Tensor:
        with sdpa_kernel(_KERNELS), torch.autocast(self.device.type, torch.bfloat16, reduced):
            logits: Tensor = self.model(each.streams, each.masks, each.kept)
        return logits


class Trainer(Scorer):
    """A trainer draws an epoch's randomness on the host, from the seed and the epoch's number.

    A resumed run therefore repeats an unbroken one, and a GPU sees the batches that a CPU does.
    """

    def __init__(self, network: Network, inputs: Inputs, device: torch.device) -> None:
        torch.manual_seed(network.seed)
        super().__init__(inputs, device)
        self.network = network
        self.reduced = _bfloat16_pays(device, inputs.detector)
        """If true, training multiplies in bfloat16."""
        self.loss = torch.zeros((), device=device)
        """This is the latest epoch's mean loss. It stays on the device, which need not wait."""
        self._adam = torch.optim.Adam(self.model.parameters(), network.learning_rate, fused=True)
        layout = Layout(1, torch.float32, device)
        self._penalty = Penalty([network], layout) if network.gaps else None

    def train_epoch(self, epoch: int, on_examples: OnExamples) -> None:
        """Make one pass over the shuffled examples, with a step of Adam after each batch."""
        examples, size = self.network.training_set.examples, self.network.batch_size
        generator = np.random.default_rng([self.network.seed, _EPOCH_STREAM, epoch])
        shuffled = examples[generator.permutation(len(examples))]
        batches = np.split(shuffled, range(size, len(examples), size))
        runs = [divide(self.inputs, batch, self.device, self.largest) for batch in batches]

        def orders() -> Iterator[MicroBatchPlan]:
            for batch, own in zip(batches, runs, strict=True):
                kept = generator.random((len(batch), self.model.joined_width)) >= DROPOUT
                yield from (MicroBatchPlan(batch[run], kept[run]) for run in own)

        self.loss.zero_()
        micro_batches = load(self.inputs, orders(), self.device)
        for batch, own in zip(batches, runs, strict=True):
            for run in own:
                (self._summed_loss(next(micro_batches)) / len(batch)).backward()  # type: ignore[no-untyped-call]
                on_examples(len(run))
            self._adam.step()
            self._adam.zero_grad()
        self.loss /= len(examples)

    def weights(self) -> dict[str, Floats]:
        """Return all that scoring needs: the parameters and the scaling of the inputs."""
        return _on_host(self.model.state_dict()) | dict(self.inputs.scaling)

    def state(self) -> dict[str, Floats]:
        """Return a copy of all that the next epoch depends on."""
        moments = {
            f"adam.{index}.{name}": tensor
            for index, own in self._adam.state_dict()["state"].items()
            for name, tensor in own.items()
        }
        return _on_host(self.model.state_dict() | moments | self._running_totals())

    def load_state(self, state: Mapping[str, Floats]) -> None:
        """Resume from what `state` returned."""
        self.load_weights(state)
        moments: dict[int, dict[str, Tensor]] = {}
        for key in state:
            if key.startswith("adam."):
                _, index, name = key.split(".")
                moments.setdefault(int(index), {})[name] = torch.tensor(state[key])
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})
        for name, total in self._running_totals().items():
            total.copy_(torch.tensor(state[name]))

    def _running_totals(self) -> dict[str, Tensor]:
        if not self._penalty:
            return {"loss": self.loss}
        totals = {name: getattr(self._penalty, name) for name in ("seen", "selected", "cut")}
        return {"loss": self.loss, **totals}

    def _summed_loss(self, each: MicroBatch) -> Tensor:
        logits = self._forward(each, reduced=self.reduced)
        loss = functional.binary_cross_entropy_with_logits(
            logits, each.targets, each.weights, reduction="sum"
        )
        self.loss += loss.detach()
        if not self._penalty:
            return loss
        probabilities, cells = logits.detach().sigmoid().view(1, -1, 1), each.cells.view(1, -1, 1)
        slopes = self._penalty.slope(probabilities, cells, logits.new_full((1, 1, 1), len(logits)))
        return loss + slopes.flatten() @ logits


def _bfloat16_pays(device: torch.device, detector: Detector) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # With a new shape in every batch, a CPU gains no time and needs twice the memory.
    suited = detector.width >= WIDE and detector.length_policy != "masked"
    return suited and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _on_host(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: tensor.to("cpu", copy=True).numpy() for name, tensor in tensors.items()}
