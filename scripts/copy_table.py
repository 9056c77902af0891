"""Times copies in memory, and prints a table. config/examples/table.yaml and json-file.yaml read it."""

import argparse
import json
import statistics
import time
from pathlib import Path

CHUNK = 4096


def copy_seconds(size: int, kind: str) -> float:
    source, target = memoryview(b"x" * size), memoryview(bytearray(b"y" * size))
    step = CHUNK if kind == "chunks" else size
    started = time.perf_counter()
    for start in range(0, size, step):
        target[start : start + step] = source[start : start + step]
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=["chunks", "whole"], required=True)
    parser.add_argument("--json", type=Path)
    arguments, started = parser.parse_args(), time.perf_counter()
    benchmarks = []
    print(f"{'bytes':>10} {'time (us)':>12}")
    for size in (4**power for power in range(7, 12)):
        times = [copy_seconds(size, arguments.kind) for _ in range(9)]
        print(f"{size:10} {statistics.median(times) * 1e6:12.3f}")
        benchmarks.append({"params": {"size": size}, "times": times})
    if arguments.json:
        arguments.json.write_text(json.dumps({"total_s": time.perf_counter() - started, "benchmarks": benchmarks}))


if __name__ == "__main__":
    main()
