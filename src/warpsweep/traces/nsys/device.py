"""What ran on the GPUs: kernels, graphs, copies and memsets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from warpsweep.model.profile import Kernel
from warpsweep.traces.nsys.batches import Batch, read_batches
from warpsweep.traces.nsys.export import HAS_TIMES, Export
from warpsweep.traces.nsys.spans import Spans, union
from warpsweep.traces.nsys.trace import Total, Transfers

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
GRAPHS = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"
MEMSETS = "CUPTI_ACTIVITY_KIND_MEMSET"
# By copyKind. CUDA arrays are device memory, and the last kind of each is a migration of unified memory.
_DIRECTIONS = {
    "host_to_device": (1, 3, 11),
    "device_to_host": (2, 4, 12),
    "device_to_device": (5, 6, 7, 8),
    "peer_to_peer": (10, 13),
}
_ID_BITS = 24
_LOW_BITS = (1 << _ID_BITS) - 1


class Device(NamedTuple):
    """A GPU as one process numbers it. CUDA_VISIBLE_DEVICES can give two GPUs the same ordinal."""

    process: int
    ordinal: int

    @property
    def pid(self) -> int:
        return self.process & _LOW_BITS


class PhysicalGpu(NamedTuple):
    number: int
    name: str | None


def read_spans(export: Export, table: str) -> dict[Device, Spans]:
    found = defaultdict[int, list[Spans]](list)
    for batch in _batches(export, table):
        batch.add_to(found)
    return _by_device(found)


def read_computing(export: Export) -> tuple[list[Kernel], dict[Device, Spans]]:
    """The kernels, longest first, and when kernels or graphs ran. One pass gives both."""
    found = defaultdict[int, list[Spans]](list)
    by_name: dict[int, tuple[int, int, int, int]] = {}
    for batch in _batches(export, KERNELS, "CAST(coalesce(demangledName, -1) AS INTEGER)"):
        batch.add_to(found)
        for name, (times,) in batch.grouped(1, batch.durations).items():
            calls, total, shortest, longest = by_name.get(name, (0, 0, times[0], times[0]))
            by_name[name] = calls + len(times), total + sum(times), min(shortest, min(times)), max(longest, max(times))
    for batch in _batches(export, GRAPHS):
        batch.add_to(found)
    kernels = [
        Kernel(name=export.string(name), calls=calls, total_s=total / 1e9, min_s=shortest / 1e9, max_s=longest / 1e9)
        for name, (calls, total, shortest, longest) in by_name.items()
    ]
    return sorted(kernels, key=lambda kernel: -kernel.total_s), _by_device(found)


def _batches(export: Export, table: str, *labels: str) -> Iterator[Batch]:
    # One label for both: the low bits of a process's global id are free.
    device = f"coalesce({export.column(table, 'globalPid')}, 0) | coalesce({export.column(table, 'deviceId')}, 0)"
    return read_batches(export, table, [device, *labels])


def _by_device(found: dict[int, list[Spans]]) -> dict[Device, Spans]:
    return {Device(key >> _ID_BITS, key & _LOW_BITS): union(found.pop(key)) for key in list(found)}


def read_graphs(export: Export) -> Total:
    if not export.has(GRAPHS):
        return Total(0, 0)
    count, total = export.rows(f'SELECT count(*), total("end" - start) FROM {GRAPHS} WHERE {HAS_TIMES}').fetchone()
    return Total(count, total / 1e9)


def direction_of(copy_kind: int) -> str:
    return next((name for name, kinds in _DIRECTIONS.items() if copy_kind in kinds), "other")


def read_copies(export: Export) -> dict[str, Transfers]:
    cases = " ".join(f"WHEN {kind} THEN '{name}'" for name, kinds in _DIRECTIONS.items() for kind in kinds)
    return dict(_transfers(export, COPIES, f"CASE {export.column(COPIES, 'copyKind')} {cases} ELSE 'other' END"))


def read_memsets(export: Export) -> Transfers:
    return dict(_transfers(export, MEMSETS, "'all'")).get("all", Transfers(0, 0, 0))


def _transfers(export: Export, table: str, group: str) -> Iterator[tuple[str, Transfers]]:
    if export.has(table):
        for name, count, total, size in export.rows(
            f"""SELECT {group}, count(*), total("end" - start), sum({export.integer(table, "bytes")})
                FROM {table} WHERE {HAS_TIMES} GROUP BY 1 ORDER BY 3 DESC"""
        ):
            yield name, Transfers(count, total / 1e9, size)


def group_by_gpu(export: Export, devices: Iterable[Device]) -> dict[PhysicalGpu, list[Device]]:
    """A GPU's number is its CUDA ordinal. If the processes disagree on that, it is nsys's own id."""
    ids, names, names_by_ordinal = {}, {}, {}
    if export.has(table := "TARGET_INFO_CUDA_DEVICE"):
        rows = export.rows(f"SELECT pid, cudaId, {export.integer(table, 'gpuId')} FROM {table} WHERE gpuId NOT NULL")
        ids = {(pid, ordinal): gpu for pid, ordinal, gpu in rows}
    if export.has(table := "TARGET_INFO_GPU"):
        rows = export.rows(f"SELECT id, {export.column(table, 'cuDevice')}, CAST(name AS TEXT) FROM {table}")
        for gpu, ordinal, name in rows:
            names[gpu] = names_by_ordinal[ordinal] = name
    id_of = {device: ids.get((device.pid, device.ordinal)) for device in devices}
    pairs = {(device.ordinal, gpu) for device, gpu in id_of.items()}
    ordinals, gpus = {ordinal for ordinal, _ in pairs}, {gpu for _, gpu in pairs}
    by_id = None not in gpus and not len(pairs) == len(ordinals) == len(gpus)
    physical: dict[int, PhysicalGpu] = {}
    grouped = defaultdict(list)
    for device, gpu in id_of.items():
        number = gpu if by_id and gpu is not None else device.ordinal
        name = names_by_ordinal.get(device.ordinal) if gpu is None else names.get(gpu)
        grouped[physical.setdefault(number, PhysicalGpu(number, name))].append(device)
    return {physical[number]: grouped[physical[number]] for number in sorted(physical)}
