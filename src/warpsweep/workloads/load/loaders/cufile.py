"""Tells GPUDirect Storage from what only looks like it, by a private cufile.json and cuFile's own counters."""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from warpsweep import sdk
from warpsweep.sdk import Evidence
from warpsweep.sdk.machine import cufile_settings, why_no_gds

# The level at which cuFile counts for each GPU.
_COUNTING = 3
_READS = re.compile(r"\bGPU \d+\b[^\n]*?\bRead:(.*?)(?:\bWrite:|$)", re.MULTILINE)


@dataclass(frozen=True)
class Counters:
    reads: int
    by_fallback: int


class PrivateCuFile:
    """Make it before cuFile starts. It keeps the site's settings; `is_strict` forbids cuFile's POSIX fallback."""

    def __init__(self, *, is_strict: bool) -> None:
        folder = Path(tempfile.mkdtemp(prefix="cufile-", dir=sdk.scratch_dir()))
        self._log = folder / "cufile.log"
        settings = cufile_settings()
        settings.setdefault("logging", {}).update(dir=str(folder), level="INFO")
        settings.setdefault("profile", {}).update(cufile_stats=_COUNTING)
        if is_strict:
            settings.setdefault("properties", {}).update(allow_compat_mode=False)
        (folder / "cufile.json").write_text(json.dumps(settings, indent=1))
        os.environ |= {
            "CUFILE_ENV_PATH_JSON": str(folder / "cufile.json"),
            "CUFILE_LOGFILE_PATH": str(self._log),
            "CUFILE_LOGGING_LEVEL": "INFO",
        }

    def _log_text(self) -> str:
        return "".join(path.read_text(errors="replace") for path in sorted(self._log.parent.glob("*.log")))

    def counters(self) -> Counters | None:
        message = self._log_text()
        # Into the run's log, as the evidence.
        print(*(found[0] for found in _READS.finditer(message)), sep="\n")
        return read_counters(message)

    def explain(self, error: RuntimeError, path: Path) -> str:
        logged = re.search(r"\bERROR +\S+ +(.+)", self._log_text())
        # kvikio starts its message with a place in its own source.
        message = logged[1] if logged else re.sub(r"^.*?\.[ch]pp:\d+:? *", "", str(error))
        return " ".join([f"cuFile says: {message.strip().rstrip('.')[:300]}.", *why_no_gds(path)])


def read_counters(log: str) -> Counters | None:
    """Over all GPUs, from the last time that cuFile wrote them."""
    lines = [dict(re.findall(r"(\w+)=(\d+)\b", line)) for line in _READS.findall(log.rpartition("PER_GPU STATS")[2])]
    if not lines or not all({"n", "posix"} <= line.keys() for line in lines):
        return None
    return Counters(sum(int(line["n"]) for line in lines), sum(int(line["posix"]) for line in lines))


def judge_path(mode: str, posix_bytes: int, cufile_bytes: int, counters: Counters | None) -> Evidence:
    """The bytes are kvikio's counts, which count cuFile's POSIX fallback as GDS."""
    if not (posix_bytes or cufile_bytes):
        return Evidence("path: unknown", "unverified", "kvikio has counted no read.")
    if not cufile_bytes:
        return Evidence.of(
            "path: POSIX", mode != "OFF", f"Compatibility mode {mode} used kvikio's POSIX reads, not GDS."
        )
    if mode == "ON":
        return Evidence.of("path: cuFile", False, "ON should keep to kvikio's POSIX reads, but cuFile was used.")
    if posix_bytes:
        share = f"{posix_bytes / (posix_bytes + cufile_bytes):.0%}"
        return Evidence.of(
            "path: mixed",
            mode != "OFF",
            f"Compatibility mode {mode} used kvikio's POSIX reads for {share} of the bytes.",
        )
    if counters and counters.by_fallback:
        how_far = "" if counters.by_fallback >= counters.reads else " for some of its reads"
        detail = f"{mode} used cuFile, which fell back to POSIX{how_far}. That is not GDS."
        return Evidence.of("path: cuFile fallback", mode != "OFF", detail)
    if not (counters and counters.reads):
        return Evidence("path: cuFile", "unverified", "cuFile left no counters, so it may have fallen back to POSIX.")
    return Evidence("path: DMA", "verified", f"{mode} used GDS: cuFile counted no POSIX read among its reads.")
