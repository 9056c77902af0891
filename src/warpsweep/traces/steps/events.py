"""Single records of one GPU and its process, within a stretch of the trace."""

from functools import cache
from typing import NamedTuple

from warpsweep.traces.kernel_names import GRAPH
from warpsweep.traces.nsys import api, device, ranges
from warpsweep.traces.nsys.export import HAS_TIMES, Export

# An operation's label is its name's id for a kernel. The others lie below these.
MEMSET, _COPY, _GRAPH = -2, -10, -100
_LABELS = {
    device.KERNELS: ("demangledName", "max(coalesce({}, -1), -1)"),
    device.GRAPHS: ("graphId", f"{_GRAPH} - max(coalesce({{}}, 0), 0)"),
    device.COPIES: ("copyKind", f"{_COPY} - min(max(coalesce({{}}, 0), 0), 20)"),
    device.MEMSETS: ("", str(MEMSET)),
}
_PAGEABLE = 0
_TIMES = 'CAST(start AS INTEGER), CAST("end" AS INTEGER)'


class Window(NamedTuple):
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def condition(self) -> str:
        return f'start < {self.end} AND "end" > {self.start} AND {HAS_TIMES}'


class Operation(NamedTuple):
    """A kernel, graph, copy or memset."""

    start: int
    end: int
    label: int
    # The same as that of the call that launched it. 0 where unknown.
    correlation: int
    pageable_bytes: int


class Call(NamedTuple):
    start: int
    end: int
    name: str
    correlation: int
    thread: int


def is_kernel(label: int) -> bool:
    return label > MEMSET


def is_copy(label: int) -> bool:
    return _GRAPH < label <= _COPY


def is_computing(label: int) -> bool:
    return label > MEMSET or label <= _GRAPH


class Events:
    def __init__(self, export: Export, gpu: device.Device) -> None:
        self.export, self.gpu = export, gpu
        self.name = cache(self._name)

    def _name(self, label: int) -> str:
        if is_kernel(label):
            return self.export.string(label)
        return device.direction_of(_COPY - label) if is_copy(label) else "memset" if label == MEMSET else GRAPH

    def _label(self, table: str) -> str:
        column, label = _LABELS[table]
        return label.format(f"CAST({self.export.column(table, column)} AS INTEGER)")

    def _is_own(self, table: str) -> str:
        export, gpu = self.export, self.gpu
        return f"{export.integer(table, 'deviceId')} = {gpu.ordinal} AND {export.process(table)} = {gpu.process}"

    def operations(self, window: Window) -> list[Operation]:
        """In the order of their starts."""
        export, found = self.export, list[Operation]()
        for table in filter(export.has, _LABELS):
            kinds = ", ".join(export.column(table, side) for side in ("srcKind", "dstKind"))
            pageable = f"coalesce({_PAGEABLE} IN ({kinds}), 0) * {export.integer(table, 'bytes')}"
            found += map(
                Operation._make,
                export.rows(
                    f"""SELECT {_TIMES}, {self._label(table)}, {export.integer(table, "correlationId")}, {pageable}
                        FROM {table} WHERE {window.condition} AND {self._is_own(table)}"""
                ),
            )
        return sorted(found)

    def starts_of(self, label: int) -> list[int]:
        """In the whole trace."""
        table = device.KERNELS if is_kernel(label) else device.COPIES if is_copy(label) else device.GRAPHS
        has_label = f"demangledName = {label}" if label >= 0 else f"{self._label(table)} = {label}"
        rows = self.export.rows(
            f"SELECT CAST(start AS INTEGER) FROM {table} WHERE {has_label} AND {HAS_TIMES} AND {self._is_own(table)}"
        )
        return sorted(start for (start,) in rows)

    def calls(self, window: Window) -> list[Call]:
        """To CUDA, in the order of their starts."""
        export, table = self.export, api.CALLS
        if not export.has(table):
            return []
        name_of = cache(lambda name_id: api.plain_name(export.string(name_id)))
        rows = export.rows(
            f"""SELECT {_TIMES}, nameId, {export.integer(table, "correlationId")}, {export.integer(table, "globalTid")}
                FROM {table} WHERE {window.condition} AND {api.is_original(export)}
                AND {export.process(table)} = {self.gpu.process}"""
        )
        return sorted(Call(start, end, name_of(name), *rest) for start, end, name, *rest in rows)

    def mpi_calls(self, window: Window) -> list[Call]:
        return self._named(ranges.mpi_source(self.export), window.condition)

    def nvtx_ranges(self, window: Window, condition: str) -> list[Call]:
        """`condition` is SQL on `name`, `start` and `end`."""
        return self._named(ranges.nvtx_source(self.export), f"{window.condition} AND {condition}")

    def _named(self, source: str | None, condition: str) -> list[Call]:
        if source is None:
            return []
        rows = self.export.rows(
            f"""SELECT DISTINCT {_TIMES}, name, 0, CAST(coalesce(globalTid, 0) AS INTEGER) FROM {source}
                WHERE {condition} AND coalesce(globalTid >> 24, 0) = {self.gpu.process}"""
        )
        return sorted(map(Call._make, rows))
