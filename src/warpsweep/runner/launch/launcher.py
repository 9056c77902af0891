"""The command that starts a point's ranks: srun under Slurm, mpirun elsewhere, torchrun, or the user's own."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from warpsweep import templates
from warpsweep.execution.slurm.commands import SlurmError, call
from warpsweep.model.job import Request, Task, is_torchrun
from warpsweep.runner.launch.torchrun import AS_THIS_NODE, torchrun_argv

# As variables, since flags would not suit MPICH and its kin. Binding is off, because Open MPI binds 2 ranks
# otherwise than 4, and pays no heed to `cpus`.
_FOR_OPEN_MPI = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# The job has one task on each node, and srun would take these for its own defaults.
_OF_THE_JOB = ("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK")


def launcher_for(
    task: Task, request: Request | None, values: Mapping[str, str], variables: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Its argv and its environment. A launcher that names {ranks} gets no flag of ours."""
    hardware = task.hardware
    template = task.program.launcher or ("srun" if request else "mpirun",)
    counts = {"ranks": str(hardware.ranks), "nodes": str(hardware.nodes)}
    program, *flags = (templates.fill(word, {**values, **counts}) for word in template)
    is_whole = any("ranks" in templates.names(word) for word in template)
    if is_torchrun(template):
        # torchrun does this only for several ranks on a node, which would favour or harm a point with one.
        variables = {"OMP_NUM_THREADS": "1", **variables}
        argv = torchrun_argv([program, *flags], hardware, variables)
        if request is None or hardware.nodes == 1:
            return argv, dict(variables)
        own = [f"--cpus-per-task={request.cpus}", "--kill-on-bad-exit=1"]
        return on_each_node(hardware.nodes, [*own, *AS_THIS_NODE, *argv], variables)
    if Path(program).name == "srun":
        own = [f"--ntasks={hardware.ranks}", f"--nodes={hardware.nodes}", "--kill-on-bad-exit=1", "--export=ALL"]
        own += [f"--cpus-per-task={max(1, request.cpus // hardware.ranks_per_node)}"] if request else []
        # A site may fill one node first. Slurm refuses the flag where the ranks do not divide evenly.
        is_even = hardware.ranks == hardware.nodes * hardware.ranks_per_node
        own += [f"--ntasks-per-node={hardware.ranks_per_node}"] if is_even else ["--distribution=block,nopack"]
        own += _mpi_flags() if "SLURM_MPI_TYPE" not in variables else []
        return [program, *([] if is_whole else own), *flags], _for_srun(variables)
    own = ["-n", str(hardware.ranks)] if Path(program).name.startswith(("mpirun", "mpiexec")) and not is_whole else []
    return [program, *own, *flags], _FOR_OPEN_MPI | (_AS_ROOT if os.geteuid() == 0 else {}) | dict(variables)


def on_each_node(nodes: int, argv: Sequence[str], variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    flags = [f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1", "--mpi=none", "--export=ALL"]
    return ["srun", *flags, *argv], _for_srun(variables)


def _for_srun(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in _OF_THE_JOB}


@cache
def _mpi_flags() -> list[str]:
    """Without a plugin, each rank would take itself for the only one. The site's own default stands."""
    try:
        if not re.search(r"^MpiDefault\s*=\s*(none|\(null\))", call("scontrol", "show", "config"), re.MULTILINE):
            return []
        offered = call("sh", "-c", "srun --mpi=list 2>&1")
    except SlurmError as error:
        print(f"Leaving the MPI plugin to srun. {error}", flush=True)
        return []
    return [f"--mpi={plugin}" for plugin in ("pmix", "pmi2") if plugin in offered][:1]
