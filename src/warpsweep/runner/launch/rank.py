"""One rank of a run: gives the program its GPU, its log and its metrics file, and says how it has ended.

The launcher starts this by its path, on any node, with the standard library only: FOLDER
"""

import ctypes
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# Slurm's come last: under mpirun they describe the launcher's own daemon.
RANK = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID")
LOCAL_RANK = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID")
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# A helper such as `tee` may need a moment to finish after the program has.
_GRACE_FOR_HELPERS_S = 0.2
# Runs its arguments if its input ends without a line. A shell, since a fork of Python would slow the timed start.
_GUARDIAN = 'trap "" TERM INT HUP; exec 3<&0; { read -r _ || exec "$@"; } <&3 &'


def _number(names: tuple[str, ...]) -> int | None:
    return next((int(value) for name in names if (value := os.environ.get(name, "")).isdecimal()), None)


def gpus_of(local_rank: int, ranks_per_node: int, gpus: list[str]) -> list[str]:
    """An equal share of the node's GPUs. Where there are too few, neighbours share one."""
    place = local_rank % ranks_per_node
    first = place * len(gpus) // ranks_per_node
    return gpus[first : max(first + 1, (place + 1) * len(gpus) // ranks_per_node)]


def _kill_children() -> set[int]:
    killed = set()
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # It has ended, or was started through sudo.
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(pid := int(status.parent.name), signal.SIGKILL)
                killed.add(pid)
    return killed


def _end_the_rest(grace_s: float) -> int:
    """Orphans become this process's children, so each round finds the next generation. Returns how many there were."""
    kill_at, killed = time.monotonic() + grace_s, set[int]()
    with suppress(ChildProcessError):  # None is left.
        while time.monotonic() < kill_at + 5:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                killed |= _kill_children() if time.monotonic() >= kill_at else set()
                time.sleep(0.01)
    return len(killed)


def _start_guardian(entry: str) -> int:
    """It ends the program if this process is killed first. A line to the returned pipe dismisses it.

    Without cgroups, Slurm lists a step's processes and then signals them, so it misses one that starts in between.
    The guardian is detached, which keeps it off that list.
    """
    # The reader stays open, so that the line can be written even if the guardian has been killed.
    reader, writer = os.pipe()
    argv = [sys.executable, "-I", "-S", str(Path(__file__).with_name("orphans.py")), entry]
    subprocess.run(["/bin/sh", "-c", _GUARDIAN, "sh", *argv], stdin=reader, start_new_session=True, check=True)
    return writer


def _leave_nothing_behind() -> None:
    """Also when the launcher is killed."""
    launcher = os.getppid()

    def if_orphaned(_number: int, _frame: object) -> None:
        # The signal also comes when only a thread of the launcher has ended.
        if os.getppid() != launcher:
            _end_the_rest(0)
            os._exit(1)

    signal.signal(signal.SIGRTMAX, if_orphaned)
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGRTMAX), 0, 0, 0)


def run(folder: Path) -> int:
    job = json.loads((folder / "job").read_text())
    rank, local_rank, ranks = _number(RANK) or 0, _number(LOCAL_RANK), len(job["argv"])
    if job["is_torchrun"]:
        rank = _number(("RANK",)) or 0
    if rank >= ranks:
        sys.exit(f"The launcher has started rank {rank}, but the point has only {ranks}.")

    def say(**facts: object) -> None:
        with (folder / f"{rank}.state").open("a") as file:
            print(json.dumps(facts), file=file)

    of_node = os.environ.get("CUDA_VISIBLE_DEVICES", "") if job["gpus"] is None else job["gpus"]
    gpus = [gpu for gpu in of_node.split(",") if gpu not in ("", "NoDevFiles")]
    own = {"RANK": rank, "RANKS": ranks, "METRICS": folder / f"{rank}.metrics", "NODE_GPUS": ",".join(gpus)}
    environment = dict(os.environ) | {f"WARPSWEEP_{name}": str(value) for name, value in own.items()}
    if gpus or job["gpus"] is not None:
        mine = gpus_of(rank if local_rank is None else local_rank, job["ranks_per_node"], gpus)
        # A program that is written for torchrun picks its GPU by LOCAL_RANK.
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus if job["is_torchrun"] else mine)
    say(
        host=os.environ.get("SLURMD_NODENAME") or socket.gethostname(),
        gpus=len(gpus),
        cpus=list(os.sched_getaffinity(0)),
    )
    # First, or this process would adopt the guardian.
    guardian = _start_guardian(f"WARPSWEEP_METRICS={own['METRICS']}")
    _leave_nothing_behind()
    ended_by_launcher = []
    with (folder / f"{rank}.log").open("ab") as log:
        started = time.perf_counter()
        try:
            # MPI_Init may need a descriptor that the launcher has left open.
            process = subprocess.Popen(job["argv"][rank], stdout=log, stderr=log, env=environment, close_fds=False)
        except OSError as error:
            say(exit_code=127, ended=time.time(), start_error=f"{error.filename}: {error.strerror}")
            return 127

    def pass_on(number: int, _frame: object) -> None:
        """Staying its parent lets the launcher find the program."""
        ended_by_launcher.append(number)
        process.send_signal(number)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, pass_on)
    code = process.wait()
    wall_s, read_bytes = time.perf_counter() - started, 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    if not ended_by_launcher:
        say(exit_code=code, ended=time.time(), wall_s=wall_s, read_bytes=read_bytes)
    say(left_running=_end_the_rest(_GRACE_FOR_HELPERS_S))
    os.write(guardian, b"\n")
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(run(Path(sys.argv[1])))
