"""Sea-ice dynamics over MPI ranks: what it costs to exchange halos often, and what a wide halo saves."""

from dataclasses import dataclass
from typing import Any, Literal

from warpsweep import sdk
from warpsweep.sdk import InputError


@dataclass(frozen=True)
class Params:
    # The kernels count a field's cells in 32 bits.
    size: int = sdk.param(1024, ge=4, le=32_768)
    steps: int = sdk.param(10, ge=1, le=10**6)
    substeps: int = sdk.param(150, ge=1, le=10**4)
    # The check's cost grows with its cube.
    exchange_every: int = sdk.param(1, ge=1, le=300)
    scaling: Literal["strong", "weak"] = "strong"


def _why_skipped(params: sdk.Values) -> str | None:
    gpus = int(params["gpus"]) * int(params.get("nodes", 1))
    if gpus > int(params.get("ranks", 1)):
        return f"Each rank uses one GPU, so some of the {gpus} would be idle. Set 'ranks' to {gpus} or more."
    # Not at the top, since it needs Params.
    from warpsweep.workloads.seaice.tiles import tile_of

    own: dict[str, Any] = {name: params[name] for name in vars(Params())}
    try:
        tile_of(Params(**own), 0, int(params.get("ranks", 1)))
    except InputError as error:
        return str(error)
    return None


_LABELS = {
    "step_s": "step time",
    "compute_s": "compute time",
    "halo_s": "halo exchange time",
    "messages": "messages per step",
    "halo_bytes": "halo data per step",
    "substep_gb_per_s": "substep bandwidth",
    "size": "grid size",
    "steps": "steps",
    "substeps": "substeps",
    "exchange_every": "substeps per exchange",
    "scaling": "scaling",
    "scaling=strong": "strong scaling",
    "scaling=weak": "weak scaling",
}
WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=lambda _: "step_s",
    gpu_packages=lambda _: ("cupy",),
    preload=lambda params: ("cupy" if params["gpus"] else "numpy", "warpsweep.sdk"),
    why_skipped=_why_skipped,
    takes_ranks=True,
    labels=_LABELS,
)
