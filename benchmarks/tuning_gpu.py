"""Tunes the Triton matmul of config/examples/tuning.yaml, beside timing all of its settings in one process.

    python benchmarks/tuning_gpu.py exhaustive --out DIR           # 4 to 5 minutes on an H100
    python benchmarks/tuning_gpu.py reference --out DIR            # about a minute
    python benchmarks/tuning_gpu.py search --seeds 1 2 3 --out DIR # about 2 minutes a seed
    python benchmarks/tuning_gpu.py judge --out DIR                # needs no GPU

Each side and seed starts from an empty kernel cache, and leaves a JSON file in DIR, so they can be run apart.
`exhaustive` gives the time to beat. `reference` gives each setting's true time, which one noisy timing does not.
`judge` exits 1 unless the median search took at most 60% of that time, and its winner is within 3% of the best.
`search --budget 6` is a quick trial, which `judge` ignores.
"""

import argparse
import importlib
import itertools
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

from warpsweep import expressions

ROOT = Path(__file__).resolve().parents[1]
NAME = "triton-matmul"
SWEEP = yaml.safe_load((ROOT / "config/examples/tuning.yaml").read_text())["sweeps"][NAME]
AXES = list(SWEEP["grid"])
MOST_TIME, MOST_LOSS = 0.6, 0.03
# A good setting takes at most so many times as long as the best.
GOOD, ROUNDS = 1.15, 5


def key_of(setting: dict[str, Any]) -> str:
    return " ".join(f"{axis}={setting[axis]}" for axis in AXES)


def all_settings() -> list[dict[str, Any]]:
    every = (dict(zip(AXES, values, strict=True)) for values in itertools.product(*SWEEP["grid"].values()))
    rules = list(map(expressions.parse, SWEEP["constraints"]))
    return [setting for setting in every if all(rule.evaluate(setting) for rule in rules)]


def measure(setting: dict[str, Any]) -> float | None:
    script, triton = map(importlib.import_module, ("triton_matmul", "triton"))
    try:
        return script.measure(SWEEP["params"]["n"], **setting)[0]
    except triton.TritonError:  # Mostly OutOfResources.
        return None


def exhaustive(out: Path) -> None:
    """The clock includes the imports, as the search's does. If it is stopped, its time so far is a lower bound."""
    settings, started = all_settings(), time.perf_counter()
    for number, setting in enumerate(settings, start=1):
        measure(setting)
        progress = {"seconds": time.perf_counter() - started, "timed": number, "settings": len(settings)}
        (out / "exhaustive.json").write_text(json.dumps(progress))
        if number % 20 == 0 or number == len(settings):
            print(f"{number} of {len(settings)} after {progress['seconds']:.0f} s", flush=True)


def reference(out: Path) -> None:
    """Compiles on all cores, times each setting briefly, and then times the good ones in rounds."""
    settings, testing = all_settings(), importlib.import_module("triton.testing")
    importlib.import_module("triton_matmul")
    with mock.patch.object(testing, "do_bench", lambda launch, **_: launch()), get_context("fork").Pool() as pool:
        pool.map(measure, settings, chunksize=1)
    with mock.patch.object(testing, "do_bench", partial(testing.do_bench, warmup=1, rep=5)):
        times = {key_of(setting): measure(setting) for setting in settings}
    limit_ms = GOOD * min(filter(None, times.values()))
    good = [setting for setting in settings if (times[key_of(setting)] or math.inf) <= limit_ms]
    rounds = [{key_of(own): measure(own) for own in random.Random(n).sample(good, len(good))} for n in range(ROUNDS)]
    times |= {key: statistics.median(own[key] for own in rounds) for key in rounds[0]}
    (out / "reference.json").write_text(json.dumps(times, indent=1))
    ranked = sorted((ms, key) for key, ms in times.items() if ms)
    print(f"{len(times) - len(ranked)} of {len(times)} settings cannot run, and {len(good)} are good. The best:")
    print("\n".join(f"  {ms:.4f} ms  {key}" for ms, key in ranked[:8]), flush=True)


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
    if not (searches and (out / "exhaustive.json").exists() and (out / "reference.json").exists()):
        sys.exit(f"{out} needs exhaustive.json, reference.json and a search's file.")
    whole, times = (json.loads((out / f"{name}.json").read_text()) for name in ("exhaustive", "reference"))
    best_ms, shares, losses = min(filter(None, times.values())), [], []
    print(f"{whole['timed']} of {whole['settings']} settings took {whole['seconds']:.0f} s. The best: {best_ms:.4f} ms")
    for name, found in searches.items():
        shares.append(found["seconds"] / whole["seconds"])
        losses.append(times[found["winner"]] / best_ms - 1)
        print(
            f"{name}: {found['seconds']:.0f} s ({shares[-1]:.0%}), {found['winner']}: {losses[-1]:.1%} behind the best "
            f"in the reference, and {found['ms']:.4f} ms in its own fresh runs"
        )
    share, loss = statistics.median(shares), statistics.median(losses)
    print(f"median of {len(shares)}: {share:.0%} of the time (at most {MOST_TIME:.0%}), {loss:.1%} behind (at most 3%)")
    sys.exit(share > MOST_TIME or loss > MOST_LOSS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("side", choices=["exhaustive", "reference", "search", "judge"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--budget", type=int)
    options = parser.parse_args()
    (out := options.out.absolute()).mkdir(parents=True, exist_ok=True)
    if options.side == "search":
        for seed in options.seeds:
            search(out, seed, options.budget)
    elif options.side == "judge":
        judge(out)
    else:
        sys.path.insert(0, str(ROOT / "scripts"))
        with tempfile.TemporaryDirectory() as cache:
            os.environ["TRITON_CACHE_DIR"] = cache
            {"exhaustive": exhaustive, "reference": reference}[options.side](out)


if __name__ == "__main__":
    main()
