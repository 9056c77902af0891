"""Traces of made-up programs: a host that launches work, and a GPU that runs it in order. Times are microseconds."""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing

PROCESS = (1 << 48) + (10 << 24)
_ON_A_GPU = "start, end, deviceId, globalPid, correlationId"
_COLUMNS = {
    "CUPTI_ACTIVITY_KIND_KERNEL": f"{_ON_A_GPU}, demangledName, mangledName",
    "CUPTI_ACTIVITY_KIND_MEMCPY": f"{_ON_A_GPU}, bytes, copyKind, srcKind",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, correlationId, nameId",
    "NVTX_EVENTS": "start, end, globalTid, eventType, text",
}
KERNELS, COPIES, CALLS, RANGES = _COLUMNS


class Program:
    def __init__(self):
        self.now, self.free_at, self.rows, self.strings = 1000, 0, defaultdict(list), {}
        self.call("cudaMalloc_v3020", 100_000)

    def _string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def work(self, us):
        self.now += us

    def call(self, name, us):
        correlation = len(self.rows[CALLS]) + 1
        self.rows[CALLS].append((self.now, self.now + us, PROCESS, correlation, self._string(name)))
        self.now += us
        return correlation

    def launch(self, name, us, at=None):
        """With `at`, it runs then, on another stream."""
        correlation = self.call("cudaLaunchKernel_v7000", 5)
        start = max(self.now, self.free_at) if at is None else at
        self.free_at = max(self.free_at, start + us)
        self.rows[KERNELS].append((start, start + us, 0, PROCESS, correlation, *map(self._string, (name, f"_Z{name}"))))

    def synchronise(self):
        self.call("cudaStreamSynchronize_v3020", max(0, self.free_at - self.now) + 2)

    def upload(self, size, us, is_pageable=True):
        """The call takes as long again as the copy, if the memory is pageable."""
        correlation = self.call("cudaMemcpyAsync_v3020", 2 * us if is_pageable else 5)
        start = max(self.now - us * is_pageable, self.free_at)
        self.free_at = start + us
        self.rows[COPIES].append((start, start + us, 0, PROCESS, correlation, size, 1, int(not is_pageable)))

    def mark(self, name, start):
        self.rows[RANGES].append((start, self.now, PROCESS, 59, name))

    def repeat(self, step, count=12):
        for number in range(count):
            step(self, number)
        return self

    def export(self, path):
        with closing(sqlite3.connect(path)) as export, export:
            export.execute("PRAGMA synchronous = OFF")
            export.execute("CREATE TABLE StringIds (value, id INTEGER PRIMARY KEY)")
            export.executemany("INSERT INTO StringIds VALUES (?, ?)", self.strings.items())
            for table, columns in _COLUMNS.items():
                export.execute(f"CREATE TABLE {table} ({columns})")
                rows = [(start * 1000, end * 1000, *rest) for start, end, *rest in self.rows[table]]
                export.executemany(f"INSERT INTO {table} VALUES ({','.join('?' for _ in columns.split())})", rows)
        return path

    def as_torch_trace(self, **header):
        names = list(self.strings)

        def event(category, name, row, **details):
            return {
                "ph": "X",
                "cat": category,
                "name": name,
                "tid": 7,
                "ts": row[0],
                "dur": row[1] - row[0],
                "args": details,
            }

        events = [
            *(event("kernel", names[row[5]], row, device=0, correlation=row[4]) for row in self.rows[KERNELS]),
            *(event("gpu_memcpy", f"Memcpy HtoD ({'Pinned' if row[7] else 'Pageable'} -> Device)", row, device=0, correlation=row[4], bytes=row[5]) for row in self.rows[COPIES]),
            *(event("cuda_runtime", names[row[4]], row, correlation=row[3]) for row in self.rows[CALLS]),
            *(event(category, row[4], row) for row in self.rows[RANGES] for category in ("user_annotation", "gpu_user_annotation")),
            {"ph": "M", "name": "process_name", "args": {"name": "python"}},
        ]  # fmt: skip
        return json.dumps({"schemaVersion": 1, **header, "traceEvents": events}).encode()


def training(stall_us=0, gemm_us=1000, last="update"):
    """A step of 4 x `gemm_us` + 1,007 µs, and the stall."""

    def step(program, number):
        program.work(stall_us)
        for _ in range(4):
            program.launch("gemm", gemm_us)
            program.launch("softmax", 200)
        program.launch(last, 200)
        program.synchronise()

    return step
