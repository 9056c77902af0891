"""Counts the records that have no usable times. A profiler writes them when its buffers overflow or a process dies."""

from warpsweep.traces.nsys import api, device, ranges
from warpsweep.traces.nsys.export import HAS_TIMES, Export

# NVTX's other events are marks and names, which never have an end.
_IS_A_RANGE = "eventType IN (59, 60)"


def count_untimed(export: Export) -> dict[str, int]:
    """By kind of record. A kind without any is left out."""

    def count(table: str, where: str = "1") -> int:
        query = f"SELECT count(*) FROM {table} WHERE NOT coalesce({HAS_TIMES}, 0) AND {where}"
        return int(export.row(query, {})[0]) if export.has(table) else 0

    counts = {
        "kernels": count(device.KERNELS),
        "graphs": count(device.GRAPHS),
        "copies": count(device.COPIES),
        "memsets": count(device.MEMSETS),
        "CUDA calls": count(api.CALLS, api.is_original(export)),
        "MPI calls": sum(map(count, ranges.MPI_TABLES)),
        "NVTX ranges": count(ranges.NVTX, _IS_A_RANGE),
    }
    return {kind: number for kind, number in counts.items() if number}
