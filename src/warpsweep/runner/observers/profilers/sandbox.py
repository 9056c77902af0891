"""Runs a program under a profiler that can read neither the program's environment nor anyone else's.

nsys copies /proc/PID/environ into its report for every process that it may read: the user's shell, and each process
that the program starts. The kernel refuses that from inside a user namespace or a Landlock domain, and neither needs
root. So the profiler runs inside one, with a stand-in as its target. The stand-in hands out the variables that hook a
process up to the profiler, the program starts outside with those added, and the stand-in ends when it does.

Where a machine has neither mechanism, the caller finds the variables in the trace, and warns.

ncu profiles only its own children. It gets few variables, and a child of it gives the program the rest.

Started by its path, with the standard library only: JSON
"""

import ctypes
import json
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

_PAUSE_S = 0.05
_CLONE_NEWUSER = 0x10000000
_PR_SET_NO_NEW_PRIVS = 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_PATH_BENEATH = 1
# Moving files between folders. A domain forbids it unless a rule allows it; this one allows it everywhere.
_ACCESS_REFER = 1 << 13


def enter_user_namespace() -> bool:
    """With the same user and group inside, so that files look and belong as before."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(_CLONE_NEWUSER):
        return False
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    return True


def allows_user_namespace() -> bool:
    """Tried in a child: some systems grant the namespace and then refuse the ids, and there is no way back."""
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if enter_user_namespace() else 1)
        except OSError:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def enter_landlock_domain() -> bool:
    libc = ctypes.CDLL(None)
    ruleset = libc.syscall(_CREATE_RULESET, struct.pack("Q", _ACCESS_REFER), ctypes.c_size_t(8), 0)
    if ruleset < 0:
        return False
    everywhere = struct.pack("=Qi", _ACCESS_REFER, os.open("/", os.O_PATH))
    return not (
        libc.syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, everywhere, 0)
        or libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        or libc.syscall(_RESTRICT_SELF, ruleset, 0)
    )


def confine() -> None:
    enter_user_namespace() if allows_user_namespace() else enter_landlock_domain()


def stand_in(folder: Path) -> int:
    (folder / "hooks.part").write_text(json.dumps(dict(os.environ)))
    (folder / "hooks.part").rename(folder / "hooks")
    while folder.exists() and not (folder / "ended").exists():
        time.sleep(_PAUSE_S)
    return 0


def restore(folder: Path) -> int:
    """As the profiler's own child: gives the program its variables back."""
    job = json.loads((folder / "job").read_text())
    (folder / "job").unlink()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would too.
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(job["program"][0], job["program"], hooked(job["hidden"], dict(os.environ)))


def hooked(own: dict[str, str], hooks: dict[str, str]) -> dict[str, str]:
    preloads = [variables["LD_PRELOAD"] for variables in (hooks, own) if "LD_PRELOAD" in variables]
    return own | hooks | ({"LD_PRELOAD": ":".join(preloads)} if preloads else {})


def profile(job: dict[str, Any], folder: Path) -> int:
    """`job` has the profiler's argv, the program's, and the names of the variables that the profiler may see."""
    shown = {name: value for name, value in os.environ.items() if name in job["shown"]}
    hidden = {name: value for name, value in os.environ.items() if name not in shown}
    myself = [sys.executable, "-I", "-S", __file__]
    if job.get("is_inside"):
        (folder / "job").write_text(json.dumps({"program": job["program"], "hidden": hidden}))
        return subprocess.call([*job["profiler"], *myself, "--restore", str(folder)], env=shown, close_fds=False)
    argv = [*job["profiler"], *myself, "--stand-in", str(folder)]
    profiler = subprocess.Popen(argv, env=shown, preexec_fn=confine if sys.platform == "linux" else None)
    while not (folder / "hooks").exists():
        if profiler.poll() is not None:
            return profiler.returncode
        time.sleep(_PAUSE_S)
    environment = hooked(hidden, json.loads((folder / "hooks").read_text()))
    started = time.perf_counter()
    try:
        # MPI_Init may need a descriptor that the launcher has left open.
        exit_code = subprocess.call(job["program"], env=environment, close_fds=False)
        Path(job["seconds"]).write_text(repr(time.perf_counter() - started))
    finally:
        (folder / "ended").touch()
        profiler.wait()
    return exit_code or profiler.returncode


def main() -> int:
    if helper := {"--stand-in": stand_in, "--restore": restore}.get(sys.argv[1]):
        return helper(Path(sys.argv[2]))
    with tempfile.TemporaryDirectory(prefix="warpsweep-") as folder:
        return profile(json.loads(sys.argv[1]), Path(folder))


if __name__ == "__main__":
    try:
        code = main()
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    sys.exit(code if code >= 0 else 128 - code)
