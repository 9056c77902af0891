"""Replays searches on spaces that were measured in full, and scores them by the optimum's time over the best found.

    python benchmarks/tuning.py SPACE.tsv[.gz]... [--seeds 20] [--methods warpsweep random optuna kt-annealing ...]

In a file, `time_ms` is the objective, and the columns before it are the axes. A row without a time has failed, and
costs an evaluation like any other. Each search starts with no results. A method pays nothing for a setting that it
repeats, or that the file lacks. The peers need `pip install optuna kernel_tuner`.
"""

import argparse
import csv
import gzip
import json
import math
import random
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from warpsweep.tuning.model_based import ModelBased

BUDGETS = (50, 100, 200)
# Optuna gives up after this many trials for each point of the budget, since it can repeat itself for ever.
_FREE_TRIALS = 5


@dataclass(frozen=True)
class Space:
    name: str
    axes: dict[str, list[float | str]]
    settings: list[tuple[float | str, ...]]
    times: list[float | None]

    @cached_property
    def optimum(self) -> float:
        return min(filter(None, self.times))

    @cached_property
    def positions(self) -> np.ndarray:
        places = [{value: place for place, value in enumerate(values)} for values in self.axes.values()]
        return np.array([list(map(dict.__getitem__, places, setting)) for setting in self.settings])


def read_space(path: Path) -> Space:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    width = header.index("time_ms")
    settings = [tuple(map(_value, row[:width])) for row in rows]
    axes = {name: sorted(set(column)) for name, column in zip(header, zip(*settings, strict=True), strict=False)}
    times = [found if not isinstance(found := _value(row[width]), str) else None for row in rows]
    return Space(path.name.partition(".")[0], axes, settings, times)


def _value(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text) if math.isfinite(kind(text)) else text
    return text


def score(space: Space, tried: list[int]) -> float:
    return space.optimum / min(filter(None, (space.times[row] for row in tried)), default=math.inf)


def by_warpsweep(space: Space, budget: int, seed: int) -> list[int]:
    """It stops at the optimum, since no later point can change a score."""
    strategy, tried = ModelBased(list(space.axes.values()), space.positions, seed), []
    while len(tried) < budget and score(space, tried) < 1 and (batch := strategy.ask()):
        for candidate in batch:
            strategy.tell(candidate, space.times[candidate])
        tried += batch
    return tried


def by_chance(space: Space, budget: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(len(space.settings)), min(budget, len(space.settings)))


def by_optuna(space: Space, budget: int, seed: int) -> list[int]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, tried = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)), {}
    rows = {setting: row for row, setting in enumerate(space.settings)}
    for _ in range(_FREE_TRIALS * budget):
        trial = study.ask()
        row = rows.get(tuple(trial.suggest_categorical(name, values) for name, values in space.axes.items()))
        study.tell(trial, math.inf if row is None else space.times[row] or math.inf)
        tried |= {} if row is None else {row: None}
        if len(tried) == budget:
            break
    return list(tried)


def by_kernel_tuner(strategy: str, space: Space, budget: int, seed: int) -> list[int]:
    """Its strategies stop short of their limit, so that is raised until they have spent the budget."""
    tried: list[int] = []
    for factor in (1, 1.1, 1.35, 2, 4):
        if len(tried := _replayed(strategy, space, math.ceil(factor * budget), seed)) >= budget:
            break
    return tried


def _replayed(strategy: str, space: Space, budget: int, seed: int) -> list[int]:
    """In its own simulation mode, which replays a cache file."""
    from kernel_tuner import tune_kernel

    random.seed(seed)
    np.random.seed(seed)
    rows, names = {setting: row for row, setting in enumerate(space.settings)}, list(space.axes)
    cache = {
        ",".join(map(str, setting)): dict(zip(names, setting, strict=True))
        | ({"time": time_ms} if time_ms else {"time": "RuntimeFailedConfig", "__error__": "RuntimeFailedConfig"})
        for setting, time_ms in zip(space.settings, space.times, strict=True)
    }
    head = {"device_name": "replay", "kernel_name": "k", "problem_size": 1, "objective": "time"}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "cache.json")
        path.write_text(json.dumps(head | {"tune_params_keys": names, "tune_params": space.axes, "cache": cache}))
        results, _ = tune_kernel(
            *("k", "__global__ void k() {}", 1, [], space.axes),
            restrictions=_is_listed(names, rows),
            strategy=strategy,
            strategy_options={"max_fevals": budget},
            cache=str(path),
            simulation_mode=True,
            quiet=True,
        )
    found = (rows.get(tuple(result[name] for name in names)) for result in results)
    return list(dict.fromkeys(row for row in found if row is not None))


def _is_listed(names: list[str], rows: dict[tuple[float | str, ...], int]) -> Callable[..., bool]:
    def is_listed(*setting: object) -> bool:
        return (tuple(setting[0][name] for name in names) if isinstance(setting[0], dict) else setting) in rows

    return is_listed


METHODS = {
    "warpsweep": by_warpsweep,
    "random": by_chance,
    "optuna": by_optuna,
    "kt-genetic": partial(by_kernel_tuner, "genetic_algorithm"),
    "kt-annealing": partial(by_kernel_tuner, "simulated_annealing"),
}


def scores(method: str, space: Space, seed: int) -> list[float]:
    """Kernel Tuner paces itself by its budget, so it searches anew for each."""
    search = METHODS[method]
    longest = None if method.startswith("kt-") else search(space, max(BUDGETS), seed)
    tried = ((longest or search(space, budget, seed))[:budget] for budget in BUDGETS)
    return [score(space, rows) for rows in tried]


def time_a_batch() -> float:
    """The seconds to choose a batch among 100,000 candidates, after 200 results."""
    settings, chance = np.indices((10,) * 5).reshape(5, -1).T, random.Random(0)
    strategy = ModelBased([range(1, 11)] * 5, settings, seed=0)
    for candidate in chance.sample(range(len(settings)), 200):
        strategy.tell(candidate, 1 + chance.random())
    started = time.process_time()
    strategy.ask()
    return time.process_time() - started


def _row(method: str, name: str, figures: np.ndarray) -> str:
    return f"{method:<14}{name:<22}" + "".join(f"{median:>9.3f} /{decile:6.3f}" for median, decile in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spaces", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = parser.parse_args()
    spaces = list(map(read_space, options.spaces))
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"{'median / worst decile':<36}" + "".join(f"{f'{budget} points':>17}" for budget in BUDGETS))
    for method in options.methods:
        figures = []
        for space in spaces:
            figures.append(np.quantile([scores(method, space, seed) for seed in seeds], [0.5, 0.1], axis=0).T)
            print(_row(method, space.name, figures[-1]), flush=True)
        print(_row(method, "mean of the spaces", np.mean(figures, axis=0)), flush=True)
    if "warpsweep" in options.methods:
        print(f"A batch among 100,000 candidates takes {time_a_batch():.2f} s of CPU time.")


if __name__ == "__main__":
    main()
