"""Where one GPU's time went, in one steady step of a program or in its whole trace."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

NoSteps = Literal["none", "one", "varying"]


class Steps(BaseModel, frozen=True):
    # The NVTX range that marks them. Empty where they come from the order of the GPU's work.
    nvtx_range: str
    slow_count: int
    steady_count: int
    median_s: float
    # The steady steps that the breakdown leaves out, and their summed time beyond the median.
    disturbed_count: int = 0
    disturbed_s: float = 0
    # `start_up`, `slow_steps`, `steady` and `exit`, which add up to the traced time.
    phases_s: dict[str, float]


class Share(BaseModel, frozen=True):
    """Time that no other share has. docs/reference/traces.md lists the parts."""

    part: str
    # A kernel, a copy's direction or a call. Empty for the rest of the part.
    name: str = ""
    seconds: float
    # Launches, for a kernel.
    count: float = 0


class Breakdown(BaseModel, frozen=True):
    """With `steps`, every figure is the mean of the steady steps that were not disturbed."""

    steps: Steps | None = None
    why_no_steps: NoSteps | None = None
    # The GPU that it is about, where the trace has several.
    gpu: int | None = None
    shares: list[Share]
    # `launches`, `synchronisations`, `pageable_bytes`; `hidden_s`, NCCL's time beside other kernels;
    # and `host_range_s`, what `host_range` holds of the part `host`.
    totals: dict[str, float] = {}
    # The NVTX range that holds most of the part `host`.
    host_range: str = ""

    @property
    def seconds(self) -> float:
        return sum(share.seconds for share in self.shares)

    @property
    def parts(self) -> dict[str, float]:
        """The longest first."""
        parts: dict[str, float] = {}
        for share in self.shares:
            parts[share.part] = parts.get(share.part, 0) + share.seconds
        return dict(sorted(((part, seconds) for part, seconds in parts.items() if seconds), key=lambda pair: -pair[1]))

    @property
    def kernels(self) -> list[Share]:
        """The longest first, without NCCL's."""
        return sorted((share for share in self.shares if share.part == "kernels"), key=lambda share: -share.seconds)


class Peer(BaseModel, frozen=True):
    """A rank or GPU, and how much of the steady state it spends in NCCL's kernels or in MPI."""

    name: str
    communicating_share: float


class LeadingLaunches(BaseModel, frozen=True):
    """Launches for ncu: of the kernels with these mangled names, `count` after the first `skip`."""

    symbols: list[str]
    skip: int
    count: int
    is_steady: bool


def mean_of(breakdowns: Sequence[Breakdown], weights: Sequence[int] | None = None) -> Breakdown | None:
    """Over ranks, repeats or runs of steps. None where they do not agree on what a step is."""
    counts = [found.steps.slow_count + found.steps.steady_count if found.steps else 0 for found in breakdowns]
    if not breakdowns or max(counts) > 1.5 * min(counts):
        return None
    seconds, launches = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    weights = weights or [1] * len(breakdowns)
    for found, weight in zip(breakdowns, weights, strict=True):
        for share in found.shares:
            seconds.update({(share.part, share.name): share.seconds / (sum(weights) / weight)})
            launches.update({(share.part, share.name): share.count / (sum(weights) / weight)})
    shares = [
        Share(part=part, name=name, seconds=own, count=launches[part, name]) for (part, name), own in seconds.items()
    ]
    totals = {name: fmean([own.totals.get(name, 0) for own in breakdowns], weights) for name in breakdowns[0].totals}
    host_range = breakdowns[0].host_range * (len({own.host_range for own in breakdowns}) == 1)
    return breakdowns[0].model_copy(update={"shares": shares, "totals": totals, "host_range": host_range})
