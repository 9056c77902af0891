"""Runs a program under a profiler that can read neither the program's environment nor anyone else's.

nsys copies /proc/PID/environ into its report for every process that it may read: the user's shell, and each process
that the program starts. The kernel refuses that from inside a user namespace or a Landlock domain, and neither needs
root. So the profiler runs inside one, with a stand-in as its target. The stand-in hands out the variables that hook a
process up to the profiler, the program starts outside with those added, and the stand-in ends when it does.

Where a machine has neither mechanism, the caller finds the variables in the trace, and warns.

Started by its path, with the standard library only: [--stand-in] FOLDER
"""

import ctypes
import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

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
    while not (folder / "ended").exists():
        time.sleep(_PAUSE_S)
    return 0


def trace(folder: Path) -> int:
    """`job` in the folder has the profiler's words, the program's, and the variables that only the program gets."""
    job = json.loads((folder / "job").read_text())
    target = [sys.executable, "-I", "-S", __file__, "--stand-in", str(folder)]
    profiler = subprocess.Popen([*job["profiler"], *target], preexec_fn=confine if sys.platform == "linux" else None)
    while not (folder / "hooks").exists():
        if profiler.poll() is not None:
            return profiler.returncode
        time.sleep(_PAUSE_S)
    hooks, hidden = json.loads((folder / "hooks").read_text()), job["hidden"]
    preloads = [variables["LD_PRELOAD"] for variables in (hooks, hidden) if "LD_PRELOAD" in variables]
    environment = hidden | hooks | ({"LD_PRELOAD": ":".join(preloads)} if preloads else {})
    try:
        exit_code = subprocess.call(job["program"], env=environment)
    finally:
        (folder / "ended").touch()
        profiler.wait()
    return exit_code or profiler.returncode


if __name__ == "__main__":
    try:
        code = (stand_in if sys.argv[1] == "--stand-in" else trace)(Path(sys.argv[-1]))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    sys.exit(code if code >= 0 else 128 - code)
