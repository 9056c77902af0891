"""The gapless protein filter: every query against every target, keeping each query's best hits."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from warpsweep import sdk
from warpsweep.sdk import ENV_PREFIX, InputError
from warpsweep.workloads.search import fasta, jit
from warpsweep.workloads.search.mmseqs import files as mmseqs_files

GENERATED = "generated"
BEST_HITS = 300
Side = Literal["query", "target"]
_SIDES = {"query": "queries", "target": "targets"}


def _own_flags_only(flags: str) -> None:
    for flag, axis in (("--gpu", "gpus"), ("--gpu-server", "server")):
        if flag in shlex.split(flags):
            raise ValueError(f"{flag} would change the run behind its label. Use '{axis}'")


@dataclass(frozen=True)
class Params:
    engine: Literal["builtin", "mmseqs"] = "builtin"
    query: str = GENERATED
    target: str = GENERATED
    queries: int | None = sdk.param(None, ge=1, le=10**7)
    targets: int | None = sdk.param(None, ge=1, le=10**9)
    jit: Literal["cached", "cold", "forced"] = "cached"
    server: bool = False
    kernel: Literal["auto", "dpx", "half2"] = "auto"
    keep_hits: bool = False
    mmseqs: str = "mmseqs"
    mmseqs_command: Literal["ungappedprefilter", "search"] = "ungappedprefilter"
    mmseqs_flags: str = sdk.param("", check=_own_flags_only)


def _is_mmseqs(params: sdk.Values) -> bool:
    return params["engine"] == "mmseqs"


def _main_metric(points: Sequence[sdk.Values]) -> str:
    """MMseqs2 does not say where its start-up ends."""
    return "wall_s" if any(map(_is_mmseqs, points)) else "tcups"


def _input_files(params: sdk.Values) -> list[str]:
    sources = [Path(str(params[side])).expanduser() for side in _SIDES if params[side] != GENERATED]
    for source in sources:
        if (whole := mmseqs_files.database_with(source)) not in (None, source):
            raise InputError(f"{source} is a part of an MMseqs2 database. Name the whole: {whole}.")
    return [str(file) for source in sources for file in mmseqs_files.files_of(source) or [source]]


def _files_read(params: sdk.Values) -> list[str]:
    files = []
    for side in (side for side in _SIDES if params[side] != GENERATED):
        source = Path(str(params[side])).expanduser()
        with_index = (
            side == "target"
            and params.get("mmseqs_command") == "search"
            and mmseqs_files.is_database(source)
            # Otherwise a GPU gets a padded copy, which has no index.
            and (not params["gpus"] or mmseqs_files.is_padded(source))
        )
        files += mmseqs_files.files_read(source, with_index=with_index) or [source]
    return list(map(str, files))


def _probe_input(path: str) -> None:
    if path.endswith(mmseqs_files.TYPE):
        mmseqs_files.refuse_other_types(Path(path.removesuffix(mmseqs_files.TYPE)))
    elif mmseqs_files.database_with(Path(path)) is None:
        fasta.probe(Path(path))


def _why_skipped(params: sdk.Values) -> str | None:
    if taken := [name for name in jit.VARIABLES if ENV_PREFIX + name in params and params["gpus"]]:
        return f"The search sets {taken[0]} itself. Use 'jit'."
    for side, count in _SIDES.items():
        if mmseqs_files.is_database(Path(str(params[side])).expanduser()):
            if not _is_mmseqs(params):
                return f"{params[side]} is an MMseqs2 database, which only 'engine: mmseqs' reads."
            if count in params:
                return f"'{count}' needs a FASTA file, and {params[side]} is an MMseqs2 database."
    if _is_mmseqs(params) and params["server"] and not params["gpus"]:
        return "MMseqs2 has a server for GPUs only."
    if _is_mmseqs(params) and params.get("gpu_memory", "none") != "none" and params.get("mps", "off") == "off":
        return "MMseqs2 takes no memory budget. Together with 'mps', 'gpu_memory' sets a limit that it cannot pass."
    return None


def _ignored(params: sdk.Values) -> list[str]:
    of_other_engine = ["kernel"] if _is_mmseqs(params) else ["mmseqs", "mmseqs_command", "mmseqs_flags"]
    # A server has compiled its kernels before any run.
    return of_other_engine + ([] if params["gpus"] else ["jit", "kernel"]) + (["jit"] if params["server"] else [])


_LABELS = {
    "tcups": "search rate",
    "process_tcups": "search rate of the whole process",
    "search_s": "search time",
    "kernel_s": "kernel time",
    "processing_s": "processing time",
    "host_bytes": "host memory",
    "gpu_bytes": "GPU memory",
    "startup.import_s": "import time",
    "startup.read_s": "reading time",
    "startup.context_s": "CUDA start-up",
    "startup.compile_s": "compile time",
    "startup.host_alloc_s": "host allocation time",
    "startup.upload_s": "upload time",
    "engine": "engine",
    "engine=builtin": "the built-in engine",
    "engine=mmseqs": "MMseqs2",
    "query": "query file",
    "target": "target file",
    "queries": "queries",
    "targets": "targets",
    "jit": "JIT compilation",
    "jit=cached": "cached kernels",
    "jit=cold": "an empty kernel cache",
    "jit=forced": "forced JIT compilation",
    "server": "resident server",
    "server=true": "a resident server",
    "server=false": "no server",
    "kernel": "kernel",
    "kernel=auto": "the default kernel",
    "kernel=dpx": "the DPX kernel",
    "kernel=half2": "the half2 kernel",
    "keep_hits": "keeping of hits",
    "mmseqs": "MMseqs2 program",
    "mmseqs_command": "MMseqs2 command",
    "mmseqs_flags": "MMseqs2 flag list",
}
WORKLOAD = sdk.Workload(
    version=2,
    params=Params,
    main_metric=_main_metric,
    gpu_packages=lambda params: () if _is_mmseqs(params) else ("cupy",),
    input_files=_input_files,
    files_read=_files_read,
    programs=lambda params: [str(params["mmseqs"])] if _is_mmseqs(params) else [],
    probe_input=_probe_input,
    why_skipped=_why_skipped,
    ignored=_ignored,
    has_server=lambda params: bool(params["server"]),
    labels=_LABELS,
)
