"""Finds the last of some ordered candidates that passes, given that all before it pass and none after it."""

from dataclasses import dataclass
from itertools import pairwise

# Among unclear candidates, beyond the two halvings that find the ends of their stretch.
_MOST_INNER_TRIES = 4


@dataclass(frozen=True)
class Probe:
    candidates: tuple[int, ...]
    # With all repeats, and not by a single run.
    in_full: bool


class Bisection:
    """Single runs narrow the range down, and its two ends are then measured in full.

    Where that overturns a single run, noise is at work, and only full measurements count from then on.
    A result of None says nothing about the edge, so the search steps around that candidate.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._screened: dict[int, bool | None] = {}
        self._confirmed: dict[int, bool | None] = {}

    def tell(self, candidate: int, passes: bool | None, *, in_full: bool) -> None:
        (self._confirmed if in_full else self._screened)[candidate] = passes

    def ask(self) -> Probe | None:
        """None once `largest` is the answer."""
        low, high = self._bracket(self._confirmed or self._screened)
        unclear = [own for own, passes in (self._screened | self._confirmed).items() if passes is None]
        candidate = self._between(low, high, sorted(own for own in unclear if low < own < high))
        if not self._confirmed:
            if candidate is not None:
                return Probe((candidate,), in_full=False)
            return Probe(tuple(end for end in sorted({low, low + 1, high}) if 0 <= end < self._count), in_full=True)
        if candidate is None:
            return None
        # The answer is probably close, so the steps start small and double.
        step = max(self._confirmed) - min(self._confirmed) + 1
        near = max(high - step, 0) if low < 0 else min(low + step, high - 1) if high == self._count else candidate
        return Probe((candidate if near in unclear else near,), in_full=True)

    def _between(self, low: int, high: int, unclear: list[int]) -> int | None:
        """The next to try. Where many are unclear it gives up, but not before it has the ends of their stretch."""
        gaps = list(pairwise([low, *unclear, high]))
        if len(unclear) == 1 and unclear[0] + 1 < high:
            # Halving alone may meet only odd values, which a program may all refuse.
            return unclear[0] + 1
        inner = gaps[1:-1] if len(unclear) < 2 * self._count.bit_length() + _MOST_INNER_TRIES else []
        widest_first = sorted(inner, key=lambda gap: gap[0] - gap[1])
        return next(((start + end) // 2 for start, end in (gaps[-1], gaps[0], *widest_first) if end - start > 1), None)

    @property
    def largest(self) -> int | None:
        """The last candidate that has passed in full, with no failure in full before it."""
        low, _ = self._bracket(self._confirmed)
        return low if low >= 0 else None

    @property
    def limit(self) -> int:
        """The first candidate that has failed in full, or else the count."""
        return self._bracket(self._confirmed)[1]

    def _bracket(self, passes: dict[int, bool | None]) -> tuple[int, int]:
        high = min((candidate for candidate, passed in passes.items() if passed is False), default=self._count)
        return max((candidate for candidate, passed in passes.items() if passed and candidate < high), default=-1), high
