"""What a run costs as a fork, beside a fresh process. Exits 1 where a threshold is missed.

    python benchmarks/preload.py [triton] [cpu] [cta[-fresh]] [fleet[-fresh]] [shipped] [loading-fresh] [--keep FOLDER]

`triton` (the default, about 2 minutes) needs a GPU, torch and Triton. `cpu` is the same with torch alone, and has no
threshold. `cta` and `fleet` time those example studies on a GPU. `shipped` times config/config.yaml through Slurm,
which includes any wait in the queue, and `loading-fresh` its `model-loading` alone. With `-fresh`, each run is a fresh
process.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import yaml

from warpsweep.analysis.comparisons.baseline import compare_with_baselines
from warpsweep.analysis.dataset import PointOutcome, StudyOutcome, read_outcome
from warpsweep.analysis.time_spent import time_spent
from warpsweep.store.folder import Results

EXAMPLES = Path(__file__).parents[1] / "config/examples"
POINTS, REPEATS = 6, 7
TRITON = """
import torch, triton, triton.language as tl, triton.testing

@triton.jit
def matmul(a, b, c, N: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, N, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * N + inner[None, :])
        total += tl.dot(left, tl.load(b + inner[:, None] * N + columns[None, :]))
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16))

N = 4096
torch.manual_seed(0)
a, b, c = (torch.randn(N, N, device="cuda", dtype=torch.float16) for _ in range(3))
launch = lambda: matmul[(N // 128, N // 256)](a, b, c, N, 128, 256, 64, num_warps=8, num_stages=3)
print(f"ms={triton.testing.do_bench(launch, return_mode='median'):.6f}")
"""
CPU = """
import statistics, timeit, torch
torch.set_num_threads(1)
a = torch.randn(256, 256)
print(f"ms={1000 * statistics.median(timeit.repeat(lambda: a @ a, number=1, repeat=200)):.6f}")
"""
# A sweep that is judged by its wall_s runs as fresh processes.
FRESH = {"expect": {"wall_s": {"max": "1h"}}}
missed: list[str] = []


def judge(what: str, value: float, unit: str, at_most: float | None = None) -> None:
    verdict = "" if at_most is None else f"  (threshold {at_most:g}: {'met' if value <= at_most else 'MISSED'})"
    print(f"{what:<66}{value:8.2f} {unit}{verdict}", flush=True)
    if at_most is not None and value > at_most:
        missed.append(what)


def run(folder: Path, *arguments: str) -> tuple[float, StudyOutcome]:
    started = time.perf_counter()
    ended = subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, text=True)
    seconds, results = time.perf_counter() - started, Results(folder / "results")
    if not results.report.exists():
        sys.exit(ended.stdout + ended.stderr)
    outcome = read_outcome(results, results.study())
    unmeasured = Counter(
        (point.status, point.reason) for sweep in outcome.sweeps for point in sweep.points if point.status != "ok"
    )
    for (status, reason), count in unmeasured.items():
        print(f"  {count} {status}: {reason}")
    missed.extend(f"{folder.name} has a point that is {status}" for status, _ in unmeasured if status != "skipped")
    return seconds, outcome


def run_config(folder: Path, config: dict[str, object]) -> tuple[float, StudyOutcome]:
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return run(folder, "warpsweep", "run", "config.yaml")


def show_parts(points: list[PointOutcome]) -> float:
    parts = time_spent(points)
    print("  " + ", ".join(f"{part.part} {part.seconds:.1f} s" for part in parts))
    return sum(part.seconds for part in parts)


def measured_points(outcome: StudyOutcome, on_one_gpu: int) -> list[PointOutcome]:
    points = [point for sweep in outcome.sweeps for point in sweep.points if point.timed]
    if len(points) < on_one_gpu:
        sys.exit(f"Only {len(points)} of {on_one_gpu} points were measured, so the study's time says nothing.")
    show_parts(points)
    return points


def script(folder: Path, text: str, modules: list[str], gpus: int) -> None:
    """The points all do the same, and a fresh one runs in the same rounds."""
    (folder / "bench.py").write_text(text)
    # It fills the kernel cache, which is no cost of a run.
    subprocess.run([sys.executable, "bench.py"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    sweep = {
        "command": "{python} bench.py {n}",
        "cases": {"fresh": {}, "forked": {"preload": modules}},
        "params": {"gpus": gpus},
        "grid": {"n": list(range(POINTS))},
        "exclude": [{"case": "fresh", "n": list(range(1, POINTS))}],
        "baseline": {"case": "fresh", "n": 0},
        "metrics": {"ms": {"pattern": r"ms=(\S+)", "unit": "ms"}},
        "repeats": REPEATS,
    }
    (outcome,) = run_config(folder, {"sweeps": {"a": sweep}})[1].sweeps
    for case, threshold in (("fresh", None), ("forked", 1.3 if gpus else None)):
        points = [point for point in outcome.points if point.params["case"] == case]
        runs = [run for point in points for run in point.history.runs]
        judge(f"{case}: the job's time for each of {len(runs)} runs", show_parts(points) / len(runs), "s", threshold)
        judge(f"{case}: median wall_s", statistics.median(run.metrics["wall_s"].value for run in runs), "s")
        judge(f"{case}: the kernel", 1000 * statistics.median(run.metrics["ms"].value for run in runs), "µs")
    ratios = [found.ratio or 0 for found in compare_with_baselines(outcome, ["ms"]) if not found.is_baseline]
    gap = 100 * abs(statistics.median(ratios) - 1)
    judge("the kernel's time, forked against fresh in the same rounds", gap, "%", 1 if gpus else None)


def judge_study(name: str, points: list[PointOutcome], seconds: float, threshold_s: float | None) -> None:
    forked = sum(bool(point.preloaded) for point in points)
    judge(f"{name}, with {forked} of {len(points)} points forked", seconds, "s", threshold_s)


def study(folder: Path, name: str, on_one_gpu: int, threshold_s: float | None, **defaults: object) -> None:
    config = yaml.safe_load((EXAMPLES / name).read_text())
    seconds, outcome = run_config(folder, config | {"defaults": config["defaults"] | defaults})
    judge_study(name, measured_points(outcome, on_one_gpu), seconds, threshold_s)


def shipped(
    folder: Path, on_one_gpu: int, threshold_s: float | None, only: str | None = None, **defaults: object
) -> None:
    subprocess.run([sys.executable, "-m", "warpsweep", "init", str(folder)], check=True, stdout=subprocess.DEVNULL)
    # As text, since PyYAML would turn its ON and OFF into booleans.
    config, more = folder / "config/config.yaml", "".join(f"{key}: {value}, " for key, value in defaults.items())
    config.write_text(config.read_text().replace("\ndefaults: {", "\ndefaults: {" + more))
    selection = ("--config", f"sweeps={only}") if only else ()
    seconds, outcome = run(folder, "snakemake", "--profile", "slurm", *selection)
    points = measured_points(outcome, on_one_gpu)
    (loading,) = (sweep.points for sweep in outcome.sweeps if sweep.sweep.name == "model-loading")
    judge("the job of model-loading", show_parts(loading), "s")
    judge_study(f"{only} alone" if only else "the shipped config", points, seconds, threshold_s)


BENCHMARKS = {
    "triton": lambda folder: script(folder, TRITON, ["torch", "triton"], 1),
    "cpu": lambda folder: script(folder, CPU, ["torch"], 0),
    "cta": lambda folder: study(folder, "cta-study.yaml", 10, 60),
    "cta-fresh": lambda folder: study(folder, "cta-study.yaml", 10, None, **FRESH),
    "fleet": lambda folder: study(folder, "fleet.yaml", 49, 120, repeats=1),
    "fleet-fresh": lambda folder: study(folder, "fleet.yaml", 49, None, repeats=1, **FRESH),
    "shipped": lambda folder: shipped(folder, 15, 300),
    "loading-fresh": lambda folder: shipped(folder, 4, None, only="model-loading", **FRESH),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["triton"])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each study in a new folder there")
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(BENCHMARKS):
        parser.error(f"choose from {', '.join(BENCHMARKS)}")
    for chosen in arguments.names:
        with tempfile.TemporaryDirectory() as scratch:
            (place := Path(arguments.keep or scratch, chosen).absolute()).mkdir(parents=True)
            BENCHMARKS[chosen](place)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
