"""The hardware that a point's axes ask for, and why some combinations of them cannot run."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from warpsweep.config import axes
from warpsweep.hardware.selection import Hardware
from warpsweep.model.job import Mps, is_torchrun
from warpsweep.planning.points.grid import Params, Point
from warpsweep.store.measurements.sources import IN_RUN_DIR
from warpsweep.templates import ENV_PREFIX
from warpsweep.units import Value, parse_percent


def hardware_for(point: Point, launcher: Sequence[str]) -> Hardware:
    case, params = point.case, point.params
    with_ranks = _with_a_rank_for_each_gpu(params) if is_torchrun(launcher) else params
    hardware = hardware_of(with_ranks, has_launcher=bool(launcher))
    if case.workload and not case.workload.takes_ranks and hardware.ranks:
        raise case.place("workload").error("this workload does not run over ranks. For copies of it, use 'clients'.")
    launchers = ("mpirun", "mpiexec", "srun", *(["torchrun"] if is_torchrun(launcher) else []))
    if hardware.ranks and (first := Path(*case.step(params).argv[:1]).name) in launchers:
        raise case.place("command").error(
            f"with 'ranks', warpsweep starts {first} or its like itself. Name only your program, "
            "and put any flags of the launcher under 'launcher'."
        )
    return hardware


def why_skipped(point: Point, hardware: Hardware, launcher: Sequence[str], files: Sequence[str]) -> str | None:
    """Why no site could run it. `files` are its result files."""
    case, params = point.case, point.params
    if params.get("clients", 1) != 1 and (why := _why_no_clients(case.reader, files)):
        return why
    if is_torchrun(launcher) and (hardware.ranks or 0) % hardware.nodes:
        return f"torchrun starts as many ranks on each node, so {hardware.ranks} do not go on {hardware.nodes}."
    with_ranks = params | ({"ranks": hardware.ranks} if hardware.ranks else {})
    return _contradiction(hardware, params) or (case.workload.why_skipped(with_ranks) if case.workload else None)


def _with_a_rank_for_each_gpu(params: Params) -> Params:
    return {"ranks": int(params.get("nodes", 1)) * max(1, int(params.get("gpus", 1)))} | params


def hardware_of(params: Params, *, has_launcher: bool) -> Hardware:
    return _from_common_axes(tuple(item for item in params.items() if item[0] in axes.COMMON_AXES), has_launcher)


@lru_cache(maxsize=1024)
def _from_common_axes(common: tuple[tuple[str, Value], ...], has_launcher: bool) -> Hardware:
    """Most points of a large sweep have the same."""
    params = dict(common)
    mig = None if params.get("mig", axes.NONE) == axes.NONE else params["mig"]
    implied = 1 if axes.implies_a_gpu(params) else None
    nodes = params.get("nodes", 1)
    return Hardware.model_validate(
        {
            "gpus": params.get("gpus", implied),
            "gpu_type": params.get("gpu_type"),
            "mig": mig,
            "whole_gpus": params.get("mig") == axes.NONE,
            "cpus": params.get("cpus"),
            "memory_bytes": params.get("memory"),
            "gpu_index": params.get("gpu_index"),
            "node": params.get("node"),
            "nodes": nodes,
            "ranks": params.get("ranks", nodes if has_launcher or nodes != 1 else None),
        }
    )


def mps_of(params: Params) -> Mps | None:
    label = str(params.get("mps", axes.OFF))
    gpu_memory = params["gpu_memory"] if params.get("gpu_memory", axes.NONE) != axes.NONE else None
    return None if label == axes.OFF else Mps(label=label, percent=parse_percent(label) or 100, memory_bytes=gpu_memory)


def _contradiction(hardware: Hardware, params: Params) -> str | None:
    for axis in ("mps", "gpu_memory"):
        if hardware.gpus == 0 and params.get(axis, axes.COMMON_DEFAULTS[axis]) != axes.COMMON_DEFAULTS[axis]:
            return f"A point with gpus: 0 cannot have '{axis}'."
    if "mps" in params and (own := [axis for axis in params if axis.startswith(f"{ENV_PREFIX}CUDA_MPS_")]):
        return f"'mps' sets the CUDA_MPS_ variables itself, so it cannot go with {own[0]}."
    if hardware.ranks and (why := _why_no_ranks(hardware, params)):
        return why
    if hardware.gpu_index is not None and hardware.gpus == 0:
        return "A point with gpus: 0 cannot have 'gpu_index'."
    if hardware.mig and hardware.gpus != 1:
        return f"A MIG point has one device, so it cannot have gpus: {hardware.gpus}."
    if hardware.gpu_type and hardware.gpus == 0:
        return f"A point with gpus: 0 cannot run on {hardware.gpu_type}."
    return None


def _why_no_clients(reader: str | None, files: Sequence[str]) -> str | None:
    if reader:
        return "A reader reads one program's output, so it cannot go with several clients."
    shared = next((file for file in files if not file.startswith(IN_RUN_DIR)), None)
    return shared and f"Several clients would all write {shared}. Each has a {{run_dir}} of its own."


def _why_no_ranks(hardware: Hardware, params: Params) -> str | None:
    if (hardware.ranks or 0) < hardware.nodes:
        return f"Each of the {hardware.nodes} nodes needs a rank, and 'ranks' counts those of all nodes."
    if hardware.cpus and hardware.cpus < hardware.ranks_per_node:
        return f"{hardware.ranks_per_node} ranks on a node need as many CPUs, and 'cpus' counts those of a node."
    if params.get("clients", 1) != 1:
        return "A point has ranks, which share one piece of work, or clients, which each do their own. Not both."
    if hardware.nodes > 1 and ({"node", "gpu_index"} & params.keys() or params.get("mps", axes.OFF) != axes.OFF):
        return "'node', 'gpu_index' and 'mps' are for points on one node."
    return None
