"""A limited resource that its users share, and wait for without holding a thread."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from paritywatch.errors import TooManyError, UnavailableError


@dataclass(eq=False)
class _Claim:
    owner: Hashable
    amount: int
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class Allowance:
    """A weighted semaphore, of which one owner may hold only a `share`. It is for one event loop.

    An owner's claims are granted in order. Among owners, the one that holds least comes first.
    """

    def __init__(self, what: str, share: int, capacity: float = float("inf")) -> None:
        self._what, self._share, self._capacity = what, share, capacity
        self._held: Counter[Hashable] = Counter()
        self._waiting: list[_Claim] = []

    @asynccontextmanager
    async def reserved(self, owner: Hashable, amount: int, seconds: float) -> AsyncIterator[None]:
        """Hold an amount, or the owner's whole share if that is less.

        After waiting for `seconds`, raise `TooManyError` if the owner is waiting for its own
        share, and otherwise `UnavailableError`.
        """
        claim = _Claim(owner, min(amount, self._share))
        self._waiting.append(claim)
        try:
            self._grant()
            try:
                async with asyncio.timeout(seconds):
                    await claim.granted.wait()
            except TimeoutError:
                raise self._refusal(claim) from None
            yield
        finally:
            if claim.granted.is_set():
                self._held -= Counter({owner: claim.amount})
            else:
                self._waiting.remove(claim)
            self._grant()

    def _grant(self) -> None:
        while True:
            firsts: dict[Hashable, _Claim] = {}
            for claim in self._waiting:
                firsts.setdefault(claim.owner, claim)
            eligible = filter(self._fits_share, firsts.values())
            chosen = min(eligible, key=lambda claim: self._held[claim.owner], default=None)
            # Smaller claims wait too, or a stream of them would keep a large one out for ever.
            if chosen is None or self._held.total() + chosen.amount > self._capacity:
                return
            self._waiting.remove(chosen)
            self._held[chosen.owner] += chosen.amount
            chosen.granted.set()

    def _fits_share(self, claim: _Claim) -> bool:
        return self._held[claim.owner] + claim.amount <= self._share

    def _refusal(self, claim: _Claim) -> Exception:
        if self._fits_share(claim):
            return UnavailableError(f"Other requests are using {self._what}.")
        return TooManyError(
            f"This project's other requests are using its share of {self._what}. Send fewer at "
            "a time, or try again shortly."
        )
