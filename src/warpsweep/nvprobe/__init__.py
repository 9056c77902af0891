"""Turns a config of nvprobe, a fleet benchmark, into one of warpsweep's."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import yaml

from warpsweep.config import document
from warpsweep.config.axes import ALL
from warpsweep.config.file import naming
from warpsweep.errors import ConfigError, InputError, suggest
from warpsweep.nvprobe import site
from warpsweep.nvprobe.benchmarks import BENCHMARKS
from warpsweep.nvprobe.keys import Keys, Remark
from warpsweep.nvprobe.sweeps import Draft, Text
from warpsweep.planning.points.grid import MAX_POINTS

_MOST_BENCHMARKS = 100
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Imported:
    # The lines of the file's name and description.
    heading: list[str]
    config: str
    remarks: list[Remark]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(Text, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"'))


def import_config(path: Path) -> Imported:
    remarks: set[Remark] = set()
    with naming(path):
        top = Keys(_read(path), "", 1, remarks)
        heading = [line for key in ("name", "description") for line in top.text(key).strip().splitlines()]
        slurm = site.slurm_options(top.section("slurm"))
        drafts = _drafts(top)
        if not any(is_enabled for _, is_enabled in drafts):
            causes = "".join(f" {remark}" for remark in sorted(remarks)[-_MOST_CAUSES:])
            raise top.error("benchmarks", f"there is no enabled one that can be carried.{causes}")
        sweeps = _sweeps(drafts, top)
    for key in ("name", "description"):
        top.leave(key, "a study has no such key, so this is only a comment.")
    for key in ("precisions", "batch_sizes"):
        top.leave_unless_taken(key, "only the kernels of 'custom' take these, and there is none.")
    top.leave_the_rest()
    # nvprobe measures once.
    config = ({"slurm": slurm} if slurm else {}) | {"defaults": {"repeats": 1, "warmup": 0}, "sweeps": sweeps}
    # Each sweep repeats the variables, so a small file can give a config that takes minutes to write.
    if any(size > document.MAX_BYTES for size in accumulate(len(str(sweep)) for sweep in sweeps.values())):
        raise _too_large(path)
    text = yaml.dump(config, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=2**30)
    if len(text.encode()) > document.MAX_BYTES // 2:
        raise _too_large(path)
    return Imported(heading, text, sorted(remarks))


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} would give a config above the limit of {document.MAX_BYTES // 2**21} MiB.")


def _read(path: Path) -> document.Mapping:
    try:
        root = document.parse(document.read_text(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if isinstance(root, document.Mapping) and "benchmarks" in root:
        return root
    if isinstance(root, document.Mapping) and "sweeps" in root:
        raise InputError(f"{path} is a warpsweep config already.")
    raise ConfigError(1, "this is no nvprobe config: it has no top-level key 'benchmarks'.")


def _drafts(top: Keys) -> list[tuple[Draft, bool]]:
    """Each with whether it is enabled."""
    drafts, benchmarks = [], top.sections("benchmarks")
    if len(benchmarks) > _MOST_BENCHMARKS:
        raise top.error("benchmarks", f"there are more than the limit of {_MOST_BENCHMARKS}.")
    for benchmark in benchmarks:
        if not (name := benchmark.text("name").strip().lower()):
            raise benchmark.error("name", "each benchmark needs one.")
        benchmark.path += f".{name}"
        is_enabled, params = benchmark.is_on("enabled"), benchmark.section("params")
        if name in BENCHMARKS:
            drafts += [(draft, is_enabled) for draft in BENCHMARKS[name](params, top) if all(draft.grid.values())]
            params.leave_the_rest()
        else:
            benchmark.remark("name", f"unknown benchmark. {suggest(name, BENCHMARKS)}")
            for key in params.names:
                params.leave(key, "its benchmark is left out.")
        benchmark.leave_the_rest()
    return drafts


def _sweeps(drafts: list[tuple[Draft, bool]], top: Keys) -> dict[str, object]:
    models, variables = site.gpu_types(top.section("gpu")), site.variables(top.section("environment"))
    points = max(1, len(models)) * sum(math.prod(map(len, draft.grid.values())) for draft, _ in drafts)
    if points > MAX_POINTS:
        raise top.error("benchmarks", f"these make {points:,} points for each GPU; the limit is {MAX_POINTS:,}.")
    sweeps: dict[str, object] = {}
    seen: Counter[str] = Counter()
    for draft, is_enabled in drafts:
        seen[draft.name] += 1
        sweep = {
            "enabled": None if is_enabled else False,
            "workload": draft.workload,
            "params": {"gpu_index": ALL, **draft.params, **variables},
            "grid": ({"gpu_type": models} if models else {}) | draft.grid or None,
            "timeout": draft.timeout,
        }
        name = draft.name if seen[draft.name] == 1 else f"{draft.name}-{seen[draft.name]}"
        sweeps[name] = {key: value for key, value in sweep.items() if value is not None}
    return sweeps
