"""A workload's side of what every measured program may use: the WARPSWEEP_ variables, and JSON lines."""

import atexit
import json
import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

_POLL_S = 0.0005


class SkippedError(Exception):
    """This node cannot run the point; the message says why."""


class WrongAnswerError(Exception):
    pass


@dataclass(frozen=True)
class Evidence:
    """What a program saw of one of its labels."""

    label: str
    verdict: Literal["verified", "unverified", "contradicted"]
    detail: str

    @classmethod
    def of(cls, label: str, holds: bool, detail: str) -> "Evidence":
        return cls(label, "verified" if holds else "contradicted", detail)


def _append(line: dict[str, object]) -> None:
    path = os.environ.get("WARPSWEEP_METRICS")
    if path is None:
        print(json.dumps(line))
        return
    with open(path, "a") as file:  # noqa: PTH123
        print(json.dumps(line), file=file)


def report_metric(name: str, value: float, unit: str, better: Literal["lower", "higher"] | None) -> None:
    _append({"metric": name, "value": value, "unit": unit, "better": better})


def report_wall_time(seconds: float) -> None:
    """Of the outside program that this one wraps. It becomes the run's wall_s."""
    _append({"wrapped_s": seconds})


def report_note(note: str) -> None:
    _append({"note": note})


def report_evidence(evidence: Evidence) -> None:
    _append({"evidence": evidence.label, "verdict": evidence.verdict, "detail": evidence.detail})


def report_reference(name: str, metric: str, value: float, detail: str) -> None:
    """While preparing: what the hardware can reach in `metric`. The report shows the points against it."""
    _append({"reference": name, "metric": metric, "value": value, "detail": detail})


def report_input(path: Path) -> None:
    """While preparing: a file or folder that the runs will read, and that `cache` must act on."""
    _append({"input": str(path)})


def report_status(status: Literal["failed", "invalid", "skipped"], reason: str) -> None:
    _append({"status": status, "reason": reason})


def run_kind() -> str:
    return os.environ.get("WARPSWEEP_RUN_KIND", "by hand")


def is_fork() -> bool:
    """Whether the run is a fork of a process that has imported the modules of `preload`."""
    return "WARPSWEEP_FORKED" in os.environ


def is_prepared() -> bool:
    """False when started by hand or as a plain command: the program must then make its inputs as it goes."""
    return "WARPSWEEP_CACHE_DIR" in os.environ


def run_dir() -> Path:
    return Path(os.environ.get("WARPSWEEP_RUN_DIR", "."))


def cache_dir() -> Path:
    """Lasts from job to job."""
    return _folder("CACHE")


def scratch_dir() -> Path:
    """Is removed when the job ends."""
    return _folder("SCRATCH")


def service_dir() -> Path:
    """Is shared by the point's service and its clients."""
    return _folder("SERVICE")


def _folder(kind: Literal["CACHE", "SCRATCH", "SERVICE"]) -> Path:
    """A program that was started by hand gets a temporary one."""
    if given := os.environ.get(f"WARPSWEEP_{kind}_DIR"):
        Path(given).mkdir(parents=True, exist_ok=True)
        return Path(given)
    return _temporary()


@cache
def _temporary() -> Path:
    made = tempfile.mkdtemp(prefix="warpsweep-")
    atexit.register(shutil.rmtree, made)
    return Path(made)


def clients() -> int:
    return int(os.environ.get("WARPSWEEP_CLIENTS", 1))


def is_first_client() -> bool:
    return os.environ.get("WARPSWEEP_CLIENT", "0") == "0"


def rank() -> int:
    return int(os.environ.get("WARPSWEEP_RANK", 0))


def ranks() -> int:
    return int(os.environ.get("WARPSWEEP_RANKS", 1))


def start_together() -> float:
    """Waits for the run's other clients. Returns the time.monotonic() at which the last one was ready."""
    if clients() == 1:
        return time.monotonic()
    gate = scratch_dir() / f"gate-{os.environ['WARPSWEEP_STARTED']}"
    gate.mkdir(exist_ok=True)
    (gate / f"{time.monotonic()!r}_{os.getpid()}").touch()
    while len(arrived := list(gate.iterdir())) < clients():
        time.sleep(_POLL_S)
    return max(float(path.name.partition("_")[0]) for path in arrived)


class Laps:
    """A stopwatch for the parts of a start-up. Each lap counts for one part, so the parts add up to the whole."""

    def __init__(self) -> None:
        # From the launch, so that the interpreter's own start counts too.
        launched = os.environ.get("WARPSWEEP_STARTED")
        self._last = time.monotonic() - (time.time() - float(launched) if launched else 0)
        self.parts: dict[str, float] = {}

    def end(self, part: str) -> None:
        now = time.monotonic()
        self.parts[part] = self.parts.get(part, 0.0) + now - self._last
        self._last = now
