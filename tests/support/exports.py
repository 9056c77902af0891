"""Small exports of nsys traces."""

import sqlite3
from contextlib import closing

S = 10**9
COLUMNS = {
    "kernels": ("CUPTI_ACTIVITY_KIND_KERNEL", "start, end, deviceId, globalPid, demangledName"),
    "graphs": ("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start, end, deviceId, globalPid"),
    "copies": ("CUPTI_ACTIVITY_KIND_MEMCPY", "start, end, deviceId, globalPid, bytes, copyKind"),
    "memsets": ("CUPTI_ACTIVITY_KIND_MEMSET", "start, end, deviceId, globalPid, bytes"),
    "calls": ("CUPTI_ACTIVITY_KIND_RUNTIME", "start, end, globalTid, nameId, eventClass"),
    "nvtx": ("NVTX_EVENTS", "start, end, globalTid, eventType, domainId, text, textId"),
    "waits": ("MPI_START_WAIT_EVENTS", "start, end, globalTid, textId"),
    "ranks": ("MPI_RANKS", "globalTid, rank"),
    "cards": ("TARGET_INFO_GPU", "id, cuDevice, name"),
    "ordinals": ("TARGET_INFO_CUDA_DEVICE", "gpuId, cudaId, pid"),
}
NAMES = (
    *("add(int)", "mul()", "cudaMemcpy_v3020", "cudaMemcpy_ptds_v7000", "cudaMalloc_v3020"),
    *("cudaStreamSynchronize_v3020", "cudaMemcpyAsync_v3020", "MPI_Waitall"),
)
ADD, MUL, MEMCPY, MEMCPY_PTDS, MALLOC, SYNC, ASYNC, WAITALL = range(len(NAMES))
# The global ids of two processes, whose pids are 10 and 11.
A, B = (1 << 48) + (10 << 24), (1 << 48) + (11 << 24)


def write_export(folder, **tables):
    """Times are given in seconds."""
    path = folder / "t.sqlite"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as export, export:
        export.execute("PRAGMA synchronous = OFF")
        export.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value)")
        export.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(NAMES))
        for key, rows in tables.items():
            table, columns = COLUMNS[key]
            export.execute(f"CREATE TABLE {table} ({columns})")
            export.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' for _ in columns.split())})", rows)
            if columns.startswith("start"):
                export.execute(f"UPDATE {table} SET start = start * {S}, end = end * {S}")
    return path
