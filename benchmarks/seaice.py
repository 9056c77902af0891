"""The sea-ice model's speed and exactness. Needs a GPU, Open MPI and mpi4py.

python benchmarks/seaice.py
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cupy

from warpsweep.hardware.gpus import read_inventory
from warpsweep.workloads.seaice import Params, gpu
from warpsweep.workloads.seaice.check import check, shortened
from warpsweep.workloads.seaice.communicator import Communicator, open_communicator
from warpsweep.workloads.seaice.physics import BYTES_A_CELL
from warpsweep.workloads.seaice.run import describe_gpus
from warpsweep.workloads.seaice.stepping import advance
from warpsweep.workloads.seaice.tiles import tile_of

REPEATS = 3
LARGE, SMALL, RANKS = 4096, 1024, 4
EXCHANGE_EVERY = (1, 10, 25, 50)
missed = []


def judge(what, measured, threshold, is_met):
    print(f"{what}: {measured} (threshold: {threshold}){'' if is_met else '  MISSED'}", flush=True)
    missed.extend([] if is_met else [what])


def copy_rate():
    """Bytes read and written in a second."""
    source, destination = (cupy.full(2**27, 1.5) for _ in range(2))
    times = []
    for _ in range(REPEATS + 1):
        cupy.cuda.Device().synchronize()
        started = time.perf_counter()
        for _ in range(20):
            destination.data.copy_from_device_async(source.data, source.nbytes)
        cupy.cuda.Device().synchronize()
        times.append((time.perf_counter() - started) / 20)
    return 2 * source.nbytes / statistics.median(times[1:])


def one_step(comm, size, every):
    """Checks the answer first. The median seconds of a step, of its compute and of its halo, on the slowest rank."""
    params = Params(size=size, steps=1, exchange_every=every)
    ice = gpu.GpuIce(tile_of(params, comm.rank, comm.size), is_staged=not comm.is_cuda_aware)
    advance(ice, comm, shortened(params))
    if compared := check(ice, comm, shortened(params)):
        print(f"size {size}, exchange_every {every}: {compared}", flush=True)
    costs = [advance(ice, comm, params) for _ in range(REPEATS)]
    times = [(cost.compute_s + cost.halo_s, cost.compute_s, cost.halo_s) for cost in costs]
    return max(comm.allgather([statistics.median(column) for column in zip(*times, strict=True)]))


def as_a_rank(results):
    with open_communicator() as comm:
        uuids = comm.allgather(gpu.choose_gpu(comm.local_rank))
        steps = [one_step(comm, SMALL, every) for every in EXCHANGE_EVERY]
        if comm.rank == 0:
            print(describe_gpus(uuids), "MPI is CUDA-aware." if comm.is_cuda_aware else "Halos were staged.")
            results.write_text(json.dumps(steps))


def on_one_rank():
    copied = copy_rate()
    _, compute_s, _ = one_step(Communicator(), LARGE, 1)
    substep_s = compute_s / Params().substeps
    moved = BYTES_A_CELL * LARGE**2 / substep_s
    print(f"A copy moves {copied / 1e9:,.0f} GB/s. A substep takes {substep_s * 1e3:.3f} ms: {moved / 1e9:,.0f} GB/s.")
    judge(f"one rank at {LARGE:,}, of the copy rate", f"{moved / copied:.1%}", "60%", moved >= 0.6 * copied)


def on_several_ranks():
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "steps.json"
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "60"]
        subprocess.run([*launcher, "-n", str(RANKS), sys.executable, __file__, results], check=True)
        steps = json.loads(results.read_text())
    for every, seconds in zip(EXCHANGE_EVERY, steps, strict=True):
        step, compute, halo = (f"{1e3 * part:.1f} ms" for part in seconds)
        print(f"exchange_every {every}: a step takes {step}; compute {compute}, halo {halo}")
    gain = steps[0][0] / min(seconds[0] for seconds in steps[1:])
    judge(f"{RANKS} ranks at {SMALL:,}, the best wide halo", f"{gain:.1f}x as fast", "2x", gain >= 2)


def main():
    if sys.argv[1:]:
        as_a_rank(Path(sys.argv[1]))
        return
    print(read_inventory().gpus[0].name, flush=True)
    on_one_rank()
    on_several_ranks()
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
