"""The gapless protein filter: every query against every target, keeping each query's best hits."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from warpsweep.units import Value
from warpsweep.workloads import Workload
from warpsweep.workloads.search.fasta import probe

GENERATED = "generated"
BEST_HITS = 300


class Params(BaseModel, extra="forbid"):
    query: str = GENERATED
    target: str = GENERATED
    queries: int | None = Field(None, ge=1, le=10**7)
    targets: int | None = Field(None, ge=1, le=10**9)
    keep_hits: bool = False


def _input_files(params: Mapping[str, Value]) -> list[str]:
    return [str(params[side]) for side in ("query", "target") if params[side] != GENERATED]


def _why_skipped(params: Mapping[str, Value]) -> str | None:
    return "The search workload runs on one GPU: it cannot shard its targets." if int(params["gpus"]) > 1 else None


WORKLOAD = Workload(
    version=1,
    params=Params,
    main_metric="tcups",
    gpu_packages=("cupy",),
    input_files=_input_files,
    probe_input=lambda path: probe(Path(path)),
    why_skipped=_why_skipped,
)
