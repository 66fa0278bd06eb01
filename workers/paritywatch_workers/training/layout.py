"""Where a stack of networks lies in memory, and how its matrices are multiplied.

Every tensor of a stack is indexed (networks, rows, columns), so the arithmetic is written once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

Step = Callable[[], object]

STEPS_GATHERED_AT_ONCE = 16
FEW_COLUMNS = 8


@dataclass(frozen=True)
class Layout:
    """Networks lie one after another, so that each matrix is contiguous, as BLAS prefers."""

    networks: int
    dtype: torch.dtype
    device: torch.device

    def zeros(self, rows: int, columns: int) -> Tensor:
        """Return zeros of shape (networks, rows, columns) in this layout."""
        return torch.zeros(self.networks, rows, columns, dtype=self.dtype, device=self.device)

    def product(self, left: Tensor, right: Tensor, out: Tensor) -> list[Step]:
        """Return the steps that set `out` to `left @ right`, from their values at that time."""
        if left.shape[2] == 1:
            return [partial(torch.mul, left, right, out=out)]
        if out.shape[2] <= FEW_COLUMNS < out.shape[1]:
            # BLAS fills its vector registers along a row, so the transpose is several times faster.
            return self.product(right.mT, left.mT, out.mT)
        if out.is_contiguous():
            return [partial(torch.bmm, left, right, out=out)]
        # Only a contiguous result gets one call to BLAS for all the networks.
        result = self.zeros(*out.shape[1:])
        return [partial(torch.bmm, left, right, out=result), partial(out.copy_, result)]

    def hold(self, table: Tensor) -> Tensor:
        """Place a table of examples where `gather` reads it fastest."""
        return table.to(self.device)

    def gather(self, table: Tensor, picks: Tensor, out: Tensor) -> Iterator[object]:
        """Fill `out` with the rows that `picks` (steps, rows, networks) names, a step at a time."""
        rows = out.view(-1, table.shape[1])
        for index in picks.mT.flatten(1):
            yield torch.index_select(table, 0, index, out=rows)


class Interleaved(Layout):
    """Networks lie along the last axis in memory.

    A 3 × 3 product cannot fill a vector register, but the same multiplication in hundreds of
    networks can.
    """

    def zeros(self, rows: int, columns: int) -> Tensor:
        """Return zeros whose first axis is the last in memory."""
        memory = torch.zeros(columns, rows, self.networks, dtype=self.dtype, device=self.device)
        return memory.permute(2, 1, 0)

    def product(self, left: Tensor, right: Tensor, out: Tensor) -> list[Step]:
        """Return steps that multiply element by element, across all networks at once."""
        rows, inner, columns = *left.shape[1:], right.shape[2]
        if inner > rows:
            terms = torch.unflatten(self.zeros(inner, rows * columns), 2, (columns, rows))
            return [
                partial(torch.mul, left.mT.unsqueeze(2), right.unsqueeze(3), out=terms),
                partial(torch.sum, terms, 1, out=out.mT),
            ]
        first, *rest = zip(torch.split(left, 1, dim=2), torch.split(right, 1, dim=1), strict=True)
        return [partial(torch.mul, *first, out=out), *(partial(out.addcmul_, *two) for two in rest)]

    def hold(self, table: Tensor) -> Tensor:
        """Store the table transposed, so that each of its columns is contiguous."""
        return table.T.contiguous().to(self.device)

    def gather(self, table: Tensor, picks: Tensor, out: Tensor) -> Iterator[object]:
        """Fill `out` a step at a time, from the transposed table."""
        # Many steps at once, because one column of the table fits in the cache and all do not.
        columns = out.permute(2, 1, 0)
        for steps in torch.split(picks, STEPS_GATHERED_AT_ONCE):
            picked = table.index_select(1, steps.flatten()).view(-1, *steps.shape)
            yield from map(columns.copy_, picked.unbind(1))
