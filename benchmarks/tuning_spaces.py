"""Writes the spaces on which the search's method is chosen, as files for benchmarks/tuning.py.

    python benchmarks/tuning_spaces.py FOLDER [--count 10] [--first-seed 0] [--cache FILE.json]

They are generated from simple cost models of GPU kernels, and none is a measurement or fitted to one. Those that a
random search solves are left out. With a cache file of Kernel Tuner, they are that space and random parts of it.
"""

import argparse
import csv
import itertools
import json
import math
from pathlib import Path

import numpy as np
from tuning import Space

Random = np.random.Generator
Axes = dict[str, list]
Columns = dict[str, np.ndarray]


def sizes(random: Random, low: int, high: int) -> list[int]:
    """As people list them: powers of two, those and the sizes halfway between, or even steps."""
    powers = [low << shift for shift in range((high // low).bit_length())]
    halfway = sorted({*powers, *(size * 3 // 2 for size in powers[:-1])})
    step = max(low, high // int(random.choice([8, 16])))
    return [powers, powers, halfway, sorted({low, *range(step, high + 1, step)})][random.integers(4)]


def padding(size: np.ndarray, unit: np.ndarray | int) -> np.ndarray:
    return np.ceil(size / unit) * unit / size


def launched(random: Random, *, threads, blocks, registers, shared, compute, traffic, in_flight) -> np.ndarray:
    """The time on a GPU drawn at random, or NaN where a block does not fit. Compute and traffic are 1 at best."""
    units, warp = random.integers(20, 140), random.choice([32, 32, 64])
    most_threads, most_shared = random.choice([1024, 1536, 2048]), 1024 * random.choice([48, 64, 100, 164, 228])
    lanes = threads * padding(threads, warp)
    held = np.minimum(registers, np.minimum(255, 65536 // lanes))
    spilled = 1 - held / registers
    resident = np.minimum(np.minimum(most_threads // lanes, 65536 // (lanes * held)), most_shared // (shared + 1))
    resident = np.clip(resident, 1, random.choice([16, 32]))
    busy = np.minimum(resident, np.ceil(blocks / units)) * lanes * in_flight
    stalls = (1 + (random.uniform(200, 1500) / busy) ** 2) ** 0.5
    waves = padding(blocks, units * np.minimum(resident, 2))
    compute = compute * lanes / threads
    traffic = (traffic + random.uniform(2, 10) * spilled) * 2 ** random.uniform(-1.5, 1.5)
    overlap = random.choice([1, 2, 8])
    time = (compute**overlap + traffic**overlap) ** (1 / overlap) * stalls * waves
    return np.where((shared >= most_shared) | (threads > 1024), np.nan, time)


def matmul(random: Random):
    axes = {"m": sizes(random, 16, 256), "n": sizes(random, 16, 256), "k": sizes(random, 16, 128)}
    axes |= {"warps": [1, 2, 4, 8, 16], "stages": list(range(1, random.integers(3, 7)))}
    c = yield axes
    m, n, k, threads = c["m"], c["n"], c["k"], 32 * c["warps"]
    rows, columns, depth = random.choice([768, 1000, 1024, 3072, 4096, 5000, 8192], 3)
    waste = padding(rows, m) * padding(columns, n) * padding(depth, k)
    time = launched(
        random,
        threads=threads,
        blocks=np.ceil(rows / m) * np.ceil(columns / n),
        registers=32 + m * n / threads + k / 4,
        shared=2 * (m + n) * k * c["stages"],
        compute=waste * padding(m * n / 256, c["warps"]) * (1 + 8 / k) * (1 + 2 / np.sqrt(m * n / threads)),
        traffic=waste * 48 * (1 / m + 1 / n) * padding(k, 32),
        in_flight=c["stages"] * k / 16,
    )
    yield time, m * n <= threads * random.choice([128, 256, 4096])


def stencil(random: Random):
    axes = {"x": sizes(random, 8, 256), "y": sizes(random, 1, 16), "rows": sizes(random, 1, 8)}
    axes |= {"fused_steps": list(range(1, random.integers(3, 6))), "staging": ["cache", "registers", "shared"]}
    c = yield axes
    x, y, steps, is_shared = c["x"], c["y"] * c["rows"], c["fused_steps"], c["staging"] == "shared"
    radius, (width, height) = random.integers(1, 5), random.choice([512, 1080, 2048, 3000, 8192], 2)
    area = (x + 2 * radius * steps) * (y + 2 * radius * steps)
    waste, halo = padding(width, x) * padding(height, y), area / (x * y)
    reloads = np.select([is_shared, c["staging"] == "cache"], [1, random.uniform(1, 3)], 1 + radius / c["rows"])
    time = launched(
        random,
        threads=x * c["y"],
        blocks=np.ceil(width / x) * np.ceil(height / y),
        registers=20 + c["rows"] * steps * np.where(c["staging"] == "registers", 4 * radius + 2, 2),
        shared=8 * area * is_shared,
        compute=waste * halo ** (1 - 1 / steps) * (1 + 0.3 * is_shared + 0.5 / c["rows"]),
        traffic=2 * waste * halo * reloads * padding(x, 32) / steps,
        in_flight=np.sqrt(c["rows"]),
    )
    yield time, x * c["y"] <= random.choice([1024, 4096])


def all_pairs(random: Random):
    """Each thread holds a tile of sums in registers. The compiler unrolls its loops until the code is too long."""
    axes = {"x": sizes(random, 8, 256), "y": sizes(random, 1, 16), "across": sizes(random, 1, 8)}
    axes |= {"down": sizes(random, 1, 8), "shared": [0, 1], "unroll": [1, 2, 4, 8][: random.integers(2, 5)]}
    c = yield axes
    width, height, sums = c["x"] * c["across"], c["y"] * c["down"], c["across"] * c["down"]
    side, loads = random.choice([1000, 2048, 4096, 6000]), (c["across"] + c["down"] * random.uniform(0.1, 1)) / sums
    waste, is_unrolled = padding(side, width) * padding(side, height), sums * c["unroll"] <= 2 ** random.uniform(3, 7)
    conflicts = np.where(c["shared"], np.gcd(c["across"], 32) ** random.integers(2), padding(c["x"], 32))
    time = launched(
        random,
        threads=c["x"] * c["y"],
        blocks=np.ceil(side / width) * np.ceil(side / height),
        registers=24 + sums * random.uniform(1, 4) + (c["across"] + c["down"]) * c["unroll"],
        shared=(width + height) * c["shared"] * random.choice([16, 32, 64]),
        compute=waste * (1 + 0.5 / c["unroll"] + loads * conflicts) * np.where(is_unrolled, 1, random.uniform(1.5, 6)),
        traffic=waste * np.where(c["shared"], 1 + 16 / width + 16 / height, 1 + 4 * loads * conflicts),
        in_flight=np.sqrt(sums),
    )
    yield time, c["x"] * c["y"] <= 1024


def reduction(random: Random):
    axes = {"threads": sizes(random, 32, 1024), "items": sizes(random, 1, 32), "vector": [1, 2, 4, 8]}
    axes |= {"finish": ["atomic", "shuffle", "tree"]}
    c = yield axes
    threads, each, length = c["threads"], c["items"] * c["vector"], int(2 ** random.uniform(19, 26))
    tree = np.ceil(np.log2(threads)) * 2 ** np.ceil(np.log2(threads)) / threads
    finish = np.select([c["finish"] == "tree", c["finish"] == "atomic"], [tree, random.uniform(2, 40)], 5)
    time = launched(
        random,
        threads=threads,
        blocks=np.ceil(length / (threads * each)),
        registers=16 + each * random.uniform(0.5, 3),
        shared=8 * threads * (c["finish"] == "tree"),
        compute=0.5 + finish * random.uniform(0.5, 3) / each,
        traffic=1 + 0.5 / c["vector"] + 0.2 * (c["vector"] > 4),
        in_flight=np.sqrt(each) / 2,
    )
    yield time, each <= random.choice([64, 256])


def transpose(random: Random):
    axes = {"width": sizes(random, 8, 128), "height": sizes(random, 8, 128), "threads": sizes(random, 64, 512)}
    axes |= {"pad": [0, 1, 2, 4][: random.integers(2, 5)], "vector": [1, 2, 4]}
    c = yield axes
    width, height, pitch = c["width"], c["height"], c["width"] + c["pad"]
    vector, side = np.gcd(pitch, c["vector"]), random.choice([1000, 2048, 6000, 8192])
    passes = width * height / (c["threads"] * c["vector"])
    time = launched(
        random,
        threads=c["threads"],
        blocks=np.ceil(side / width) * np.ceil(side / height),
        registers=16 + 2 * passes * c["vector"],
        shared=4 * pitch * height,
        compute=padding(passes, 1) * (np.gcd(pitch // vector, 32) / 8 + 1 / vector + 1 / passes),
        traffic=(padding(width, 32) + padding(height, 32)) / 2 * padding(side, width) * padding(side, height),
        in_flight=np.sqrt(passes * vector),
    )
    yield time, passes >= random.choice([0, 1])


def pipeline(random: Random):
    """Smooth: each knob, such as a batch or a queue's depth, trades an overhead against a pressure on memory."""
    axes = {f"knob{index}": sizes(random, 1, 2 ** int(random.integers(3, 8))) for index in range(random.integers(3, 6))}
    c = yield axes
    logs = np.array([np.log(c[name] / random.choice(values)) for name, values in axes.items()])
    mixed = (np.eye(len(axes)) + random.normal(0, 0.35, (len(axes),) * 2)) @ logs
    time = 1 + random.uniform(0.03, 0.5, len(axes)) @ (np.cosh(mixed.clip(-4, 4)) - 1)
    memory = logs[0] + logs[1]
    yield np.where(memory > np.quantile(memory, random.uniform(0.6, 1)), np.nan, time), np.ones(len(time), bool)


def variants(random: Random):
    """Code variants and compiler options: no order, and effects that depend on each other."""
    axes = {f"option{index}": list("abcde"[: random.integers(2, 6)]) for index in range(random.integers(5, 10))}
    c = yield axes
    groups = [random.choice(list(axes), count, replace=False) for count in (1, 1, 2, 3) for _ in range(len(axes) // 2)]
    time = np.exp(sum(effect(random, c, group, random.exponential(0.15) / len(group)) for group in groups))
    yield time, effect(random, c, random.choice(list(axes), 2, replace=False), 1) < 1


# Each yields its axes, is sent a column of values for each, and yields the times and which settings are allowed.
FAMILIES = (matmul, stencil, all_pairs, reduction, transpose, pipeline, variants)


def effect(random: Random, columns: Columns, names, spread: float) -> np.ndarray:
    """A random number for each combination of these axes' values."""
    places = [np.unique(columns[name], return_inverse=True)[1] for name in names]
    return random.normal(0, spread, [place.max() + 1 for place in places])[tuple(places)]


def compiled(random: Random, columns: Columns, own: Axes, switches: Axes) -> np.ndarray:
    """A factor for what no cost model knows: switches, the compiler's luck, and in a third of spaces a fast path."""
    roughness = random.choice([0.005, 0.02, 0.06])
    logs = random.normal(0, roughness / 2, len(next(iter(columns.values()))))
    for count in (1, 2, 2, 3):
        logs += effect(random, columns, random.choice(list(own), count, replace=False), roughness)
    for name in switches:
        if random.random() < 0.6:
            logs += effect(random, columns, [name], random.exponential(0.1))
            logs += effect(random, columns, [name, random.choice(list(own))], random.exponential(0.08))
    if random.random() < 1 / 3:
        names = random.choice([*own, *switches], 3, replace=False)
        logs -= random.uniform(0.2, 0.7) * np.all([columns[n] == random.choice(columns[n]) for n in names], axis=0)
    return np.exp(logs)


def other_path(random: Random, family, axes_seed: int, columns: Columns, times: np.ndarray) -> np.ndarray:
    """Other code for the same axes: the same cost model with other constants, whose best is within a factor of 1.5."""
    own = np.random.default_rng(axes_seed)
    model = family(own)
    next(model)
    own.random(100)
    other = model.send(columns)[0]
    return other * np.fmin.reduce(times) / np.fmin.reduce(other) * 1.5 ** random.uniform(-1, 1)


def generated(seed: int) -> Space:
    """Has 500 to 10,000 settings, of which half or more run."""
    random, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    while True:
        axes_seed = int(random.integers(2**32))
        model = family(np.random.default_rng(axes_seed))
        own = next(model)
        kinds = ([0, 1], [0, 1], ["a", "b", "c"], [1, 2, 4, 8], [0, 1, 2, 3])
        switches = {f"switch{index}": kinds[random.integers(len(kinds))] for index in range(random.integers(5))}
        axes = own | switches
        shape = list(map(len, axes.values()))
        if not 500 <= math.prod(shape) <= 30_000:
            continue
        places = np.indices(shape).reshape(len(shape), -1)
        columns = {name: np.array(axes[name])[place] for name, place in zip(axes, places, strict=True)}
        times, is_allowed = model.send(columns)
        if switches and random.random() < 0.5:
            is_other = columns["switch0"] == switches["switch0"][-1]
            times = np.where(is_other, other_path(random, family, axes_seed, columns, times), times)
        times = (times * compiled(random, columns, own, switches))[is_allowed]
        if 500 <= len(times) <= 10_000 and np.isnan(times).mean() <= 0.5:
            settings = list(itertools.compress(itertools.product(*axes.values()), is_allowed))
            return Space(f"{family.__name__}-{seed}", axes, settings, np.where(np.isnan(times), None, times).tolist())


def part_of(space: Space, seed: int) -> Space:
    """As another person would have listed it: each value of a long axis is left out with a chance of a quarter."""
    random = np.random.default_rng(seed)
    while True:
        axes = {
            name: [value for value in values if len(values) < 4 or random.random() > 0.25]
            for name, values in space.axes.items()
        }
        is_kept = [all(map(list.__contains__, axes.values(), setting)) for setting in space.settings]
        if sum(is_kept) >= len(is_kept) / 5:
            kept = (list(itertools.compress(column, is_kept)) for column in (space.settings, space.times))
            return Space(f"{space.name}-{seed}", axes, *kept)


def read_cache(path: Path) -> Space:
    cache = json.loads(path.read_text())
    axes = {name: values for name, values in cache["tune_params"].items() if len(values) > 1}
    rows = cache["cache"].values()
    # A failure is a word or a huge number.
    times = [row["time"] if isinstance(row["time"], float) and row["time"] < 1e10 else None for row in rows]
    return Space(path.stem, axes, [tuple(row[name] for name in axes) for row in rows], times)


def is_hard(space: Space) -> bool:
    """The median random search of 50 points has under 85% of the best speed."""
    return np.quantile(np.nan_to_num(space.optimum / np.array(space.times, float)), 0.5 ** (1 / 50)) < 0.85


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    seeds = itertools.count(options.first_seed)
    if options.cache:
        whole = read_cache(options.cache)
        spaces = itertools.chain([whole], (part_of(whole, seed) for seed in seeds))
    else:
        spaces = filter(is_hard, map(generated, seeds))
    for space in itertools.islice(spaces, options.count):
        with (options.folder / f"{space.name}.tsv").open("w", newline="") as file:
            rows = ((*setting, time) for setting, time in zip(space.settings, space.times, strict=True))
            csv.writer(file, delimiter="\t").writerows([(*space.axes, "time_ms"), *rows])


if __name__ == "__main__":
    main()
