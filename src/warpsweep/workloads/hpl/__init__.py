"""The site's own HPL: the reference, a vendor's build, or the one inside HPC Challenge."""

import math
import re
from dataclasses import dataclass

from warpsweep import sdk
from warpsweep.metrics.readers.hpl import READER
from warpsweep.workloads import site_params

AUTO = "auto"


def grid_for(process_grid: str, ranks: int) -> tuple[int, int]:
    """P and Q. `auto` is the squarest grid with P <= Q."""
    if process_grid == AUTO:
        rows = max(rows for rows in range(1, math.isqrt(ranks) + 1) if ranks % rows == 0)
        return rows, ranks // rows
    if not (grid := re.fullmatch(r"([1-9][0-9]{0,5})x([1-9][0-9]{0,5})", process_grid)):
        raise ValueError("write rows and columns as in 2x4, or auto")
    return int(grid[1]), int(grid[2])


@dataclass(frozen=True)
class Params:
    binary: str = sdk.param("xhpl", check=site_params.is_named)
    flags: str = sdk.param("", check=site_params.are_arguments)
    problem_size: int = sdk.param(10_240, ge=1, le=10**9)
    block_size: int = sdk.param(256, ge=1, le=2**16)
    process_grid: str = sdk.param(AUTO, check=lambda grid: grid_for(grid, 1))
    visible_gpus: site_params.VisibleGpus = "node"


def _why_skipped(params: sdk.Values) -> str | None:
    ranks, grid = site_params.ranks_of(params), str(params["process_grid"])
    if (needed := math.prod(grid_for(grid, ranks))) != ranks:
        return f"A process grid of {grid} needs 'ranks: {needed}', and the point has {ranks}."
    return site_params.why_gpus_would_idle(params)


_LABELS = {
    **READER.labels,
    **site_params.LABELS,
    "problem_size": "problem size",
    "block_size": "block size",
    "process_grid": "process grid",
}
WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=lambda _: "gflops",
    programs=lambda params: [str(params["binary"])],
    why_skipped=_why_skipped,
    ignored=site_params.ignored,
    takes_ranks=True,
    starts_container=True,
    has_check_run=False,
    labels=_LABELS,
)
