"""Whether a program's MPI library and its launcher have no interface in common, so that each rank runs alone."""

import mmap
import re
from collections.abc import Sequence
from pathlib import Path

from warpsweep.model.run import Evidence
from warpsweep.provenance import files
from warpsweep.provenance.watching.listener import AccessLog

# For each family: a library of its own, the launcher's variables that it understands, and libraries that add others.
_FAMILIES = {
    "Open MPI": (r"libopen-pal", {"PMIX_RANK", "OMPI_COMM_WORLD_RANK"}, r"lib(pmi2?\.|pals|alps)"),
    "MPICH": (r"libmpich\.so|libmpi\.so\.12", {"PMI_FD", "PMI_PORT"}, r"lib(pmi|pals)"),
}
_LAUNCHER = re.compile(r"mpirun|mpiexec|srun")
# These join their ranks without MPI, and may load it by the way.
_OWN_RENDEZVOUS = re.compile(r"/libtorch|/jaxlib/|/libtensorflow")
_MPI4PY = re.compile(r"/mpi4py/MPI\.[^/]*so$")
_INIT = re.compile(rb"\0(?:MPI_Init(?:_thread)?\0|mpi_init_)")


def unjoined_ranks(access_logs: Sequence[AccessLog], ranks: int) -> list[Evidence]:
    """`access_logs` are those of the ranks. Only what is certain is told, since it makes the point invalid."""
    if ranks < 2 or not access_logs or not (family := _family_that_cannot_join(access_logs[0])):
        return []
    plugin = "pmi2" if family == "MPICH" else "pmix"
    detail = (
        f"The program uses {family}, which cannot join the ranks of this launcher: each took itself for the only one. "
        f"Set 'launcher' to the mpirun of that MPI, or to 'srun --mpi={plugin}'."
    )
    return [Evidence(label=f"ranks: {ranks}", verdict="contradicted", detail=detail)]


def _family_that_cannot_join(access_log: AccessLog) -> str | None:
    read, executed = access_log["read"], access_log["executed"]
    if any(map(_OWN_RENDEZVOUS.search, read)) or any(_LAUNCHER.match(Path(path).name) for path in executed):
        return None
    names = {Path(path).name for path in read}
    loaded = [family for family, (library, _, _) in _FAMILIES.items() if any(re.match(library, name) for name in names)]
    if len(loaded) != 1:
        return None
    _, understood, adapters = _FAMILIES[loaded[0]]
    if understood.intersection(access_log["launcher_variables"]) or any(re.match(adapters, name) for name in names):
        return None
    return loaded[0] if any(map(_MPI4PY.search, read)) or any(map(_starts_mpi, executed)) else None


def _starts_mpi(program: str) -> bool:
    if not files.start_of(program).startswith(b"\x7fELF"):
        return False
    with Path(program).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return _INIT.search(content) is not None
