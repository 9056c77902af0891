"""Divides a stretch of one GPU's time among what ran on it, and the reasons why nothing did."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter

from warpsweep.model.breakdown import Breakdown, Share
from warpsweep.traces.kernel_names import is_communication
from warpsweep.traces.nsys.api import SYNCHRONISING
from warpsweep.traces.nsys.spans import Spans, union
from warpsweep.traces.steps.events import Call, Events, Operation, Window, is_computing
from warpsweep.traces.steps.period import unnumbered

Interval = tuple[int, int]
# A host that gives CUDA nothing to do for this long does work of its own. Python needs 5 to 100 µs for a launch.
_OWN_WORK_NS = 200_000
# An idle GPU starts work within this time of its launch.
_LATENCY_NS = 20_000
# The driver stages smaller copies at once, so pinned memory would not help them.
_LARGE_BYTES = 2**16
_MOST_RANGES = 20
# Other calls, such as queries, say nothing about what the host is doing.
_CALLS = {
    "loading": re.compile(r"(?:Module|Library)Load|^cuLink|GraphInstantiate"),
    "allocation": re.compile(r"Malloc|Alloc|Free|Host(?:Unr|R)egister|^cuMem(?:Create|Release|Map|Unmap|SetAccess)"),
    "synchronisation": SYNCHRONISING,
    "launch": re.compile(r"Launch|Memcpy|Memset"),
}


class _Ledger:
    """Gives each moment of a window to the first share that claims it."""

    def __init__(self, window: Window, steps: int) -> None:
        self._window, self._steps = window, steps
        self.taken = Spans()
        self.shares: list[Share] = []

    def within(self, intervals: Iterable[Interval | Operation | Call]) -> Spans:
        first, last = self._window
        kept = [interval for interval in intervals if interval[1] > first and interval[0] < last]
        return Spans((max(interval[0], first) for interval in kept), (min(interval[1], last) for interval in kept))

    def per_step(self, nanoseconds: float) -> float:
        return nanoseconds / 1e9 / self._steps

    def claim(self, part: str, name: str, intervals: Iterable[Interval | Operation | Call]) -> None:
        before, self.taken = self.taken, union([self.taken, self.within(intervals)])
        if gain := self.taken.length - before.length:
            self.shares.append(Share(part=part, name=name, seconds=self.per_step(gain)))

    def claim_each(self, part: str, named: Iterable[tuple[str, Operation | Call]]) -> None:
        groups = defaultdict[str, list[Operation | Call]](list)
        for name, interval in named:
            groups[name].append(interval)
        for name, intervals in groups.items():
            self.claim(part, name, intervals)

    def claim_kernels(self, kernels: Sequence[Operation], events: Events) -> None:
        """As the first claim. Where kernels overlap, the time goes to the one that started first."""
        times, counts, (reached, last) = Counter[int](), Counter[int](), self._window
        for start, end, label, _, _ in kernels:
            counts[label] += start >= self._window.start
            if (end := min(end, last)) > reached:
                times[label] += end - max(start, reached)
                reached = end
        by_name = defaultdict[str, list[int]](list)
        for label in counts:
            by_name[events.name(label)].append(label)
        for name, labels in by_name.items():
            time, count = (sum(totals[label] for label in labels) for totals in (times, counts))
            self.shares.append(Share(part="kernels", name=name, seconds=self.per_step(time), count=count / self._steps))
        self.taken = self.within(kernels)


def break_down(events: Events, operations: Sequence[Operation], window: Window, steps: int | None) -> Breakdown:
    """`operations` reach beyond the window, if there are any there. Without `steps`, it is the whole trace."""
    ledger = _Ledger(window, steps or 1)
    inside = [operation for operation in operations if operation.end > window.start and operation.start < window.end]
    communicating = {label for label in {op.label for op in inside} if is_communication(events.name(label))}
    computing = [op for op in inside if is_computing(op.label) and op.label not in communicating]
    transfers = [op for op in inside if not is_computing(op.label)]
    pageable = [op for op in transfers if op.pageable_bytes >= _LARGE_BYTES]
    nccl = [op for op in inside if op.label in communicating]

    ledger.claim_kernels(computing, events)
    hidden = ledger.taken.overlap(ledger.within(nccl))
    for part, own in (("communication", nccl), ("pageable", pageable), ("copies", transfers)):
        ledger.claim_each(part, ((events.name(op.label), op) for op in own))
    busy = ledger.taken
    if steps is None:
        first_kernel = next(op.start for op in inside if is_computing(op.label))
        ledger.claim("start_up", "", [(window.start, first_kernel)])
        ledger.claim("exit", "", [(max(op.end for op in inside), window.end)])

    # The call that launched an operation may lie well before it.
    earlier = Window(window.start - window.length // (steps or 1), window.end)
    calls = _calls_by_part(events, events.calls(earlier), operations, is_whole=steps is None)
    host_range, in_range = _claim_idle_time(ledger, events, window, calls, busy, operations)
    totals = {
        "launches": sum(op.start >= window.start for op in computing),
        "synchronisations": sum(window.start <= call.end < window.end for call in calls["synchronisation"]),
        "pageable_bytes": sum(op.pageable_bytes for op in pageable if op.start >= window.start),
        "hidden_s": hidden / 1e9,
        "host_range_s": in_range / 1e9,
    }
    per_step = {name: total / (steps or 1) for name, total in totals.items()}
    return Breakdown(shares=ledger.shares, totals=per_step, host_range=host_range)


def _claim_idle_time(
    ledger: _Ledger,
    events: Events,
    window: Window,
    calls: dict[str, list[Call]],
    busy: Spans,
    operations: Sequence[Operation],
) -> tuple[str, int]:
    """Returns the NVTX range in which the host does its own work, and that work's time within it."""
    mpi, every = events.mpi_calls(window), [call for own in calls.values() for call in own]
    ledger.claim_each("mpi", ((call.name, call) for call in mpi))
    if not every:
        ledger.claim("idle", "", [window])
        return "", 0
    gaps = _between(busy, window)
    ledger.claim("queued", "", _after_launch(gaps, operations, every))
    for part in ("loading", "allocation", "pageable", "synchronisation"):
        ledger.claim_each(part, ((call.name, call) for call in calls[part]))
    active = Spans(*(map(itemgetter(side), every + mpi) for side in (0, 1)))
    pauses = [(start, end) for start, end in _between(active, window) if end - start >= _OWN_WORK_NS]
    before = ledger.taken
    ledger.claim("host", "", pauses)
    host_range = _range_around(ledger, before, events.nvtx_ranges(window, f'"end" - start >= {_OWN_WORK_NS // 2}'))
    # A wait empties the GPU's queue, so the GPU also stands still until the next launch arrives.
    returns = sorted(call.end for call in calls["synchronisation"])
    ledger.claim(
        "synchronisation", "", (gap for gap in gaps if bisect_left(returns, gap[0]) < bisect_left(returns, gap[1]))
    )
    ledger.claim("launch", "", [window])
    return host_range


def _calls_by_part(
    events: Events, calls: Sequence[Call], operations: Sequence[Operation], *, is_whole: bool
) -> dict[str, list[Call]]:
    """Only of the threads that feed this GPU: another may wait for long without holding it up."""
    launched = {operation.correlation: operation for operation in reversed(operations) if operation.correlation}
    threads = {call.thread for call in calls if call.correlation in launched}
    firsts = {operation.label: operation for operation in reversed(operations)} if is_whole else {}
    part_of = cache(lambda name: next((part for part, pattern in _CALLS.items() if pattern.search(name)), None))
    by_part: dict[str, list[Call]] = {part: [] for part in (*_CALLS, "pageable")}
    for call in calls:
        if (part := part_of(call.name)) is None or (threads and call.thread not in threads):
            continue
        if operation := launched.get(call.correlation):
            if operation.pageable_bytes >= _LARGE_BYTES:
                part = "pageable"
            elif operation.pageable_bytes and events.name(operation.label) == "device_to_host":
                part = "synchronisation"
            # CUDA loads a kernel at its first launch.
            elif firsts.get(operation.label) is operation and is_computing(operation.label):
                part = "loading" if call.end - call.start >= _OWN_WORK_NS else part
        by_part[part].append(call)
    return by_part


def _between(spans: Spans, window: Window) -> list[Interval]:
    edges = zip((window.start, *spans.ends), (*spans.starts, window.end), strict=True)
    return [(start, end) for start, end in edges if end > start]


def _after_launch(
    gaps: Sequence[Interval], operations: Sequence[Operation], calls: Sequence[Call]
) -> Iterator[Interval]:
    """The parts of the gaps in which the next operation had been launched, and still did not run."""
    returned = {call.correlation: call.end for call in calls if call.correlation}
    starts = [operation.start for operation in operations]
    for start, end in gaps:
        if (place := bisect_left(starts, end)) < len(starts):
            launched = returned.get(operations[place].correlation)
            if launched is not None and launched + _LATENCY_NS < end:
                yield max(start, launched + _LATENCY_NS), end


def _range_around(ledger: _Ledger, before: Spans, ranges: Sequence[Call]) -> tuple[str, int]:
    """The shortest range that holds most of the latest claim and is mostly that, and how much it holds."""
    claimed = ledger.taken.length - before.length
    groups = defaultdict[str, list[Call]](list)
    for found in ranges if claimed else ():
        groups[unnumbered(found.name)].append(found)
    spans = {name: ledger.within(group) for name, group in groups.items()}
    fitting = [name for name in spans if 0.7 * claimed <= spans[name].length <= 2 * claimed]
    for name in sorted(fitting, key=lambda name: spans[name].length)[:_MOST_RANGES]:
        if (held := ledger.taken.overlap(spans[name]) - before.overlap(spans[name])) >= 0.7 * claimed:
            return name, held
    return "", 0
