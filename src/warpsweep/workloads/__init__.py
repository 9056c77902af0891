"""Built-in workloads. Each is a sub-package with a `WORKLOAD` and a `__main__`, found by its folder's name."""

import importlib
import json
import os
import pkgutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from warpsweep.units import Value


@dataclass(frozen=True)
class Workload:
    # Raised whenever a change to the program can change its numbers: earlier results then become stale.
    version: int
    params: type[BaseModel]
    main_metric: str
    gpu_packages: tuple[str, ...]
    input_files: Callable[[Mapping[str, Value]], list[str]]
    # Raises InputError for an input file that is plainly wrong. It runs while planning, so it must be quick.
    probe_input: Callable[[str], None]
    why_skipped: Callable[[Mapping[str, Value]], str | None]


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def get(name: str) -> Workload:
    workload: Workload = importlib.import_module(f"{__name__}.{name}").WORKLOAD
    return workload


def _append(line: Mapping[str, object]) -> None:
    path = os.environ.get("WARPSWEEP_METRICS")
    if path is None:
        print(json.dumps(line))
        return
    with open(path, "a") as file:  # noqa: PTH123
        print(json.dumps(line), file=file)


def report_metric(name: str, value: float, unit: str, better: Literal["lower", "higher"]) -> None:
    _append({"metric": name, "value": value, "unit": unit, "better": better})


def report_note(note: str) -> None:
    _append({"note": note})


def report_status(status: Literal["failed", "invalid", "skipped"], reason: str) -> None:
    _append({"status": status, "reason": reason})


def seconds_since_launch() -> float | None:
    """Counts the interpreter's own start too. None when the program was started by hand."""
    launched = os.environ.get("WARPSWEEP_STARTED")
    return time.time() - float(launched) if launched else None
