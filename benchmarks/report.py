"""What a large report costs to build and to open. Exits 1 where a threshold is missed.

    python benchmarks/report.py [POINTS ...]

By default 1,000 points, then 10,000. The records are generated: three axes, a baseline, 6 runs and 3 metrics a point.
Beside 10,000 points, it measures 100 points with 100 rows each, which may cost no more.
Run it on an idle machine. Opening the page needs playwright, and chromium on PATH.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

from harness import MB, judge, missed

from warpsweep.hardware.inventory import Gpu
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Measurement
from warpsweep.model.run import Conditions, Evidence, Process, Run, new_record_name
from warpsweep.planning.planner import Options, make_plan
from warpsweep.store.folder import Results
from warpsweep.units import Value

REPEATS = 6
# By points: seconds to build, MB of the page, MB of memory, and seconds to open.
THRESHOLDS = {1000: (15, 5, None, None), 10_000: (60, 20, 1000, 3)}
NODE = Fingerprint(
    gpus=[Gpu(index=0, model="generated", uuid="GPU-00000000-0000-0000-0000-000000000000", memory_bytes=2**36)],
    cpus=16,
    git_dirty=False,
    **dict.fromkeys(("host", "driver", "cuda", "cpu", "kernel", "slurm_job", "git_commit"), "generated"),
    **dict.fromkeys(("python", "warpsweep"), "generated"),
)
EVIDENCE = Evidence(label="gpus: 1", verdict="verified", detail="This record is generated.")


def measurements_at(size: int, block: int, row: dict[str, Value], noise: random.Random) -> list[Measurement]:
    kernel_s = size / 10_000 * (1 + abs(block - 192) / 2000) * noise.gauss(1, 0.01)
    return [
        Measurement(metric="kernel_s", value=kernel_s, unit="s", row=row),
        Measurement(metric="rate", value=size / kernel_s, unit="1/s", better="higher", row=row),
        Measurement(metric="total_s" if row else "wall_s", value=kernel_s + noise.gauss(1, 0.01), unit="s", row=row),
    ]


def generate(folder: Path, points: int, rows: int) -> None:
    grid = {
        "size": {"from": 1000, "to": 1000 * (points // 50), "step": 1000},
        "block": {"from": 32, "to": 320, "step": 32},
        "mode": list("abcde"),
    }
    sweep = {"command": "true {size} {block} {mode}", "grid": grid, "repeats": REPEATS, "baseline": {"block": 128}}
    (folder / "config.yaml").write_text(json.dumps({"sweeps": {"a": sweep}}))
    results, noise = Results(folder / "results"), random.Random(0)
    with chdir(folder):
        plan = make_plan(Options(Path("config.yaml"), results.root), results)
    for series, record in plan.records.items():
        results.open_series(series, record)
        size, block = int(record.params["size"]), int(record.params["block"])
        for number in range(REPEATS):
            measurements = measurements_at(size, block, {}, noise)[2 if rows else 0 :]
            for length in range(1, rows + 1):
                measurements += measurements_at(size * length, block, {"length": length}, noise)
            run = Run(
                name=new_record_name("timed", number + 1),
                kind="timed",
                status="ok",
                invocation="i",
                job="j",
                round=number,
                conditions=Conditions(timeout_s=60),
                process=Process(command=["true", *map(str, record.params.values())]),
                fingerprint=NODE,
                measurements=measurements,
                evidence=[EVIDENCE],
            )
            results.add_record(series, run, durable=False)
    results.save_study(plan.study)


def seconds_to_open(page: Path) -> float:
    """Until it has loaded, run its script and drawn a frame."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        started = time.perf_counter()
        tab.goto(page.as_uri())
        tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - started


def measure(folder: Path, points: int, rows: int = 0, most_processor_s: float | None = None) -> float:
    """Gives the processor time."""
    most_s, most_mb, most_memory_mb, most_open_s = THRESHOLDS.get(points * max(1, rows), (None,) * 4)
    # A process of its own: a child's peak memory would start from this one's.
    subprocess.run([sys.executable, __file__, "generate", str(folder), str(points), str(rows)], check=True)
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "warpsweep", "report"], cwd=folder, stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("warpsweep report failed.")
    subject = f"{points:,} points" + f" with {rows} rows each" * bool(rows)
    judge(f"the tables and the report of {subject}", time.perf_counter() - started, "s", most_s)
    judge("  processor time", usage.ru_utime + usage.ru_stime, "s", most_processor_s)
    judge("  peak memory", usage.ru_maxrss * 1024 / MB, "MB", most_memory_mb)
    page = folder / "results/report.html"
    judge("  the page", page.stat().st_size / MB, "MB", most_mb)
    judge("  opening it in Chromium, median of 3", median(seconds_to_open(page) for _ in range(3)), "s", most_open_s)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    if sys.argv[1:2] == ["generate"]:
        generate(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
        sys.exit()
    for points in map(int, sys.argv[1:] or THRESHOLDS):
        with tempfile.TemporaryDirectory() as scratch:
            processor_s = measure(Path(scratch), points)
        if points == 10_000:
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch), 100, 100, processor_s)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
