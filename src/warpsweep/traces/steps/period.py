"""The moments at which steps begin, and which of the steps are steady."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from warpsweep.traces.steps.events import MEMSET, Call, Operation, is_computing, is_copy

# SQL that lets through at least the names that _STEP_NAME matches.
MAY_BE_A_STEP = "(name LIKE '%step%' OR name LIKE '%iter%' OR name LIKE '%batch%')"
_STEP_NAME = re.compile(r"(?:.*[^a-z])?(?:profiler|time|train|training)?(?:step|iter|iteration|batch)", re.IGNORECASE)
_NUMBERING = re.compile(r"(?:, \w+ = [0-9]+)+$|[ #_:=/(\[-]*[0-9][0-9 /)\]]*$")
_FEWEST_STEPS, _ENOUGH_STEPS = 3, 5
_MOST_STRIDE = 4
# Steps are alike if their numbers of operations are within this share. Streams may swap a few at the edges.
_ALIKE = 0.03
# Shares of the GPU's work: what a loop must hold, and how near the best a rival must come.
_LEAST_COVERAGE, _NEARLY = 0.35, 0.75
# A step is steady within this share of the median, or within the steps' own scatter if that is more.
_STEADY = 0.05
# Steps vary in length if the upper quartile is this many times the lower.
_VARYING = 1.5
# A slow step lies this many median deviations above the median. Delays within this factor may have one cause.
_DEVIATIONS, _SAME_DELAY = 3, 2


class Marker(NamedTuple):
    """A step begins at every `stride`th operation with this label."""

    label: int
    stride: int


class _Loop(NamedTuple):
    marker: Marker
    size: int
    steps: int
    coverage: float
    has_copy: bool
    # Intervals between markers that are no steps, as when a kernel also runs during start-up.
    strays: int
    first: int


def unnumbered(name: str) -> str:
    """`step` for `step 12`."""
    return _NUMBERING.sub("", name[:200]) or name


def step_ranges(ranges: Sequence[Call]) -> tuple[str, list[Call]]:
    """Of the NVTX ranges that are named like a step, those of the name and thread with the most time."""
    groups = defaultdict[tuple[str, int], list[Call]](list)
    for found in ranges:
        if _STEP_NAME.fullmatch(name := unnumbered(found.name)):
            groups[name, found.thread].append(found)
    if not groups:
        return "", []
    key = max(groups, key=lambda key: (len(groups[key]) > 1, sum(found.end - found.start for found in groups[key])))
    return key[0], groups[key]


def edges_of(ranges: Sequence[Call]) -> list[int]:
    """A step lasts until the next begins. So the last one counts only if the ranges leave no time between them."""
    starts = [found.start for found in ranges]
    is_gapless = sum(found.end - found.start for found in ranges[:-1]) >= 0.98 * (starts[-1] - starts[0])
    return starts + [ranges[-1].end] * is_gapless


def find_marker(operations: Sequence[Operation]) -> Marker | None:
    """Loops nest. A step is the shortest that exchanges data with the host, or else the outermost."""
    loops = list(_loops([operation for operation in operations if operation.label != MEMSET]))
    best = max((loop.coverage for loop in loops), default=0)
    loops = [loop for loop in loops if loop.coverage >= max(_LEAST_COVERAGE, _NEARLY * best)]
    if not loops:
        return None
    loops = [loop for loop in loops if loop.steps >= _ENOUGH_STEPS] or loops
    with_copies = [loop.size for loop in loops if loop.has_copy and loop.coverage >= 0.9 * best]
    size = min(with_copies) if with_copies else max(loop.size for loop in loops)
    alike = (loop for loop in loops if abs(loop.size - size) <= _ALIKE * size)
    return min(alike, key=lambda loop: (loop.marker.stride, loop.strays, loop.first)).marker


def _loops(operations: Sequence[Operation]) -> Iterator[_Loop]:
    places = defaultdict[int, list[int]](list)
    for place, operation in enumerate(operations):
        places[operation.label].append(place)
    busy = [0, *accumulate((op.end - op.start) * is_computing(op.label) for op in operations)]
    copies = [0, *accumulate(is_copy(operation.label) for operation in operations)]
    for label, own in places.items():
        for stride in range(1, _MOST_STRIDE + 1):
            if len(intervals := list(pairwise(own[::stride]))) < _FEWEST_STEPS:
                break
            size = statistics.median_low(end - start for start, end in intervals)
            steps = [(start, end) for start, end in intervals if abs(end - start - size) <= _ALIKE * size]
            start, end = steps[len(steps) // 2]
            # An operation that occurs twice a step leaves intervals of two sizes. A longer stride joins them.
            is_regular = len(steps) >= 0.7 * len(intervals)
            if is_regular and len(steps) >= _FEWEST_STEPS and busy[end] > busy[start]:
                by_time = sum(busy[end] - busy[start] for start, end in steps) / busy[-1]
                coverage = (by_time + len(steps) * size / len(operations)) / 2
                has_copy, strays = copies[end] > copies[start], len(intervals) - len(steps)
                yield _Loop(Marker(label, stride), size, len(steps), coverage, has_copy, strays, own[0])
            if is_regular:
                break


def steady_range(edges: Sequence[int]) -> range | None:
    """The steps from the first ordinary one to the last. Slow ones between them belong to it. None if they vary."""
    lengths = [end - start for start, end in pairwise(edges)]
    later = lengths[len(lengths) // 4 :] if lengths[2:] else lengths
    low, median, high = statistics.quantiles(later, method="inclusive") if later[1:] else later * 3
    if high > _VARYING * low or not low:
        return None
    margin = max(_STEADY * median, 2 * (high - low))
    ordinary = [place for place, length in enumerate(lengths) if abs(length - median) <= margin]
    # One ordinary step among the first slow ones is not yet the steady state.
    pairs = [place for place, following in pairwise(ordinary) if following == place + 1]
    return range(pairs[0], pairs[-1] + 2) if pairs else range(ordinary[0], ordinary[-1] + 1)


def disturbed_steps(edges: Sequence[int], steady: range) -> set[int]:
    """The slow steps that do not recur. Slow ones in a row are one delay, which recurs if another is about as long."""
    lengths = [end - start for start, end in pairwise(edges)]
    median = statistics.median(lengths[place] for place in steady)
    deviation = statistics.median(abs(lengths[place] - median) for place in steady)
    limit = median + max(_STEADY * median, _DEVIATIONS * deviation)
    runs = [list(run) for is_slow, run in groupby(steady, lambda place: lengths[place] > limit) if is_slow]
    # Delays at even distances recur, whatever their lengths.
    if runs[2:] and len({second[0] - first[0] for first, second in pairwise(runs)}) == 1:
        return set()
    delays = sorted((sum(lengths[place] - median for place in run), run[0]) for run in runs)
    alike = (pair for pair in pairwise(delays) if pair[1][0] <= _SAME_DELAY * pair[0][0])
    recurring = {first for pair in alike for _, first in pair}
    return {place for run in runs if run[0] not in recurring for place in run}
