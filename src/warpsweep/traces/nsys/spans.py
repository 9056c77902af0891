"""Sets of moments, as sorted intervals of nanoseconds.

A trace has millions, so they are kept in arrays, and the loops over them are left to built-in functions.
"""

import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, compress, pairwise
from operator import gt
from weakref import WeakKeyDictionary

# Sets are merged in windows of so many intervals from each, since a list takes five times an array's memory.
_WINDOW = 2**14
# Looking one interval up costs about as much as merging so many.
_LOOKUP_COST = 4


class Spans:
    def __init__(self, starts: Iterable[int] = (), ends: Iterable[int] = ()) -> None:
        """From intervals that may overlap, in any order."""
        firsts, lasts = sorted(starts), sorted(ends)
        # With starts and ends each sorted by themselves, a gap is where the nth end comes before the next start.
        gaps = bytes(map(gt, firsts[1:], lasts))
        self.starts, self.ends = _packed(compress(firsts, b"\1" + gaps)), _packed(compress(lasts, gaps + b"\1"))
        self._overlaps: WeakKeyDictionary[Spans, int] = WeakKeyDictionary()

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def length(self) -> int:
        return sum(self.ends) - sum(self.starts)

    def overlap(self, other: "Spans") -> int:
        if other not in self._overlaps:
            few, many = sorted((self, other), key=len)
            if len(few) * _LOOKUP_COST > len(many):
                self._overlaps[other] = few.length + many.length - union([few, many]).length
            else:
                self._overlaps[other] = sum(map(many._length_within, few.starts, few.ends))
        return self._overlaps[other]

    def gains(self, *others: "Spans") -> list[int]:
        """The time that each of `others` adds to this set and to those before it."""
        gains: list[int] = []
        so_far = Spans()
        for other in others:
            so_far = union([so_far, other])
            gains.append(so_far.length - self.overlap(so_far) - sum(gains) if other else 0)
        return gains

    def shares(self, start: int, end: int, steps: int) -> list[float]:
        edges = [start + (end - start) * step // steps for step in range(steps + 1)]
        return [self._length_within(first, last) / (last - first or 1) for first, last in pairwise(edges)]

    def _length_within(self, start: int, end: int) -> int:
        first = bisect_right(self.ends, start)
        after = bisect_left(self.starts, end, first)
        if after == first:
            return 0
        starts, ends = self.starts[first:after], self.ends[first:after]
        return sum(ends) - sum(starts) - max(0, start - starts[0]) - max(0, ends[-1] - end)


def union(sets: Iterable[Spans]) -> Spans:
    filled = [spans for spans in sets if spans]
    if len(filled) == 1:
        return filled[0]
    whole, taken = Spans(), [0] * len(filled)
    edges = sorted(chain.from_iterable((*spans.starts[_WINDOW::_WINDOW], spans.starts[-1]) for spans in filled))
    for edge in edges:
        reached = [bisect_right(spans.starts, edge, at) for spans, at in zip(filled, taken, strict=True)]
        parts = [
            (spans.starts[a:b], spans.ends[a:b]) for spans, a, b in zip(filled, taken, reached, strict=True) if b > a
        ]
        taken = reached
        if len(parts) > 1:
            window = Spans(*map(chain.from_iterable, zip(*parts, strict=True)))
            parts = [(window.starts, window.ends)]
        for starts, ends in parts:
            # The last interval so far may reach into this window.
            if joined := bisect_right(starts, whole.ends[-1]) if whole else 0:
                whole.ends[-1] = max(whole.ends[-1], ends[joined - 1])
            whole.starts += starts[joined:]
            whole.ends += ends[joined:]
    return whole


def _packed(moments: Iterable[int]) -> "array[int]":
    # Three times as fast as array's own conversion.
    values = tuple(moments)
    return array("q", struct.pack(f"{len(values)}q", *values))
