"""What a metric's name says about it: which other metric it is a part of."""

import re
from collections.abc import Iterable

from warpsweep.model.measurement import PROFILERS_PREFIXES

_PART = re.compile(r"([^.]+)\.(.+)_s")
_GPU_BUSY = re.compile(r"gpu[0-9]+\.busy_s")


def parts_of(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """`startup.read_s` is the part `read` of `startup_s`. For each whole, its parts' metrics and their short names."""
    listed = list(names)
    wholes: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_PART.fullmatch, listed)):
        if f"{match[1]}_s" in listed:
            wholes.setdefault(f"{match[1]}_s", {})[match[0]] = match[2]
    return wholes


def is_gpu_busy(name: str) -> bool:
    return _GPU_BUSY.fullmatch(name) is not None


def details_among(names: Iterable[str]) -> set[str]:
    """Metrics that only break another one down."""
    listed = list(names)
    parts = {part for parts in parts_of(listed).values() for part in parts}
    return parts | {name for name in listed if is_gpu_busy(name) or name.startswith(PROFILERS_PREFIXES)}
