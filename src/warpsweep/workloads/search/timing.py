"""Times one search by the built-in engine, in this process or in its server, and reports it."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from warpsweep import sdk
from warpsweep.sdk import report_metric

_Hits = TypeVar("_Hits")


@dataclass(frozen=True)
class EngineInfo:
    """What a started engine reports about itself."""

    residues: int
    gpu_bytes: int | None
    notes: list[str]
    evidence: list[sdk.Evidence]
    # The server's peak, if the engine runs in one.
    host_bytes: int | None = None


def peak_host_bytes() -> int | None:
    """Not from getrusage, whose peak starts at the launcher's."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return int(peak[1]) * 1024 if peak else None


def time_search(
    search: Callable[[], tuple[_Hits, list[float]]], query_residues: int, info: EngineInfo, laps: sdk.Laps
) -> _Hits:
    started = sdk.start_together()
    hits, busy_s = search()
    ended = time.monotonic()

    # All clients do the same work from the same moment, so the slowest one's rate is their total throughput.
    teracells = sdk.clients() * query_residues * info.residues / 1e12
    report_metric("startup_s", sum(laps.parts.values()), "s", "lower")
    report_metric("kernel_s", max(busy_s), "s", "lower")
    report_metric("search_s", ended - started, "s", "lower")
    report_metric("tcups", teracells / (ended - started), "TCUPS", "higher")
    if host_bytes := info.host_bytes or peak_host_bytes():
        report_metric("host_bytes", host_bytes, "B", "lower")
    for part, seconds in laps.parts.items():
        report_metric(f"startup.{part}_s", seconds, "s", "lower")
    if info.gpu_bytes is not None:
        report_metric("gpu_bytes", info.gpu_bytes, "B", "lower")
        for gpu, seconds in enumerate(busy_s):
            report_metric(f"gpu{gpu}.busy_s", seconds, "s", None)
    for note in info.notes + ["tcups is the total of all clients."] * (sdk.clients() > 1):
        sdk.report_note(note)
    for evidence in info.evidence:
        sdk.report_evidence(evidence)
    return hits
