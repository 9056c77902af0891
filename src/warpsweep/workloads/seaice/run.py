"""One rank's part in a run: its device, its labels and its metrics."""

import os

from warpsweep import sdk
from warpsweep.sdk import (
    Devices,
    Evidence,
    SkippedError,
    format_size,
    plural,
    report_evidence,
    report_metric,
    report_note,
)
from warpsweep.workloads.seaice import Params, nvtx_ranges
from warpsweep.workloads.seaice.check import check, shortened
from warpsweep.workloads.seaice.communicator import Communicator, expected_ranks, load_mpi, open_communicator
from warpsweep.workloads.seaice.ice import Ice
from warpsweep.workloads.seaice.physics import BYTES_A_CELL
from warpsweep.workloads.seaice.stepping import Cost, advance
from warpsweep.workloads.seaice.tiles import Tile, X, Y, tile_of


def run_once(params: Params, devices: Devices) -> None:
    expected = expected_ranks()
    if sdk.run_kind() == "prepare":
        tile_of(params, 0, expected or 1)
        if expected:
            load_mpi(start=False)
        return
    with open_communicator() as comm:
        if expected and comm.size != expected:
            detail = f"MPI counts {plural(comm.size, 'rank')}. The launcher may not suit the MPI that mpi4py loads."
            report_evidence(Evidence.of(f"ranks: {expected}", False, detail))
            return
        if expected:
            report_evidence(Evidence.of(f"ranks: {expected}", True, f"MPI counts {plural(comm.size, 'rank')}."))
        _run(params, devices, comm)


def _run(params: Params, devices: Devices, comm: Communicator) -> None:
    tile = tile_of(params, comm.rank, comm.size)
    ice = _on_gpu(tile, comm, devices.gpu_memory) if devices.gpus else _on_cpu(tile)
    report_note(
        f"The grid of {tile.grid[Y]:,} x {tile.grid[X]:,} cells has {tile.layout[Y]} x {tile.layout[X]} tiles, "
        f"with a halo of {tile.halo} cells. Its ice, wind and ocean are generated."
    )
    if not nvtx_ranges.are_marked():
        report_note("A trace shows no phases, since the nvtx package is not installed.")
    is_check = sdk.run_kind() == "check"
    params = shortened(params) if is_check else params
    if comm.rank == 0:
        sdk.start_together()
    _report(advance(ice, comm, params), tile, params)
    if devices.gpus and devices.gpu_memory:
        _report_budget(devices.gpu_memory)
    if is_check and (compared := check(ice, comm, params)):
        report_note(compared)


def _refuse_beyond(room: int, what: str, needed: int) -> None:
    if needed > room:
        raise SkippedError(
            f"A tile needs {format_size(needed)}, and {what} is {format_size(room)}. Use a smaller 'size'."
        )


def _on_cpu(tile: Tile) -> Ice:
    _refuse_beyond(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "the node's memory", Ice.bytes_for(tile))
    report_note("This ran on the CPU, with NumPy.")
    return Ice(tile)


def _on_gpu(tile: Tile, comm: Communicator, budget: int | None) -> Ice:
    try:
        from warpsweep.workloads.seaice import gpu
    except ImportError as error:
        raise SkippedError(f"A GPU needs CuPy ({error}). Install warpsweep[cuda12] or [cuda13].") from error

    uuids = comm.allgather(gpu.choose_gpu(comm.local_rank))
    if budget:
        _refuse_beyond(budget, "'gpu_memory'", gpu.GpuIce.bytes_for(tile))
    _refuse_beyond(gpu.free_bytes(), "the GPU's free memory", gpu.GpuIce.bytes_for(tile))
    is_staged = not comm.is_cuda_aware
    if comm.size > 1:
        report_note(describe_gpus(uuids))
        report_note(
            "This MPI is not CUDA-aware, so halos were staged through pinned host memory."
            if is_staged
            else "This MPI is CUDA-aware, and was given the halos in GPU memory."
        )
    return gpu.GpuIce(tile, is_staged=is_staged)


def describe_gpus(uuids: list[str]) -> str:
    if len(set(uuids)) == len(uuids):
        return f"Each of the {len(uuids)} ranks had a GPU of its own."
    return f"{len(uuids)} ranks shared {plural(len(set(uuids)), 'GPU')}, so their times include waiting for each other."


def _report_budget(budget: int) -> None:
    from warpsweep.workloads.seaice.gpu import allocated_bytes

    detail = f"A rank allocated {format_size(allocated_bytes())}, beside CUDA's context."
    report_evidence(Evidence.of(f"gpu_memory: {format_size(budget)}", allocated_bytes() <= budget, detail))


def _report(cost: Cost, tile: Tile, params: Params) -> None:
    report_metric("step_s", (cost.compute_s + cost.halo_s) / params.steps, "s", "lower")
    report_metric("compute_s", cost.compute_s / params.steps, "s", "lower")
    report_metric("halo_s", cost.halo_s / params.steps, "s", "lower")
    report_metric("messages", cost.messages // params.steps, "", "lower")
    report_metric("halo_bytes", cost.halo_bytes // params.steps, "B", "lower")
    moved = BYTES_A_CELL * tile.cells * params.steps * params.substeps
    report_metric("substep_gb_per_s", moved / cost.compute_s / 1e9, "GB/s", "higher")
