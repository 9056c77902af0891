"""The programs that sweeps use: the compilers, the profilers and MPI's launchers."""

import re
import shutil

from warpsweep.doctor.checks import Check, ProgramError, output_of
from warpsweep.execution.slurm.commands import real_environment

_VERSION = re.compile(r"(?i:version|release|\(Open MPI\)|^\S*cc \([^()]*\)):?\s+([0-9]+(?:\.[0-9]+)+)")


def _program(name: str, rules_out: str, remedy: str) -> Check:
    if (path := shutil.which(name)) is None:
        return Check(name, "gap", f"{name} is not on PATH.", rules_out, remedy)
    try:
        version = _VERSION.search(output_of([path, "--version"]))
    except ProgramError as error:
        return Check(name, "gap", str(error), rules_out, f"Fix or replace {path}.", {"path": path})
    data = {"path": path, "version": version and version[1]}
    return Check(name, "ok", f"{version[1]}, {path}" if version else path, data=data)


def cc() -> Check:
    remedy = "Install a C compiler such as GCC, or load its module in `setup`."
    return _program("cc", "`load` with `loader: pinned`.", remedy)


def nvcc() -> Check:
    rules_out = "A `build` of your own CUDA code. The built-in workloads do not need it."
    return _program("nvcc", rules_out, "Install the CUDA toolkit, or load its module in `setup`.")


def nsys() -> Check:
    rules_out = "`profile: [nsys]`, and `warpsweep inspect` on a .nsys-rep."
    return _program("nsys", rules_out, "Install Nsight Systems, or load the CUDA toolkit's module.")


def ncu() -> Check:
    rules_out = "`profile: [ncu]`: kernels' counters, such as occupancy and memory throughput."
    return _program("ncu", rules_out, "Install Nsight Compute, or load the CUDA toolkit's module.")


def mpi() -> Check:
    remedy = "Install Open MPI or MPICH, or load its module in `setup`."
    mpirun = _program("mpirun", "The axis `ranks`.", remedy)
    plugins, of_srun = _plugins_of_srun()
    found = " ".join(filter(None, [f"mpirun {mpirun.found}." if mpirun.status == "ok" else mpirun.found, of_srun]))
    data = {"mpirun": mpirun.data or None, "srun": plugins}
    if mpirun.status != "ok":
        rules_out = "The axis `ranks`, outside Slurm." if plugins else mpirun.rules_out
        return Check("mpi", "gap", found, rules_out, mpirun.remedy, data)
    if plugins is not None and "pmix" not in plugins:
        remedy = "An administrator would build Slurm with PMIx."
        return Check("mpi", "gap", found, "Ranks of an Open MPI program that srun starts.", remedy, data)
    return Check("mpi", "ok", found, data=data)


def _plugins_of_srun() -> tuple[list[str] | None, str]:
    if (srun := shutil.which("srun")) is None:
        return None, ""
    try:
        listing = output_of([srun, "--mpi=list"], real_environment())
    except ProgramError as error:
        return None, str(error)
    plugins = sorted(set(re.findall(r"\b(?:pmix|pmi2|cray_shasta)", listing)))
    return plugins, f"srun offers {', '.join(plugins) or 'no MPI plugin'}."
