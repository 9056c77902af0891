"""The search on one or more GPUs, through CuPy."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from warpsweep.sdk import Evidence, Laps, SkippedError, format_size, plural
from warpsweep.workloads.search import BEST_HITS
from warpsweep.workloads.search.database import Database
from warpsweep.workloads.search.gpu.layout import batches_of
from warpsweep.workloads.search.gpu.shard import FIRST_WITH_DPX, GpuSpec, Shard
from warpsweep.workloads.search.gpu.slabs import assign_to_shards
from warpsweep.workloads.search.proteins import Hits, Proteins

_Result = TypeVar("_Result")


class GpuEngine:
    """A shard for each entry of `devices`, with `budget` bytes each. `spec` overrides the devices' own."""

    def __init__(
        self,
        database: Database,
        devices: Sequence[int] = (0,),
        *,
        budget: int | None = None,
        kernel: str = "auto",
        spec: GpuSpec | None = None,
        laps: Laps | None = None,
    ) -> None:
        laps = laps or Laps()
        self._hits = min(BEST_HITS, len(database))
        self._budget = budget
        self._threads = ThreadPoolExecutor(len(devices))
        assigned = zip(devices, assign_to_shards(database, len(devices)), strict=True)
        self.shards = [Shard(device, database, ranks) for device, ranks in assigned]
        laps.end("read")
        self._each(Shard.make_context)
        laps.end("context")
        self._spec = spec or _weakest([shard.spec for shard in self.shards], kernel)
        for part, step in (
            ("compile", partial(Shard.load_kernels, spec=self._spec)),
            ("read", partial(Shard.lay_out, budget=budget)),
            ("host_alloc", Shard.allocate_host),
            ("read", Shard.read),
            ("upload", Shard.upload),
        ):
            self._each(step)
            laps.end(part)

    def _each(self, step: Callable[[Shard], _Result]) -> list[_Result]:
        """In a thread for each GPU, so that none waits for another."""

        def on_its_device(shard: Shard) -> _Result:
            with shard.device:
                return step(shard)

        return list((map if len(self.shards) == 1 else self._threads.map)(on_its_device, self.shards))

    def search(self, queries: Proteins) -> tuple[Hits, list[float]]:
        """The hits, and for each GPU the seconds in which its kernels ran."""
        hits = Hits.empty(len(queries), self._hits)
        plans = [shard.plan for shard in self.shards]
        most, room = min(plan.batch for plan in plans), min(plan.buffers["queries"] for plan in plans)
        batches = batches_of(queries, most, room, self._spec.widths, self._spec.long)
        busy_s = np.zeros(len(self.shards))
        running = next(batches, None)
        if running:
            self._each(partial(Shard.start, batch=running))
        while running:
            # The host lays out the next batch, and merges the last, while the GPUs score.
            following = next(batches, None)
            keys, seconds = zip(*self._each(partial(Shard.finish, batch=running)), strict=True)
            if following:
                self._each(partial(Shard.start, batch=following))
            hits.merge(running.rows, keys)
            busy_s += seconds
            running = following
        return hits, busy_s.tolist()

    @property
    def gpu_bytes(self) -> int:
        return max(shard.plan.size for shard in self.shards)

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._spec.capability < FIRST_WITH_DPX:
            notes.append("This ran the half2 kernel, for GPUs without DPX.")
        if self._budget is None and not all(shard.plan.is_resident for shard in self.shards):
            notes.append("The targets did not fit in the GPU's free memory, and were streamed.")
        return notes

    @property
    def evidence(self) -> list[Evidence]:
        if self._budget is None:
            return []
        slabs = sum(len(shard.plan.slabs) for shard in self.shards if not shard.plan.is_resident)
        way = f"were streamed in {plural(slabs, 'part')}" if slabs else "fit, and were not streamed"
        detail = f"The engine allocated {format_size(self.gpu_bytes)}, beside CUDA's context. The targets {way}."
        return [Evidence.of(f"gpu_memory: {format_size(self._budget)}", self.gpu_bytes <= self._budget, detail)]


def _weakest(specs: list[GpuSpec], kernel: str) -> GpuSpec:
    spec = GpuSpec(min(spec.capability for spec in specs), min(spec.shared_bytes for spec in specs))
    if kernel == "dpx" and spec.capability < FIRST_WITH_DPX:
        raise SkippedError("'kernel: dpx' needs a Hopper GPU or a newer one.")
    return replace(spec, capability=min(spec.capability, 80)) if kernel == "half2" else spec
