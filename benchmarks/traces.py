"""What `warpsweep inspect` costs on a trace of 5 million kernels. Exits 1 where a threshold is missed.

    python benchmarks/traces.py [GPUS ...]

By default one GPU, then eight that one process drives. Run it with two idle cores, and 0.6 GB free in TMPDIR.
"""

import json
import math
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness import MB, judge, missed

KERNELS = 5_000_000
NAMES = 200
PERIOD_NS, KERNEL_NS = 10_000, 6_000
# After so many launches, the program copies something and synchronises.
STEP = 100
PROCESS = (1 << 48) + (4321 << 24)
# Rows are as wide as a real export's, and in the order of their starts, as nsys writes them. Few kernels touch, so
# few can be merged: the last of each step runs on beside the next step's first.
EXPORT = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
    INSERT INTO StringIds VALUES
        (1, 'cudaLaunchKernel_v7000'), (2, 'cudaMemcpyAsync_v3020'), (3, 'cudaStreamSynchronize_v3020');
    CREATE TEMP TABLE launches AS
        WITH RECURSIVE counted(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted LIMIT {kernels})
        SELECT n, 1000000000 + n * {period} AS at FROM counted;
    INSERT INTO StringIds SELECT 10 + n, 'void kernel<' || n || '>(float *, int)' FROM launches LIMIT {names};
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT
        at AS start, at + {kernel_ns} + (n % {step} = {step} - 1) * {period} AS "end", n % {gpus} AS deviceId,
        1 AS contextId, 0 AS greenContextId, 7 AS streamId, n AS correlationId, {process} AS globalPid,
        10 + n % {names} AS demangledName, 10 + n % {names} AS shortName, 10 + n % {names} AS mangledName,
        1 AS launchType, 1 AS cacheConfig,
        32 AS registersPerThread, 16384 AS gridX, 1 AS gridY, 1 AS gridZ, 256 AS blockX, 1 AS blockY, 1 AS blockZ,
        0 AS staticSharedMemory, 0 AS dynamicSharedMemory, 0 AS localMemoryPerThread, 155713536 AS localMemoryTotal,
        n AS gridId, 32768 AS sharedMemoryExecuted, NULL AS graphNodeId, 0 AS sharedMemoryLimitConfig FROM launches;
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY AS SELECT
        at + 5000 AS start, at + 8000 AS "end", n % {gpus} AS deviceId, {process} AS globalPid, 65536 AS bytes,
        1 AS copyKind FROM launches WHERE n % {step} = 0;
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT
        at - 3000 AS start, at - 1000 AS "end", 0 AS eventClass, {process} + 4321 AS globalTid, n AS correlationId,
        1 AS nameId, 0 AS returnValue, NULL AS callchainId FROM launches;
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
        SELECT at, at + 1000, 0, {process} + 4321, n, 2, 0, NULL FROM launches WHERE n % {step} = 0 UNION ALL
        SELECT at + 1000, at + 7000, 0, {process} + 4321, n, 3, 0, NULL FROM launches WHERE n % {step} = 0;
"""


def write_export(path: Path, gpus: int) -> None:
    sizes = {"kernels": KERNELS, "names": NAMES, "step": STEP, "period": PERIOD_NS, "kernel_ns": KERNEL_NS}
    with closing(sqlite3.connect(path)) as export:
        export.executescript(EXPORT.format(gpus=gpus, process=PROCESS, **sizes))


def inspect(path: Path, gpus: int) -> None:
    words = [sys.executable, "-m", "warpsweep", "inspect", "--json", str(path)]
    started = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit("warpsweep inspect failed.")
    metrics = json.loads(output)["metrics"]
    kernel_s = (KERNELS * KERNEL_NS + KERNELS // STEP * PERIOD_NS) / 1e9
    if metrics["kernel_count"] != KERNELS or not math.isclose(metrics["kernel_s"], kernel_s):
        sys.exit(f"The summary is wrong: {metrics}")
    judge(f"{KERNELS:,} kernels, GPUs: {gpus}", seconds, "s", 20)
    judge("  peak memory", usage.ru_maxrss * 1024 / MB, "MB", 500)
    judge("  processor time", usage.ru_utime + usage.ru_stime, "s")


if __name__ == "__main__":
    for gpus in map(int, sys.argv[1:] or (1, 8)):
        with tempfile.TemporaryDirectory() as scratch:
            write_export(Path(scratch) / "trace.sqlite", gpus)
            inspect(Path(scratch) / "trace.sqlite", gpus)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
