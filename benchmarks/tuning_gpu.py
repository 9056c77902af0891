"""Tunes the Triton matmul of config/examples/tuning.yaml, beside timing all of its settings in one process.

    python benchmarks/tuning_gpu.py exhaustive --out DIR           # about 4 minutes on an H100
    python benchmarks/tuning_gpu.py search --seeds 1 2 3 --out DIR # about 2 minutes a seed
    python benchmarks/tuning_gpu.py judge --out DIR                # needs no GPU

Each side and seed starts from an empty kernel cache, and leaves a JSON file in DIR, so they can be run apart. `judge`
exits 1 unless the median search took at most 60% of the exhaustive time, and its winner is within 3% of the best.
Both of those times are from the exhaustive side's table. `search --budget 6` is a quick trial, which `judge` ignores.
"""

import argparse
import importlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml

from warpsweep import expressions

ROOT = Path(__file__).resolve().parents[1]
NAME = "triton-matmul"
SWEEP = yaml.safe_load((ROOT / "config/examples/tuning.yaml").read_text())["sweeps"][NAME]
AXES = list(SWEEP["grid"])
MOST_TIME, MOST_LOSS = 0.6, 0.03


def key_of(setting: dict[str, Any]) -> str:
    return " ".join(f"{axis}={setting[axis]}" for axis in AXES)


def exhaustive(out: Path) -> None:
    """The clock includes the imports, as the search's does."""
    every = (dict(zip(AXES, values, strict=True)) for values in itertools.product(*SWEEP["grid"].values()))
    settings = [
        setting for setting in every if all(expressions.parse(rule).evaluate(setting) for rule in SWEEP["constraints"])
    ]
    times: dict[str, float | None] = {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        sys.path.insert(0, str(ROOT / "scripts"))
        started = time.perf_counter()
        script, triton = map(importlib.import_module, ("triton_matmul", "triton"))
        for number, setting in enumerate(settings, start=1):
            try:
                times[key_of(setting)] = script.measure(SWEEP["params"]["n"], **setting)[0]
            except triton.TritonError:  # Mostly OutOfResources.
                times[key_of(setting)] = None
            if number % 20 == 0 or number == 1:
                print(f"{number} of {len(settings)} after {time.perf_counter() - started:.0f} s", flush=True)
        seconds = time.perf_counter() - started
    (out / "exhaustive.json").write_text(json.dumps({"seconds": seconds, "ms": times}, indent=1))
    ranked = sorted((ms, key) for key, ms in times.items() if ms)
    print(f"{len(times)} settings in {seconds:.0f} s; {len(times) - len(ranked)} cannot run. The best:")
    print("\n".join(f"  {ms:.4f} ms  {key}" for ms, key in ranked[:5]), flush=True)


def search(out: Path, seed: int, budget: int | None) -> None:
    """The clock runs from the command to its report."""
    name = f"{'trial' if budget else 'search'}-{seed}"
    with tempfile.TemporaryDirectory() as scratch:
        study, tune = Path(scratch, "study"), SWEEP["tune"] | {"seed": seed} | ({"budget": budget} if budget else {})
        shutil.copytree(ROOT / "scripts", study / "scripts")
        (study / "config.yaml").write_text(yaml.safe_dump({"sweeps": {NAME: SWEEP | {"tune": tune}}}, sort_keys=False))
        environment = os.environ | {"TRITON_CACHE_DIR": str(Path(scratch, ".cache", "triton"))}
        started = time.perf_counter()
        ended = subprocess.run([sys.executable, "-m", "warpsweep", "run", "config.yaml"], cwd=study, env=environment)
        seconds = time.perf_counter() - started
        if (study / "results").exists():
            shutil.make_archive(str(out / name), "gztar", study, "results")
        if ended.returncode:
            sys.exit(f"The search has failed. Its results folder is in {out / name}.tar.gz.")
        (best,) = json.loads((study / "results/sweeps" / NAME / "best.json").read_text())
    result = {"seconds": seconds, "winner": key_of(best), "ms": best["median"], "ties": list(map(key_of, best["ties"]))}
    (out / f"{name}.json").write_text(json.dumps(result, indent=1))
    print(f"Seed {seed}: {result}", flush=True)


def judge(out: Path) -> None:
    searches = {path.stem: json.loads(path.read_text()) for path in sorted(out.glob("search-*.json"))}
    if not (searches and (out / "exhaustive.json").exists()):
        sys.exit(f"{out} needs exhaustive.json and a search's file.")
    whole = json.loads((out / "exhaustive.json").read_text())
    best_ms, shares, losses = min(filter(None, whole["ms"].values())), [], []
    print(f"exhaustive: {whole['seconds']:.0f} s, best {best_ms:.4f} ms")
    for name, found in searches.items():
        shares.append(found["seconds"] / whole["seconds"])
        losses.append(whole["ms"][found["winner"]] / best_ms - 1)
        print(
            f"{name}: {found['seconds']:.0f} s ({shares[-1]:.0%}), {found['winner']}: {losses[-1]:.1%} behind the best "
            f"in the exhaustive table, and {found['ms']:.4f} ms in its own fresh runs"
        )
    share, loss = statistics.median(shares), statistics.median(losses)
    print(f"median of {len(shares)}: {share:.0%} of the time (at most {MOST_TIME:.0%}), {loss:.1%} behind (at most 3%)")
    sys.exit(share > MOST_TIME or loss > MOST_LOSS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("side", choices=["exhaustive", "search", "judge"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--budget", type=int)
    options = parser.parse_args()
    (out := options.out.absolute()).mkdir(parents=True, exist_ok=True)
    if options.side == "search":
        for seed in options.seeds:
            search(out, seed, options.budget)
    else:
        {"exhaustive": exhaustive, "judge": judge}[options.side](out)


if __name__ == "__main__":
    main()
