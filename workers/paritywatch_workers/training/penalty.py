"""The gradient of a penalty on the gaps between groups' rates.

The penalty is Huber's loss: a gap's square times the strength while that is small, and linear
beyond.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from paritywatch.shard_format import Network
from paritywatch_workers.training.layout import Layout

MEMORY = 1024
"""The gaps are measured on about this many of the latest examples."""
STEEPEST = 0.5
"""The penalty charges at most this many nats for a unit of gap. Guessing closes any gap at a loss
of 0.69, so a much steeper one would teach a network to decide everyone alike."""
TRACKING = 0.5
"""In `MEMORY` examples, the cut for a `top` share moves about this share of its way there."""


class Penalty:
    """The penalty measures gaps on hard decisions, and takes gradients through probabilities.

    Equal mean probabilities would not give equal decisions, and a decision has no gradient. One
    batch holds too few of a small group to estimate its rate, so the rates are running averages.
    """

    def __init__(self, networks: Sequence[Network], layout: Layout) -> None:
        def stacked(values: Sequence[object]) -> Tensor:
            tensor = torch.tensor(np.array(values), dtype=layout.dtype, device=layout.device)
            return tensor.reshape((*tensor.shape, 1, 1)[:3])

        gaps = [network.gaps for network in networks if network.gaps]
        self._signs = stacked([each.signs for each in gaps])
        self._offsets, self._slopes = stacked([each.terms for each in gaps]).tensor_split([1], 2)
        cells = self._slopes.shape[2]
        self._cells = stacked([np.arange(1, cells + 1)])

        examples = [network.training_set.examples for network in networks]
        sizes = stacked([len(examples) for examples in examples])
        counts = stacked([np.bincount(r["cell"], minlength=cells + 1)[1:] for r in examples])
        self._strengths = stacked([each.strength for each in gaps])
        # An example moves its cell's selection rate the more, the rarer that cell is.
        self._leverage = sizes / counts.clamp(min=1)
        self._memory = sizes.clamp(max=MEMORY)
        self.seen, self.selected = torch.zeros_like(counts), torch.zeros_like(counts)

        self._lowest = stacked([each.threshold for each in gaps]).logit()
        self._top = stacked([each.top for each in gaps])
        self._tracks = gaps[0].top < 1
        self._shifts = self._tracks or gaps[0].threshold != 0.5
        self.cut = self._lowest.nan_to_num(neginf=0)
        """An example is selected from these log-odds up."""

    def slope(self, probabilities: Tensor, cells: Tensor, lengths: Tensor) -> Tensor:
        """Return the gradient by each example's logit, on the scale of its own cross-entropy.

        The probabilities, the cells and the result have the shape (networks, batch, 1).
        """
        members = (cells.mT == self._cells).to(probabilities.dtype)
        # With the odds divided by those of the cut, the decision is again made at one half.
        if self._shifts:
            probabilities = (probabilities.logit() - self.cut).sigmoid_()
        selected = members @ (probabilities >= 0.5).to(members.dtype)
        if self._tracks:
            self._track(selected.sum(1, keepdim=True), members.sum((1, 2), keepdim=True))
        kept = (1 - lengths / self._memory).clamp_(min=0)
        self.seen.mul_(kept).add_(members.sum(2, keepdim=True))
        self.selected.mul_(kept).add_(selected)
        # One undecided example in every cell, so that none is without a rate.
        selection = (self.selected + 0.5) / (self.seen + 1)
        terms = torch.baddbmm(self._offsets, self._slopes, selection)
        by_gap = (2 * self._strengths * (self._signs @ terms.log())).clamp_(-STEEPEST, STEEPEST)
        by_cell = (self._slopes.mT @ (self._signs.mT @ by_gap).div_(terms)).mul_(self._leverage)
        return (members.mT @ by_cell).mul_(probabilities * (1 - probabilities))

    def _track(self, selected: Tensor, seen: Tensor) -> None:
        """Move the cut toward the quantile that selects `top`, by stochastic approximation."""
        slope = self._top * (1 - self._top) * torch.maximum(self._memory, seen)
        step = (TRACKING * (selected - self._top * seen) / slope).clamp_(-1, 1)
        self.cut.add_(step).clamp_(min=self._lowest)
