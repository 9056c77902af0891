"""Starts a profiler where it cannot read other processes' environments: PROGRAM [ARGUMENT...]

nsys copies /proc/PID/environ of every process that it may read into its report, the user's shell among them.
The kernel refuses that from inside a new user namespace, or a Landlock domain, and neither needs root. Where a
machine has neither, the profiler runs as it is, and the caller finds the variables in the trace and warns.

Started by its path, with the standard library only.
"""

import ctypes
import os
import signal
import struct
import sys
from pathlib import Path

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


if __name__ == "__main__":
    if sys.platform == "linux":
        enter_user_namespace() if allows_user_namespace() else enter_landlock_domain()
    # Python ignores these, and the profiler would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(sys.argv[1], sys.argv[1:])
