"""The site's own HPCG: the reference, or a vendor's build."""

import math
import re
from dataclasses import dataclass

from warpsweep import sdk
from warpsweep.metrics.readers.hpcg import READER
from warpsweep.workloads import site_params


def sides_of(local_grid: str) -> list[int]:
    """HPCG halves each side three times. It silently changes a side below 16."""
    if not re.fullmatch(r"[1-9][0-9]{0,5}(?:(?:x[1-9][0-9]{0,5}){2})?", local_grid):
        raise ValueError("write a cube's side, such as 104, or three sides, such as 128x128x256")
    sides = (list(map(int, local_grid.split("x"))) * 3)[:3]
    if any(side < 16 or side % 8 for side in sides):
        raise ValueError("each side must be a multiple of 8, and at least 16")
    if max(sides) > 8 * min(sides):
        raise ValueError("no side may be more than 8 times another")
    if math.prod(sides) >= 2**31:
        raise ValueError("a rank can have fewer than 2^31 points")
    return sides


@dataclass(frozen=True)
class Params:
    binary: str = sdk.param("xhpcg", check=site_params.is_named)
    flags: str = sdk.param("", check=site_params.are_arguments)
    local_grid: str = sdk.param("104", check=sides_of)
    duration: str = sdk.param("60s", check=site_params.seconds_in)
    visible_gpus: site_params.VisibleGpus = "node"


_LABELS = {**READER.labels, **site_params.LABELS, "local_grid": "local grid"}
WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=lambda _: "gflops",
    programs=lambda params: [str(params["binary"])],
    why_skipped=site_params.why_gpus_would_idle,
    ignored=site_params.ignored,
    takes_ranks=True,
    starts_container=True,
    has_check_run=False,
    duration_param="duration",
    labels=_LABELS,
)
