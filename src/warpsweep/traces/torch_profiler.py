"""Reads torch.profiler's JSON trace, by writing its events into the tables of an nsys export."""

import gzip
import json
import sqlite3
import tempfile
import zlib
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from warpsweep.errors import InputError
from warpsweep.traces.nsys import Trace, api, device, ranges, read_trace

KIND = "torch-profiler"
_GZIP_MAGIC = b"\x1f\x8b"
# The descriptions of the GPUs come before the events.
_HEAD_BYTES, _MOST_BYTES = 2**18, 2**30
_PROCESS = 1 << 24
_ON_A_GPU = "start, end, deviceId, globalPid, correlationId"
_COLUMNS = {
    device.KERNELS: f"{_ON_A_GPU}, demangledName",
    device.COPIES: f"{_ON_A_GPU}, bytes, copyKind, srcKind",
    device.MEMSETS: f"{_ON_A_GPU}, bytes",
    api.CALLS: "start, end, globalTid, correlationId, nameId",
    ranges.NVTX: "start, end, globalTid, eventType, text",
    "MPI_RANKS": "globalTid, rank",
    "TARGET_INFO_GPU": "id, cuDevice, name",
    "StringIds": "value, id INTEGER PRIMARY KEY",
}
_COPY_KINDS = {"HtoD": 1, "DtoH": 2, "DtoD": 8, "PtoP": 10}
_PUSH_POP_RANGE = 59


def is_torch_trace(path: Path) -> bool:
    try:
        with _opened(path) as file:
            head = file.read(_HEAD_BYTES)
    except (EOFError, zlib.error, gzip.BadGzipFile):  # The caller reports that the file is compressed.
        return False
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"traceEvents"' in head


def read_torch_trace(path: Path) -> Trace:
    tables = _Tables()
    try:
        with _opened(path) as file:
            if len(content := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                raise InputError(f"{path.name} holds over 1 GiB of JSON. Profile fewer steps, or without stacks.")
        # Some versions write control characters and invalid UTF-8 into names.
        tables.add_header(json.loads(content.decode("utf-8-sig", "replace"), object_hook=tables.take, strict=False))
        del content
        with tempfile.TemporaryDirectory(prefix="warpsweep-") as scratch:
            tables.write(export := Path(scratch) / "trace.sqlite")
            return replace(read_trace(export), kind=KIND)
    except (EOFError, zlib.error, gzip.BadGzipFile, json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is a trace in JSON that is cut short or damaged: {error}.") from None
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, sqlite3.Error) as error:
        raise InputError(f"{path.name} is not a trace as torch.profiler writes it: {error!r}.") from None


def _opened(path: Path) -> IO[bytes] | gzip.GzipFile:
    with path.open("rb") as file:
        is_packed = file.read(2) == _GZIP_MAGIC
    return gzip.open(path) if is_packed else path.open("rb")


class _Tables:
    def __init__(self) -> None:
        self._rows = defaultdict[str, list[tuple[object, ...]]](list)
        self._strings: dict[str, int] = {}
        self._threads: dict[str, int] = {}

    def take(self, event: dict[str, Any]) -> dict[str, Any] | None:
        """Called for each JSON object as it is parsed, so that the events are never all in memory."""
        if "ph" not in event:
            return event
        if event["ph"] == "X":
            self._add(str(event.get("cat", "")).lower(), str(event["name"]), event)
        return None

    def _add(self, category: str, name: str, event: dict[str, Any]) -> None:
        start, details = round(float(event["ts"]) * 1000), event.get("args") or {}
        times = start, start + round(float(event["dur"]) * 1000)
        on_a_gpu = (*times, details.get("device", 0), _PROCESS, details.get("correlation"))
        if category == "kernel":
            self._rows[device.KERNELS].append((*on_a_gpu, self._string(name)))
        elif category in ("gpu_memcpy", "memcpy"):
            kind = next((kind for word, kind in _COPY_KINDS.items() if word in name), 0)
            self._rows[device.COPIES].append((*on_a_gpu, details.get("bytes"), kind, int("Pageable" not in name)))
        elif category in ("gpu_memset", "memset"):
            self._rows[device.MEMSETS].append((*on_a_gpu, details.get("bytes")))
        elif category in ("cuda_runtime", "cuda_driver", "runtime"):
            self._rows[api.CALLS].append((*times, self._thread(event), details.get("correlation"), self._string(name)))
        elif category == "user_annotation" or (category in ("cpu_op", "operator") and name.startswith("ProfilerStep")):
            self._rows[ranges.NVTX].append((*times, self._thread(event), _PUSH_POP_RANGE, name))

    def _string(self, text: str) -> int:
        return self._strings.setdefault(text, len(self._strings))

    def _thread(self, event: dict[str, Any]) -> int:
        return _PROCESS + self._threads.setdefault(str(event.get("tid")), len(self._threads))

    def add_header(self, trace: dict[str, Any]) -> None:
        if "schemaVersion" not in trace and not self._rows:
            raise ValueError("it has no schemaVersion, and none of PyTorch's events")
        self._rows["TARGET_INFO_GPU"] = [
            (gpu["id"], gpu["id"], gpu["name"]) for gpu in trace.get("deviceProperties", [])
        ]
        if "rank" in trace.get("distributedInfo", {}):
            self._rows["MPI_RANKS"] = [(_PROCESS, trace["distributedInfo"]["rank"])]

    def write(self, path: Path) -> None:
        self._rows["StringIds"] = list(self._strings.items())
        with closing(sqlite3.connect(path)) as export, export:
            export.execute("PRAGMA synchronous = OFF")
            for table, columns in _COLUMNS.items():
                export.execute(f"CREATE TABLE {table} ({columns})")
                marks = ", ".join("?" for _ in columns.split(","))
                export.executemany(f"INSERT INTO {table} VALUES ({marks})", self._rows.pop(table, []))
