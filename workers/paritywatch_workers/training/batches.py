"""Each network's shuffled batches, drawn side by side."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from paritywatch.shard_format import Floats, Network, TrainingSet
from paritywatch_workers.training.layout import Layout


class Batches:
    """This holds one batch of every network of a stack, and refills it in place.

    A network's order in epoch e is the e-th `default_rng(seed).permutation(examples)`, whichever
    networks share its stack. A short or absent batch is padded with examples of weight 0.
    """

    def __init__(self, networks: Sequence[Network], layout: Layout) -> None:
        self._layout = layout
        width = max(network.training_set.width for network in networks)
        steps = max(network.steps for network in networks)
        size = min(networks[0].batch_size, max(len(network.training_set) for network in networks))

        sets = list(dict.fromkeys(network.training_set for network in networks))
        fields = ["target", "weight", "cell"] if networks[0].gaps else ["target", "weight"]
        table, starts = _tabulate(sets, width, fields)
        self._starts = torch.tensor([starts[network.training_set] for network in networks]).int()

        shuffles = [(network.seed, len(network.training_set)) for network in networks]
        distinct = {shuffle: index for index, shuffle in enumerate(dict.fromkeys(shuffles))}
        self._shufflers = [(np.random.default_rng(seed), count) for seed, count in distinct]
        self._shuffle_of = torch.tensor([distinct[shuffle] for shuffle in shuffles])
        self._orders = np.array([np.full(steps * size, count, np.int32) for _, count in distinct])
        self._picks = torch.empty(steps * size, len(networks), dtype=torch.int32)

        self._table = layout.hold(torch.from_numpy(table))
        self._batch = batch = layout.zeros(size, table.shape[1])
        self.features, self.targets, self.weights, self.cells = batch.tensor_split(
            [width, width + 1, width + 2], dim=2
        )

        counts = torch.tensor([count for _, count in shuffles])
        lengths = (counts - size * torch.arange(steps)[:, None]).clamp(0, size)
        self.lengths = lengths[..., None, None].to(layout.device, layout.dtype)
        """This counts the real examples of each batch, in the shape (steps, networks, 1, 1)."""

    def epoch(self) -> Iterator[int]:
        """Shuffle, then load each batch in turn and yield its number."""
        for order, (shuffler, count) in zip(self._orders, self._shufflers, strict=True):
            order[:count] = shuffler.permutation(count)
        orders = torch.from_numpy(self._orders.T.copy())
        torch.gather(orders, 1, self._shuffle_of.expand(len(orders), -1), out=self._picks)
        picks = self._picks.add_(self._starts).view(len(self.lengths), -1, len(self._starts))
        loads = self._layout.gather(self._table, picks.to(self._layout.device), self._batch)
        for step, _ in enumerate(loads):
            yield step


def _tabulate(
    sets: Sequence[TrainingSet], width: int, fields: Sequence[str]
) -> tuple[Floats, dict[TrainingSet, int]]:
    """Return all examples as rows of features and `fields`, with a padding row after each set."""
    length = sum(len(each) + 1 for each in sets)
    table = np.zeros((length, width + len(fields)), sets[0].inputs.dtype)
    starts, start = {}, 0
    for training_set in sets:
        rows = table[start : start + len(training_set)]
        rows[:, : training_set.width] = training_set.features()
        for column, field in enumerate(fields, width):
            rows[:, column] = training_set.examples[field]
        starts[training_set] = start
        start += len(training_set) + 1
    return table, starts
