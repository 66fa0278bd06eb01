"""Adam (Kingma and Ba 2014, with torch's defaults) for networks that step at different times."""

import math

import torch
from torch import Tensor

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """Every network keeps its own count of steps, and stands still when it has no batch."""

    def __init__(self, values: Tensor, gradient: Tensor, rates: Tensor, active: Tensor) -> None:
        """Take values, gradient and learning rates, each of shape (networks, parameters, 1).

        `active` is (steps of an epoch, networks, 1, 1), and 1 where a network has a batch.
        """
        self._values, self._gradient, self._rates = values, gradient, rates
        self._mean, self._square = torch.zeros_like(values), torch.zeros_like(values)
        self._active = active
        self._gains = list(zip(active * (1 - BETA1), active * (1 - BETA2), strict=True))
        self._corrections: list[tuple[Tensor, Tensor]] = []

    def begin_epoch(self, epoch: int) -> None:
        """Compute the bias corrections of every step in an epoch."""
        # Under deterministic algorithms, CUDA may refuse a cumulative sum of floats.
        taken = epoch * self._active.sum(0) + self._active.int().cumsum(0)
        # 1 − β^t, without the cancellation that float32 would suffer in the first steps.
        first, second = (-torch.expm1(taken * math.log(beta)) for beta in (BETA1, BETA2))
        # Both bias corrections fold into the step size and epsilon (their section 2).
        root = second.sqrt_()
        self._corrections = list(zip(self._active * root / first, EPSILON * root, strict=True))

    def step(self, step: int) -> None:
        """Move the values. The gradient is used up as scratch space."""
        (gain1, gain2), (size, epsilon) = self._gains[step], self._corrections[step]
        scratch = self._gradient
        self._mean.lerp_(scratch, gain1)
        self._square.lerp_(scratch.mul_(scratch), gain2)
        torch.sqrt(self._square, out=scratch).add_(epsilon)
        torch.div(self._mean, scratch, out=scratch).mul_(size)
        self._values.addcmul_(scratch, self._rates, value=-1)
