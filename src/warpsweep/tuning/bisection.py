"""Finds the last of some ordered candidates that passes, given that all before it pass and none after it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Probe:
    candidates: tuple[int, ...]
    # With all repeats, and not by a single run.
    in_full: bool


class Bisection:
    """Single runs narrow the range down, and its two ends are then measured in full.

    Where that overturns a single run, noise is at work, and only full measurements count from then on.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._screened: dict[int, bool] = {}
        self._confirmed: dict[int, bool] = {}

    def tell(self, candidate: int, passes: bool, *, in_full: bool) -> None:
        (self._confirmed if in_full else self._screened)[candidate] = passes

    def ask(self) -> Probe | None:
        """None once `largest` is the answer."""
        low, high = self._bracket(self._confirmed)
        if high - low == 1:
            return None
        if not self._confirmed:
            low, high = self._bracket(self._screened)
            if high - low > 1:
                return Probe(((low + high) // 2,), in_full=False)
            return Probe(tuple(end for end in (low, high) if 0 <= end < self._count), in_full=True)
        # The answer is probably close, so the steps start small and double.
        step = max(self._confirmed) - min(self._confirmed) + 1
        if low < 0:
            return Probe((max(high - step, 0),), in_full=True)
        if high == self._count:
            return Probe((min(low + step, high - 1),), in_full=True)
        return Probe(((low + high) // 2,), in_full=True)

    @property
    def largest(self) -> int | None:
        """The last candidate that has passed in full, with no failure in full before it."""
        low, _ = self._bracket(self._confirmed)
        return low if low >= 0 else None

    def _bracket(self, passes: dict[int, bool]) -> tuple[int, int]:
        high = min((candidate for candidate, passed in passes.items() if not passed), default=self._count)
        return max((candidate for candidate in passes if candidate < high), default=-1), high
