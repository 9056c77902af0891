"""The host's calls to CUDA."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from operator import add
from pathlib import Path
from typing import NamedTuple

from warpsweep.traces.nsys.batches import read_batches
from warpsweep.traces.nsys.export import HAS_TIMES, Export, opened
from warpsweep.traces.nsys.spans import Spans, union
from warpsweep.traces.nsys.trace import Total

CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
_SUFFIX = re.compile(r"(?:_v[0-9]+|_ptsz|_ptds)+$")
# A copy that is not Async waits for earlier work too.
SYNCHRONISING = re.compile(r"Synchronize|^cu(?:da)?Memcpy(?!.*Async)")
_SAMPLE_ROWS, _COMMON_SHARE = 1000, 0.2


class Calls(NamedTuple):
    totals: dict[str, Total]
    synchronising_ids: list[int]


class Host(NamedTuple):
    starting: Spans
    waiting: dict[int, Spans]  # By process.
    # The calls' first and last moments are among these, wherever they lie beyond the GPUs' work.
    bounds: list[int]


def plain_name(call: str) -> str:
    return _SUFFIX.sub("", call)


def read_calls(path: Path) -> Calls:
    """Opens the export by itself, so that it can run in a thread."""
    counts, times, synchronising = Counter[str](), Counter[str](), []
    with opened(path) as export:
        for name_id, count, total in export.rows(_totals_query(export)).fetchall() if export.has(CALLS) else ():
            name = plain_name(export.string(name_id))
            counts[name] += count
            times[name] += total
            if SYNCHRONISING.search(name):
                synchronising.append(name_id)
    return Calls({name: Total(counts[name], total / 1e9) for name, total in times.most_common()}, synchronising)


def _totals_query(export: Export) -> str:
    """GROUP BY sorts its rows. A scan for each of the commonest calls costs less than sorting them."""
    name = "CAST(coalesce(nameId, -1) AS INTEGER)"
    sample = export.rows(
        f"""SELECT {name} FROM (
                SELECT nameId FROM {CALLS} WHERE rowid > (SELECT max(rowid) / 2 FROM {CALLS}) LIMIT {_SAMPLE_ROWS}
            ) GROUP BY 1 HAVING count(*) > {_SAMPLE_ROWS * _COMMON_SHARE}"""
    )
    common = [str(name_id) for (name_id,) in sample]
    totals = f"""count(*) AS calls, total("end" - start) FROM {CALLS} WHERE"""
    usable = f"{is_original(export)} AND {HAS_TIMES}"
    queries = [f"SELECT {name_id}, {totals} nameId = {name_id} AND {usable}" for name_id in common]
    queries.append(f"SELECT {name}, {totals} nameId NOT IN ({', '.join(common)}) AND {usable} GROUP BY nameId")
    return f"SELECT * FROM ({' UNION ALL '.join(queries)}) WHERE calls"


def read_host(export: Export, calls: Calls, first_work: Mapping[int, int], last_work: int) -> Host:
    """`first_work` is when each process first had something running on a GPU.

    Whichever call comes first absorbs the context's start-up and module loading. So until then, time in any call
    is start-up, and none is waiting.
    """
    is_wait = f"coalesce(nameId IN ({', '.join(map(str, calls.synchronising_ids))}), 0)"
    is_outer = f'start < {max(first_work.values())} OR "end" > {last_work}' if first_work else "1"
    where = f"({is_outer} OR {is_wait}) AND {is_original(export)}"
    starting, bounds, waiting = [], [], defaultdict[int, list[Spans]](list)
    for batch in read_batches(export, CALLS, [f"{export.process(CALLS)} << 1 | {is_wait}"], where):
        for label, (starts, durations) in batch.grouped(0, batch.starts, batch.durations).items():
            process, waits = divmod(label, 2)
            ends = list(map(add, starts, durations))
            first, last = min(starts), max(ends)
            bounds += [first, last]
            # For a process without GPU work, the other processes' latest start is used.
            ready = first_work.get(process, max(first_work.values(), default=last))
            if first < ready:
                early = [(start, min(end, ready)) for start, end in zip(starts, ends, strict=True) if start < ready]
                starting.append(Spans(*zip(*early, strict=True)))
                starts, ends = [max(start, ready) for start in starts], [max(end, ready) for end in ends]
            if waits:
                waiting[process].append(Spans(starts, ends))
    return Host(union(starting), {process: union(waits) for process, waits in waiting.items()}, bounds)


def is_original(export: Export) -> str:
    # Classes 0 and 1 are runtime and driver calls; other classes repeat them.
    return f"{export.column(CALLS, 'eventClass', '0')} IN (0, 1)"
