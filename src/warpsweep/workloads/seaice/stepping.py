"""The time loop, and what it costs."""

import time
from dataclasses import dataclass

from warpsweep.workloads.seaice import Params
from warpsweep.workloads.seaice.communicator import Communicator
from warpsweep.workloads.seaice.halo import Halo
from warpsweep.workloads.seaice.ice import Ice
from warpsweep.workloads.seaice.nvtx_ranges import marked
from warpsweep.workloads.seaice.tiles import reach


@dataclass
class Cost:
    """Of all steps, on one rank. The two times add up to the whole."""

    compute_s: float = 0
    halo_s: float = 0
    messages: int = 0
    halo_bytes: int = 0


def advance(ice: Ice, comm: Communicator, params: Params) -> Cost:
    halo, cost = Halo(ice, comm), Cost()
    with marked("warm-up"):
        # MPI connects, and CuPy compiles its copies. The halo is still fresh, so no value changes.
        halo.exchange()
        ice.wait()
        comm.barrier()
    computed = time.perf_counter()
    for step in range(params.steps):
        with marked("step"):
            for first in range(0, params.substeps, params.exchange_every):
                with marked("halo"):
                    halo.exchange()
                    ice.wait()
                exchanged = time.perf_counter()
                cost.halo_s += exchanged - computed
                cost.messages += halo.messages
                cost.halo_bytes += halo.bytes
                with marked("compute"):
                    if first == 0:
                        ice.begin_step()
                    _substeps(ice, step * params.substeps + first, min(params.exchange_every, params.substeps - first))
                computed = time.perf_counter()
                cost.compute_s += computed - exchanged
    return cost


def _substeps(ice: Ice, first: int, count: int) -> None:
    for done in range(count):
        # Of the halo, only what can still reach the own cells before the next exchange.
        ice.substep(first + done, reach(count - done - 1))
    ice.wait()
