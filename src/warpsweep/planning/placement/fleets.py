"""Turns `node: all`, a host list and `gpu_index: all` into one point for each node and GPU."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from warpsweep.config.axes import ALL
from warpsweep.execution.slurm.hosts import hosts_in
from warpsweep.units import Value

Params = dict[str, Value]


class Fleet(Protocol):
    def gpu_counts(self, params: Mapping[str, Value]) -> dict[str, int]:
        """The nodes for a point, each with the number of its GPUs that match."""


def stands_for_several(params: Mapping[str, Value]) -> bool:
    node = str(params.get("node", "one"))
    return ALL in (node, params.get("gpu_index")) or hosts_in(node) != [node]


def expand(params: Params, defaults: Mapping[str, Value], fleet: Fleet) -> Iterator[Params]:
    node, index = params.get("node"), params.get("gpu_index")
    if node is None and index != ALL:
        yield params
        return
    whole = {**defaults, **params}
    counts = fleet.gpu_counts(whole) if ALL in (node, index) else {}
    if node == ALL:
        # Nodes without a GPU for the point are no part of its fleet. If none has one, each says so.
        hosts = [host for host, count in counts.items() if count or whole.get("gpus") == 0] or list(counts)
    else:
        hosts = [] if node is None else hosts_in(str(node))
    for host in hosts or [""]:
        count = counts.get(host, 0) if host else min(filter(None, counts.values()), default=0)
        step = int(whole.get("gpus") or 1)
        for gpu_index in (range(0, count - step + 1, step) or [0]) if index == ALL else [index]:
            yield params | ({"node": host} if host else {}) | ({} if gpu_index is None else {"gpu_index": gpu_index})
