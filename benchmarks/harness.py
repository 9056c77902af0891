"""What the harness itself costs: time, memory, and error in `wall_s`. Exits 1 where a threshold is missed.

    python benchmarks/harness.py [overhead] [accuracy] [planning] [provenance] [inodes] [scale]
    python benchmarks/harness.py beside COMMIT

Run it on an idle machine. `accuracy` needs hyperfine, and `provenance` needs torch. `beside` runs the study of
`overhead` with this checkout and with an earlier commit, in turns, and this checkout must be no slower.
"""

import compileall
import csv
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
MB = 10**6
ROUNDS_BESIDE = 7
missed: list[str] = []


@dataclass(frozen=True)
class Cost:
    seconds: float
    measuring_mb: float
    all_mb: float


def judge(what: str, value: float, unit: str, at_most: float | None = None) -> None:
    verdict = "" if at_most is None else f"  (threshold {at_most:g}: {'met' if value <= at_most else 'MISSED'})"
    print(f"{what:<58}{value:9.3g} {unit}{verdict}" if value < 1000 else f"{what:<58}{value:9.0f} {unit}{verdict}")
    if at_most is not None and value > at_most:
        missed.append(what)


def configure(folder: Path, points: int, repeats: int, command: str = "true {n}", warmup: int = 0, **keys: str) -> Path:
    folder.mkdir()
    sweep = {"command": command, "grid": {"n": {"from": 1, "to": points, "step": 1}}, "repeats": repeats}
    (folder / "config.yaml").write_text(json.dumps({"sweeps": {"a": sweep | {"warmup": warmup} | keys}}))
    return folder


def warpsweep(folder: Path, command: str, *flags: str, watch_memory: bool = False) -> Cost:
    started, peaks = time.perf_counter(), Counter[str]()
    with (folder / "output").open("w") as output:
        words = [sys.executable, "-m", "warpsweep", command, "config.yaml", *flags]
        process = psutil.Popen(words, cwd=folder, stdout=output, stderr=output)
        while watch_memory and process.poll() is None:
            now = Counter[str]()
            with suppress(psutil.NoSuchProcess):
                for child in (process, *process.children()):
                    # A rule's shell may still stand between Snakemake and the command.
                    for member in (child,) if child is process else (child, *child.children()):
                        is_measuring, size = "warpsweep.runner" in member.cmdline(), member.memory_info().rss
                        now["all"] += size
                        now["measuring"] = max(now["measuring"], size * is_measuring)
            peaks |= now
            time.sleep(0.2)
        if process.wait():
            sys.exit((folder / "output").read_text())
    return Cost(time.perf_counter() - started, peaks["measuring"] / MB, peaks["all"] / MB)


def overhead(root: Path) -> None:
    times = [warpsweep(configure(root / str(trial), 100, 3, warmup=1), "run").seconds for trial in range(3)]
    judge("100 points x 3 repeats with the report, median of 3", statistics.median(times), "s", 10)
    cost = warpsweep(configure(root / "memory", 100, 30), "run", watch_memory=True)
    judge("the measuring process, 100 points x 30 repeats", cost.measuring_mb, "MB", 100)


def _cpu_s_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def beside(root: Path, commit: str) -> None:
    """Both sides have bytecode, as an installed package has, and use this Python's packages."""
    (earlier := root / "earlier").mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)
    sides = {commit: earlier / "src", "this checkout": ROOT / "src"}
    for source in sides.values():
        compileall.compile_dir(source, quiet=1)
    wall_s: dict[Path, list[float]] = {source: [] for source in sides.values()}
    cpu_s: dict[Path, list[float]] = {source: [] for source in sides.values()}
    # The first round only fills the page cache.
    for number in range(ROUNDS_BESIDE + 1):
        for place, source in enumerate(sorted(sides.values(), reverse=bool(number % 2))):
            os.environ["PYTHONPATH"], before = str(source), _cpu_s_of_children()
            wall_s[source].append(warpsweep(configure(root / f"{number}-{place}", 100, 3, warmup=1), "run").seconds)
            cpu_s[source].append(_cpu_s_of_children() - before)
    for what, seconds in (("wall time", wall_s), ("CPU time", cpu_s)):
        theirs, ours = (seconds[source][1:] for source in sides.values())
        for name, own in zip(sides, (theirs, ours), strict=True):
            judge(f"{what} of {name} ({min(own):.1f} to {max(own):.1f}), median", statistics.median(own), "s")
        ratio = statistics.median(new / old for new, old in zip(ours, theirs, strict=True))
        judge(f"  their ratio, median of {ROUNDS_BESIDE} rounds", ratio, "x", 1 if seconds is wall_s else None)


def accuracy(root: Path) -> None:
    """Without a warm-up, a point's first timed run is the one whose files are recorded. There, every run is a first."""
    peer = ["hyperfine", "--shell=none", "--style=none", "--warmup=3", "--runs=100", "--export-json=peer.json"]
    for points, repeats, warmup in ((1, 100, 3), (100, 1, 0)):
        folder = configure(root / str(warmup), points, repeats, "sleep 0.05", warmup)
        warpsweep(folder, "run")
        with (folder / "results/summary.tsv").open() as summary:
            ours = statistics.median(float(row["median"]) for row in csv.DictReader(summary, delimiter="\t"))
        subprocess.run([*peer, "sleep 0.05"], cwd=root, check=True, capture_output=True)
        theirs = json.loads((root / "peer.json").read_text())["results"][0]["median"]
        print(f"sleep 0.05, median of 100: warpsweep {ours * 1000:.2f} ms, hyperfine {theirs * 1000:.2f} ms")
        judge(f"wall_s against hyperfine, with warmup: {warmup}", abs(ours - theirs) * 1000, "ms", 1)


def provenance(root: Path) -> None:
    """The runs are forks that skip Python's clean-up, only so that measuring them takes minutes and not hours."""
    folder = configure(root / "study", 1000, 1, "{python} bench.py {n}", warmup=1, preload="torch")
    (folder / "model.py").write_text("import torch\nlayer = torch.nn.Linear(2, 2)\n")
    (folder / "bench.py").write_text("import os, model\nos._exit(0)\n")
    judge("measuring 1,000 points of a torch program", warpsweep(folder, "run").seconds, "s")
    journals = "".join(path.read_text() for path in folder.glob("results/points/*.jsonl"))
    judge("  copies of the list of its files", journals.count('"model.py":'), "", 1)
    judge("  copies of the list of its packages", journals.count('"torch":'), "", 1)
    for state in ("done", "stale"):
        seconds = statistics.median(warpsweep(folder, "plan", "--json").seconds for _ in range(3))
        if {point["state"] for point in json.loads((folder / "output").read_text())["points"]} != {state}:
            missed.append(f"not every point is {state}")
        judge(f"  planning them while they are {state}, median of 3", seconds, "s", 3)
        (folder / "model.py").write_text("import torch\n")


def planning(root: Path) -> None:
    folder = configure(root / "study", 10_000, 3)
    judge(
        "planning 10,000 points, median of 3",
        statistics.median(warpsweep(folder, "plan").seconds for _ in range(3)),
        "s",
        5,
    )


def inodes(root: Path) -> None:
    folder = configure(root / "study", 1000, 7, "echo {n}", warmup=1)
    warpsweep(folder, "run")
    judge("files and folders of 1,000 points x 7 repeats", len(list(folder.glob("results/**/*"))), "", 300)


def scale(root: Path) -> None:
    costs = {}
    for points in (1000, 10_000):
        costs[points] = warpsweep(configure(root / str(points), points, 3), "run", watch_memory=True)
        judge(f"{points:,} points x 3 repeats with the report", costs[points].seconds, "s")
        judge("  all processes together", costs[points].all_mb, "MB", 1000)
        judge("  the measuring process", costs[points].measuring_mb, "MB", 100)
    judge("time for 10 times the points", costs[10_000].seconds / costs[1000].seconds, "x", 10)
    judge("memory for 10 times the points", costs[10_000].all_mb / costs[1000].all_mb, "x", 10)
    reruns = [warpsweep(root / "10000", "run").seconds for _ in range(3)]
    judge("a rerun of 10,000 points with nothing to do, median of 3", statistics.median(reruns), "s", 15)
    judge("  the slowest", max(reruns), "s")


if __name__ == "__main__":
    benchmarks: dict[str, Callable[[Path], None]] = {
        benchmark.__name__: benchmark for benchmark in (overhead, accuracy, planning, provenance, inodes, scale)
    }
    names = sys.argv[1:]
    if len(names) == 2 and names[0] == "beside":
        benchmarks["beside"] = partial(beside, commit=names.pop())
    if not set(names) <= set(benchmarks):
        sys.exit(__doc__)
    for name in names or benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Path(scratch))
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
