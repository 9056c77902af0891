"""Finds a model's shards, and spreads them over devices."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from warpsweep.sdk import InputError
from warpsweep.workloads.load.header import Entry, read_header

_LARGEST_INDEX = 100_000_000
_NUMBERED = re.compile(r"(.*)-([0-9]{1,5})-of-([0-9]{1,5})\.safetensors")


@dataclass(frozen=True)
class Model:
    shards: list[Path]
    index: Path | None = None
    # For each tensor that the index names, its shard.
    holders: Mapping[str, Path] = field(default_factory=dict)

    def superseded(self, shard: Path, names: Iterable[str]) -> set[str]:
        """Those of a shard's tensors that the index takes from another shard, as after a patch."""
        moved = {name for name in names if self.holders.get(name, shard) != shard}
        others = {self.holders[name] for name in moved}
        return moved & {entry.name for other in others for entry in self._indexed_entries(other)}

    def _indexed_entries(self, shard: Path) -> list[Entry]:
        return [entry for entry in read_header(shard) if self.holders.get(entry.name) == shard]

    def entries(self, shard: Path) -> list[Entry]:
        """The shard's tensors that belong to the model."""
        entries = read_header(shard)
        old = self.superseded(shard, (entry.name for entry in entries))
        return [entry for entry in entries if entry.name not in old]


@dataclass(frozen=True)
class Share:
    """What one device gets of one shard: all of it, or one of several parts of about the same size."""

    model: Model
    path: Path
    device: int
    part: int = 0
    parts: int = 1

    def is_whole_shard(self) -> bool:
        """Without an index, it reads no header."""
        if self.parts > 1 or not self.model.index:
            return self.parts == 1
        return not self.model.superseded(self.path, (entry.name for entry in read_header(self.path)))

    def entries(self) -> list[Entry]:
        entries = self.model.entries(self.path)
        *starts, total = accumulate((entry.size for entry in entries), initial=0)
        return [
            entry
            for entry, start in zip(entries, starts, strict=True)
            if (start + entry.size // 2) * self.parts // (total + 1) == self.part
        ]


def find(source: Path) -> Model:
    """`source` is a safetensors file, an index of shards, or a folder with either."""
    if not source.exists():
        raise InputError(f"There is no file or folder {source}. Paths start from {Path.cwd()}.")
    if not source.is_dir():
        return _indexed(source) if source.suffix.lower() == ".json" else Model([source])
    # macOS leaves a ._NAME beside each file that it copies.
    names = sorted(path for path in source.iterdir() if not path.name.startswith("."))
    indexes = [path for path in names if re.fullmatch(r".*\.safetensors\.index.*\.json", path.name)]
    if len(indexes) > 1:
        raise InputError(f"{source} holds several models. Name one: {', '.join(path.name for path in indexes)}.")
    if indexes:
        return _indexed(indexes[0])
    if not (shards := [path for path in names if path.suffix.lower() == ".safetensors"]):
        hint = " Name a folder under its snapshots/." * (source / "snapshots").is_dir()
        raise InputError(f"{source} holds no .safetensors file.{hint}")
    for found in filter(None, (_NUMBERED.fullmatch(path.name) for path in shards)):
        # Some writers count from 0.
        first = 0 if (source / f"{found[1]}-{0:0{len(found[2])}}-of-{found[3]}.safetensors").exists() else 1
        numbers = range(first, first + int(found[3]))
        shards_of = (source / f"{found[1]}-{number:0{len(found[2])}}-of-{found[3]}.safetensors" for number in numbers)
        _refuse_missing(list(shards_of), source)
    _refuse_missing(shards, source)
    return Model(shards)


def _refuse_missing(shards: Sequence[Path], whole: Path) -> None:
    if missing := [path for path in shards if not path.is_file()]:
        if missing[0].is_symlink():
            raise InputError(f"{missing[0]} is a link to {missing[0].readlink()}, which is missing. Copy with `cp -L`.")
        raise InputError(f"{whole} lacks {len(missing)} of its {len(shards)} shards, such as {missing[0].name}.")


def _weight_map(index: Path) -> dict[str, str]:
    try:
        with index.open("rb") as file:
            raw = file.read(_LARGEST_INDEX)
        weights = json.loads(raw)["weight_map"]
    except OSError as error:
        raise InputError(f"Cannot read {index}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        weights = None
    if not (isinstance(weights, dict) and weights and all(isinstance(name, str) for name in weights.values())):
        raise InputError(f"{index} is not an index of shards: that is JSON with a 'weight_map'.")
    return weights


def _indexed(index: Path) -> Model:
    weights = _weight_map(index)
    paths = {name: index.parent / name for name in sorted(set(weights.values()))}
    shards = list(dict.fromkeys(paths.values()))
    _refuse_missing(shards, index)
    return Model(shards, index, {tensor: paths[name] for tensor, name in weights.items()})


def check(model: Model) -> None:
    """Raises InputError unless the shards are intact, and make one model."""
    holders: dict[str, Path] = {}
    has_bytes = False
    for shard in model.shards:
        for entry in model.entries(shard):
            has_bytes |= entry.size > 0
            if (other := holders.setdefault(entry.name, shard)) != shard:
                raise InputError(
                    f"{other} and {shard.name} both hold the tensor '{entry.name}'. Name one model's file."
                )
    for name, shard in model.holders.items():
        if name not in holders:
            raise InputError(f"{model.index} puts the tensor '{name}' into {shard.name}, which does not hold it.")
    if not has_bytes:
        raise InputError(f"{model.shards[0]} holds no tensor with any data.")


def spread(model: Model, devices: int) -> list[Share]:
    """Whole shards where there are enough, the largest first, each to the device that has least."""
    shards = model.shards
    if len(shards) < devices:
        return [Share(model, path, device, device, devices) for path in shards for device in range(devices)]
    loads, shares = [0] * devices, []
    for path in sorted(shards, key=lambda path: -path.stat().st_size):
        shares.append(Share(model, path, device := loads.index(min(loads))))
        loads[device] += path.stat().st_size
    return sorted(shares, key=lambda share: share.path)
