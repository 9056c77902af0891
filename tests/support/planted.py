"""Studies with a known truth. Each function plants one, and gives its results folder."""

from random import Random

from support.records import measured, plant
from warpsweep.model.profile import Kernel, KernelCounters, Lane

H100, H200 = "NVIDIA H100 80GB HBM3", "NVIDIA H200"


def config(grid, more="", repeats=7):
    return f"sweeps: {{a: {{command: 'true', repeats: {repeats}, grid: {{{grid}}}, {more}}}}}"


def timed(study, grid, seconds, more="", *, noise=0.003, repeats=7, seed=0):
    random = Random(seed)

    def runs(point):
        return [
            {"round": run, "metrics": {"wall_s": seconds(point) * random.gauss(1, noise)}} for run in range(repeats)
        ]

    return plant(study, config(grid, more, repeats), runs)


def rates(study, grid, rate_of, more="", *, repeats=6, others=lambda _: {}, model=lambda _: H100):
    """A rate of None leaves the point pending."""
    random = Random(0)

    def runs(point):
        values = [] if (rate := rate_of(point)) is None else [rate * random.gauss(1, 1e-5) for _ in range(repeats)]
        metrics = ({"rate": measured(value, unit="GB/s", better="higher")} | others(point) for value in values)
        return [{"round": turn, "model": model(point), "metrics": own} for turn, own in enumerate(metrics)]

    return plant(study, config(grid, more, repeats), runs)


def tuning(study):
    """The best is block=256 unroll=4, by 20%."""

    def seconds(point):
        return 1 + 0.1 * abs(point["block"].bit_length() - 9) + 0.05 * abs(point["unroll"].bit_length() - 3)

    grid = "block: [64, 128, 256, 512, 1024], unroll: [1, 2, 4, 8]"
    return timed(study, grid, seconds, "baseline: {block: 128, unroll: 1}")


def fleet(study, slow=None, *, repeats=6, wall_s=66, seed=0):
    """Eight GPUs of each of two models. `slow` gives a GPU's share of its proper speed."""
    random = Random(seed)

    def runs(point):
        model, tflops, watts = (H100, 600, 700) if point["node"] in ("n1", "n2") else (H200, 660, 550)
        own = tflops * random.gauss(1, 0.005) * (slow or {}).get((point["node"], point["gpu_index"]), 1)
        rates = (measured(own * random.gauss(1, 0.002), unit="TFLOP/s", better="higher") for _ in range(repeats))
        energy = measured(watts * 60, unit="J")
        return [{"model": model, "metrics": {"tflops": rate, "wall_s": wall_s, "energy_j": energy}} for rate in rates]

    text = f"""
        prices: {{h100: 25, h200: 33}}
        sweeps:
          burn:
            workload: burn
            repeats: {repeats}
            grid: {{node: [n1, n2, n3, n4], gpu_index: [0, 1, 2, 3]}}
            expect: {{tflops: {{min: 560}}}}
    """
    return plant(study, text, runs)


def halo(study, slow_rank=None):
    """Four ranks on GPUs. A wide halo saves MPI calls. The others wait in MPI for `slow_rank`."""
    random = Random(0)

    def runs(point):
        every = point["exchange_every"]
        compute = [1.6 if rank == slow_rank else 1.0 for rank in range(4)]
        mpi = [0.02 + (0 if slow_rank else 2.4 / every) + max(compute) - own for own in compute]
        total = compute[0] + mpi[0]
        timings = [
            {
                "step_s": [total * random.gauss(1, 0.01)] * 4,
                "compute_s": [value * random.gauss(1, 0.01) for value in compute],
                "wall_s": total + 1,
            }
            for _ in range(6)
        ]
        trace = {
            "traced_s": total + 0.5,
            "wall_s": total + 1.2,
            "gpu_busy_s": compute,
            "gpu_idle_s.0": total + 0.5 - 1,
            "wait_busy_s": 0.3,
            "wait_idle_s": 0.01,
            "copy_s": 0.01234,
            "copy_overlap_s": 0.005,
            "api_s.cudaStreamCreateWithPriority": 0.2,
            "nvtx_s.a long name for the range of a step": total,
            "breakdown_s.kernels": compute,
            "breakdown_s.mpi": [value + 0.3 for value in mpi],
            "breakdown_s.cuda_start": 0.2,
            "mpi_s.MPI_Init": [0.3] * 4,
            "mpi_s.MPI_Waitall": mpi,
            "mpi_count.MPI_Init": [1] * 4,
            "mpi_count.MPI_Waitall": [3000 // every] * 4,
        }
        lanes = [
            Lane(
                place=place,
                part=part,
                rank=rank,
                start_s=0.5,
                end_s=total + 0.5,
                shares=str(round(9 * seconds / total)) * 240,
            )
            for rank in range(4)
            for place, part, seconds in (("host", "mpi", mpi[rank]), ("GPU 0", "kernels", compute[rank]))
        ]
        kernel = Kernel(
            name="substep(double*, const double*, int, int)", calls=6000, total_s=sum(compute), min_s=1e-4, max_s=1e-3
        )
        seen = {"compute_pct": 31, "memory_pct": 84, "dram_pct": 80, "occupancy_pct": 47, "occupancy_possible_pct": 50}
        counters = KernelCounters(
            name="substep", launches=10, total_s=0.01, registers=64, percentages=seen, limited_by=["registers"]
        )
        traced = {f"nsys.{name}": value for name, value in trace.items()}
        return [
            {"model": H100, "ranks": 4} | fields
            for fields in (
                *({"round": run, "metrics": metrics} for run, metrics in enumerate(timings)),
                {"kind": "nsys", "metrics": traced, "timeline": lanes, "kernels": [kernel]},
                {"kind": "ncu", "counters": [counters]},
            )
        ]

    more = "params: {ranks: 4}, baseline: {exchange_every: 1}, profile: [nsys, ncu]"
    return plant(study, config("exchange_every: [1, 5, 15]", more, 6), runs)
